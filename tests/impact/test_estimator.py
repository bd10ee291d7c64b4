"""The estimator's promises, for a linear model of drawn glyphs."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.special import ndtri, softmax
from sklearn.linear_model import LogisticRegression

import driftguard
from driftguard.impact.chance import excess
from driftguard.impact.classifications import UNLABELLED, Classifications
from driftguard.impact.estimator import AccuracyEstimator
from driftguard.impact.second_opinion import SecondOpinion
from driftguard.stats.sample import Sample

KNOWN = 4
STROKES = np.random.default_rng(0).uniform(5, 27, (KNOWN + 1, 5, 2))
STROKES[KNOWN, :4] = STROKES[0, :4]  # so that the model takes the new class for the first


def glyphs(labels, seed):
    rng = np.random.default_rng(seed)
    drawn = []
    for label in labels:
        image = Image.new("L", (32, 32), int(rng.integers(20, 60)))
        points = STROKES[label] + rng.normal(0, 1.3, (5, 2))
        ImageDraw.Draw(image).line(points.ravel().tolist(), int(rng.integers(170, 240)), 3)
        drawn.append(np.asarray(image) + rng.normal(0, 3, (32, 32)))
    return np.array(drawn)


def take(side, rows):
    parts = side.images, side.predicted, side.confidence, side.probabilities, side.labels
    return Classifications(*(None if part is None else part[rows] for part in parts))


def with_outputs(side, probabilities):
    probabilities = probabilities.astype(np.float32)
    predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    return replace(side, predicted=predicted, confidence=confidence, probabilities=probabilities)


def estimate(estimator, batch, alpha=0.01, max_accuracy_loss=0.05, **options):
    impact = estimator.estimate(batch, max_accuracy_loss=max_accuracy_loss, alpha=alpha, **options)
    assert 0 <= impact.low <= impact.accuracy <= impact.high <= 1
    assert 0 < impact.standard_error < np.inf
    return impact


def accuracy(side):
    return np.mean(side.predicted == side.labels)


@pytest.fixture(scope="module")
def classify():
    labels = np.arange(80) % KNOWN
    model = LogisticRegression().fit(glyphs(labels, 0).reshape(80, -1) / 255, labels)

    def classified(labels, seed, change=lambda pixels: pixels):
        pixels = change(glyphs(labels, seed)).clip(0, 255).astype(np.uint8)
        images = Sample.of(driftguard.score([Image.fromarray(image) for image in pixels]))
        side = Classifications(images, labels, labels, None, labels)
        return with_outputs(side, model.predict_proba(pixels.reshape(len(pixels), -1) / 255))

    return classified


@pytest.fixture(scope="module")
def reference(classify):
    return classify(np.arange(400) % KNOWN, 1)


@pytest.fixture(scope="module")
def clean(classify):
    return classify(np.arange(400) % KNOWN, 2)


@pytest.fixture(scope="module")
def with_new_class(classify):
    return classify(np.r_[np.arange(140) % KNOWN, [KNOWN] * 60], 3)


@pytest.fixture(scope="module")
def estimator(reference):
    return AccuracyEstimator(reference)


@pytest.mark.parametrize("size", [1, 20, 100])
def test_clean_batches_are_harmless_and_within_the_interval(estimator, clean, size):
    rng = np.random.default_rng(size)
    batches = [take(clean, rng.permutation(400)[:size]) for _ in range(100)]
    impacts = [estimate(estimator, batch, max_accuracy_loss=0) for batch in batches]
    assert sum(impact.harmful for impact in impacts) <= 2
    held = [i.low <= accuracy(batch) <= i.high for i, batch in zip(impacts, batches, strict=True)]
    assert np.mean(held) >= 0.85


@pytest.mark.parametrize("logged", ["probabilities", "confidence"])
def test_a_new_class_is_harmful_though_the_model_is_sure_of_it(reference, with_new_class, logged):
    batch = with_new_class
    assert reference.confidence.mean() - batch.confidence.mean() < 0.08
    if logged == "confidence":
        reference, batch = (replace(side, probabilities=None) for side in (reference, batch))
    impact = estimate(AccuracyEstimator(reference), batch)
    assert impact.harmful
    assert impact.low <= accuracy(batch) <= impact.high


def test_embeddings_show_a_new_class_that_nothing_else_does(reference, clean):
    def embedded(side, offsets, seed):
        content = np.random.default_rng(seed).normal(1, 0.3, (len(offsets), 8)).astype(np.float32)
        content[:, 0] -= offsets
        blocks = side.images.blocks | {"content": content}
        return replace(side, images=replace(side.images, blocks=blocks))

    batch = take(clean, np.r_[np.arange(1, 201), np.arange(204, 400, KNOWN)])
    estimator = AccuracyEstimator(embedded(reference, np.zeros(400), 0))
    assert estimate(estimator, embedded(batch, 3.0 * (np.arange(249) >= 200), 1)).harmful
    assert not estimate(estimator, embedded(batch, np.zeros(249), 1)).harmful


def test_a_fault_is_harmful_and_widens_the_interval(estimator, classify, clean):
    batch = classify(np.arange(200) % KNOWN, 4, lambda pixels: np.roll(pixels, 4, axis=2))
    impact, usual = estimate(estimator, batch), estimate(estimator, take(clean, np.arange(200)))
    assert impact.harmful
    assert impact.low <= accuracy(batch) <= impact.high
    assert impact.high - impact.low > 2 * (usual.high - usual.low)
    assert not estimate(estimator, batch, max_accuracy_loss=impact.loss + 0.01).harmful


def test_dim_images_that_cost_only_confidence_are_harmless(estimator, classify, reference):
    batch = classify(np.arange(200) % KNOWN, 5, lambda pixels: pixels * 0.7)
    assert batch.confidence.mean() < reference.confidence.mean() - 0.05
    assert accuracy(batch) > accuracy(reference) - 0.02
    assert not estimate(estimator, batch).harmful


def test_a_change_that_the_model_ignores_is_harmless(estimator, classify, clean):
    upturned = classify(clean.labels[:200], 2, lambda pixels: pixels[:, ::-1])
    assert not estimate(estimator, with_outputs(upturned, clean.probabilities[:200])).harmful


@pytest.mark.parametrize("rows_of_class", [100, 4, 0])
def test_a_batch_of_one_known_class_is_harmless(reference, clean, rows_of_class):
    kept = np.flatnonzero((reference.labels != 1) | (np.arange(400) < KNOWN * rows_of_class))
    batch = take(clean, np.flatnonzero(clean.labels == 1))
    assert not estimate(AccuracyEstimator(take(reference, kept)), batch).harmful


def test_the_order_of_rows_and_the_batchs_labels_change_nothing(reference, with_new_class):
    rng = np.random.default_rng(0)
    expected = estimate(AccuracyEstimator(reference), with_new_class)
    batch = replace(take(with_new_class, rng.permutation(200)), labels=np.full(200, UNLABELLED))
    shuffled = estimate(AccuracyEstimator(take(reference, rng.permutation(400))), batch)
    assert astuple(shuffled) == pytest.approx(astuple(expected), abs=1e-6)


def test_the_reference_does_not_vouch_for_itself(estimator, reference):
    assert estimate(estimator, reference).loss == pytest.approx(0, abs=0.005)


def test_few_labels_widen_the_interval_and_still_show_harm(
    estimator, reference, clean, with_new_class
):
    labels = np.where(np.arange(400) < 20, reference.labels, UNLABELLED)
    sparse = AccuracyEstimator(replace(reference, labels=labels))
    rough, exact = estimate(sparse, clean), estimate(estimator, clean)
    assert rough.reference_accuracy == accuracy(take(reference, np.arange(20)))
    assert rough.high - rough.low > exact.high - exact.low
    assert not rough.harmful
    assert estimate(sparse, with_new_class).harmful


def test_copies_groups_and_runs_count_as_fewer_images(estimator, clean):
    def width(rows, consecutive=False, **changes):
        batch = take(clean, rows)
        batch = replace(batch, images=replace(batch.images, **changes))
        impact = estimate(estimator, batch, consecutive=consecutive)
        return impact.accuracy - impact.low

    repeated, distinct = np.repeat(np.arange(20), 10), np.arange(200)
    expected = pytest.approx(width(np.arange(20)), rel=0.1)
    assert width(repeated) == expected
    assert width(repeated, groups=np.where(repeated < 10, repeated, distinct)) == expected
    assert width(repeated, digests=distinct, groups=repeated) == expected
    assert width(repeated, digests=distinct, consecutive=True) > 0.9 * width(repeated)
    assert width(distinct) < 0.6 * width(repeated)


@pytest.mark.parametrize("told_by", ["groups", "time order", "nothing"])
def test_a_frames_neighbours_do_not_make_later_clips_look_novel(classify, told_by):
    def clips(count, seed):
        clip = np.repeat(np.arange(count), 5)
        noise = np.random.default_rng(seed).normal(0, 2, (len(clip), 32, 32))
        frames = classify(clip % KNOWN, seed, lambda pixels: pixels[5 * clip] + noise)
        groups = clip if told_by == "groups" else None
        return replace(frames, images=replace(frames.images, groups=groups))

    impact = estimate(
        AccuracyEstimator(clips(60, 6)), clips(40, 7), consecutive=told_by == "time order"
    )
    assert not impact.harmful
    assert abs(impact.loss) < 0.08


@pytest.mark.parametrize("seed", range(24))
def test_any_valid_outputs_give_a_valid_estimate(reference, clean, seed):
    rng = np.random.default_rng(seed)
    classes, sharpness = rng.choice([2, 3, 1000]), rng.choice([0, 1, 1000])
    blocks = [name for name in reference.images.blocks if name == "thumbnail" or rng.random() < 0.6]

    def scrambled(side, count):
        side = take(side, rng.integers(400, size=count))
        logits = sharpness * rng.normal(size=(count, classes))
        side = with_outputs(side, softmax(logits, axis=1))
        labels = np.where(rng.random(count) < seed % 3 / 2, side.predicted, classes + 5)
        probabilities = side.probabilities if seed % 2 else None
        images = side.images.only(blocks)
        return replace(side, images=images, labels=labels, probabilities=probabilities)

    count = rng.choice([1, 2, 50])
    estimator = AccuracyEstimator(scrambled(reference, rng.choice([20, 200])))
    assert estimate(estimator, scrambled(clean, count), consecutive=seed % 4 > 1).n_images == count


def test_support_left_out_is_that_of_a_fit_without_the_unit():
    rng = np.random.default_rng(0)
    points, classes = rng.normal(0, 0.4, (30, 3)).astype(np.float32), np.arange(30) % 3
    distances = np.square(points[:, None] - points).sum(axis=2)
    units = np.r_[[0] * 4, np.arange(1, 27)]
    left_out = SecondOpinion(distances, classes, 3, units).left_out
    for out in (units == 0, units == 1):
        without = SecondOpinion(distances[~out][:, ~out], classes[~out], 3, units[~out])
        assert left_out[out] == pytest.approx(without.support(distances[out][:, ~out]), abs=1e-4)


@pytest.mark.parametrize("rate", [0.002, 0.05, 0.5])
@pytest.mark.parametrize("size", [20, 200])
def test_an_excess_is_as_rare_by_chance_as_its_z_score_says(rate, size):
    rng = np.random.default_rng(0)
    counts = np.c_[rng.binomial(size, rate, 100_000), rng.binomial(500, rate, 100_000)]
    pairs, times = np.unique(counts, axis=0, return_counts=True)
    scores = np.array([excess(given / size, size, usual / 500, 500) for given, usual in pairs])
    for alpha in (0.01, 0.001):
        assert times[scores > -ndtri(alpha)].sum() <= alpha * 100_000
