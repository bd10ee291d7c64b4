"""The outputs of a made-up classifier, which is right as often as it is confident."""

import numpy as np

CLASSES = ("cat", "dog", "fox", "owl")


def outputs(count, seed, margin=3.0, shares=None):
    """Probabilities and true labels. It is right for about 96% at the usual margin, 55% at 1."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(CLASSES), count, p=shares)
    logits = margin * (
        rng.normal(size=(count, len(CLASSES))) + margin * np.eye(len(CLASSES))[labels]
    )
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True), labels


def classified(scores, seed=0, labelled=False, classes=CLASSES, **options):
    probabilities, labels = outputs(len(scores), seed, **options)
    return scores.with_predictions(probabilities, labels if labelled else None, classes=classes)
