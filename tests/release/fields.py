"""The JSON fields that the first release gave. Later ones may give more."""

RESULT = {
    *("status", "summary", "notes", "p_value", "score", "kl", "effect", "causes", "tests"),
    *("n_images", "skipped", "alpha", "min_effect", "calibration", "reference"),
}
TEST = {"name", "description", "statistic", "threshold", "p_value"}
REFERENCE = {"id", "n_images", "created", "weights", "weights_sha256"}
VERDICT = {"status", "summary", "p_value", "kl", "effect", "causes", "n_images", "n_skipped"}


def holds(found, promised):
    """Whether the JSON value `found` is `promised`, but for fields that were added."""
    if isinstance(promised, dict):
        return all(key in found and holds(found[key], value) for key, value in promised.items())
    if isinstance(promised, list):
        return len(found) == len(promised) and all(map(holds, found, promised))
    return found == promised
