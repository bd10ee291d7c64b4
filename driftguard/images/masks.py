"""Telling by their names the masks and labels that data sets keep beside their images."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from driftguard.storage.listing import ListedFile

_MASKS = (
    r"masks?|labels?|labelids|segs?|segmaps?|segmentations?|semantic|panoptic|instances?|gts?"
    r"|ground ?truths?|anns?|annots?|annotations?|trimaps?|mattes?|pixelmaps?"
)
_MASK_WORD = re.compile(rf"\b(?:{_MASKS})\b")
_MASK_FOLDER = re.compile(
    rf"(?:(?:train|val|test|binary|class|semantic|instance|pixel|gt|seg) )?(?:{_MASKS})"
    r"(?: (?:train|val|test|tr|ts|dir|png|class|object|aug|fine|coarse|maps?|masks?))*"
)
_IMAGE_FOLDER = re.compile(r"\b(?:images?|imgs?|jpegimages|rgb|frames|photos|inputs?|originals?)\b")
# These are never a class of pictures, as "mask" or "labels" may be.
_SURE_FOLDER = re.compile(r"segmentation (?:class|object).*|gt (?:fine|coarse)|ground ?truths?")
_OTHER_FIELD = re.compile(r"\b(?:targets?|depth|normals?|cls|alpha)\b")
_MAP_FOLDER = re.compile(rf"\b(?:{_MASKS}|targets?|depths?|disparity|normals|alpha|manual)\b")
_MASK_FILE = re.compile(r"[_-](?:mask|gt|seg|segmentation|label|labelids)\.\w+\Z", re.IGNORECASE)
_JPEG = (".jpg", ".jpeg")
_MOST_SAMPLES = 0.9


def names_a_mask(name: str) -> bool:
    return _MASK_WORD.search(_words(name)) is not None


class MaskFolders:
    """Leaves out a folder of masks that lies beside one of images, and notes those in doubt."""

    def __init__(self, children: Callable[[str], Iterable[str]], asked: str = "") -> None:
        """`children` names what a relative folder holds. What `asked` names is never left out."""
        self._children, self._asked = children, asked.split("/")
        self._verdicts: dict[str, tuple[str, bool] | None] = {"": None}
        self._left_out: Counter[str] = Counter()
        self._doubtful: Counter[str] = Counter()
        self._mask_files = self._others = 0
        self._example = ""

    @classmethod
    def among(cls, paths: Iterable[str], asked: str) -> "MaskFolders":
        children = defaultdict(set)
        for folder in {path.rpartition("/")[0] for path in paths}:
            while folder:
                folder, _, name = folder.rpartition("/")
                children[folder].add(name)
        return cls(children.__getitem__, asked)

    def keeps(self, path: str) -> bool:
        if verdict := self._verdict(path.rpartition("/")[0]):
            folder, is_sure = verdict
            (self._left_out if is_sure else self._doubtful)[folder] += 1
            return not is_sure
        if _MASK_FILE.search(path):
            self._mask_files, self._example = self._mask_files + 1, self._example or path
        else:
            self._others += 1
        return True

    def notes(self, of_files: bool = True) -> Iterator[str]:
        if self._left_out:
            yield (
                f"{_files_in(self._left_out)} were left out as masks. To read such a folder, "
                "name it in the source."
            )
        advice = "If they are masks, name only the images, by their folder or with a glob."
        if self._doubtful and self._others:
            yield f"{_files_in(self._doubtful)} are read as images. {advice}"
        if of_files and self._mask_files and self._others:
            yield f"{self._mask_files:,} files such as {self._example} are read as images. {advice}"

    def _verdict(self, folder: str) -> tuple[str, bool] | None:
        """The masks' folder that it is in, and whether that is sure."""
        if folder not in self._verdicts:
            parent, _, name = folder.rpartition("/")
            verdict = self._verdict(parent)
            words = _words(name)
            if not verdict and name not in self._asked and _MAP_FOLDER.search(words):
                beside = [_words(other) for other in self._children(parent) if other != name]
                has_images = any(map(_IMAGE_FOLDER.search, beside))
                if _MASK_FOLDER.fullmatch(words):
                    verdict = folder, has_images or bool(beside and _SURE_FOLDER.fullmatch(words))
                elif has_images:
                    verdict = folder, False
            self._verdicts[folder] = verdict
        return self._verdicts[folder]


def without_masks_of_samples(paths: Sequence[str], notes: list[str]) -> set[str]:
    """In WebDataset, files that agree up to the first dot are one sample: 7.jpg and 7.seg.png."""
    samples: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for path in paths:
        folder, _, name = path.rpartition("/")
        key, _, rest = name.partition(".")
        samples[f"{folder}/{key}"].append((path, rest.rpartition(".")[0]))
    kept, guessed = set(paths), list[list[str]]()
    for files in samples.values():
        if len(files) == 1:
            continue
        # "frame.0001.png" is no field of a sample "frame".
        files = [(path, field) for path, field in files if not re.search(r"\d{2}|^\d", field)]
        masks = {p for p, f in files if names_a_mask(f) or _OTHER_FIELD.search(_words(f))}
        others = [(path, field) for path, field in files if path not in masks]
        kept -= masks if others else set()
        main = [path for path, field in others if not field or _IMAGE_FOLDER.search(field)]
        main = [path for path in main if path.lower().endswith(_JPEG)] or main
        if main and (beside := [path for path, _ in others if path not in main]):
            guessed.append(beside)
    # A few twins are chance. In nearly every sample, they are the layout.
    if len(guessed) >= max(1, _MOST_SAMPLES * len(samples)):
        kept.difference_update(*guessed)
        notes.append(
            f"Files such as {guessed[0][0]} were left out: each lies beside an image of the same "
            "name, as a mask does."
        )
    return kept


def without_mask_files(files: list[ListedFile], note: Callable[[str], None]) -> list[ListedFile]:
    """Of arrays, as in case_1.npy beside case_1_seg.npy, or x.npy beside y.npy."""

    def is_mask(file: ListedFile) -> bool:
        stem = file.relative.rpartition("/")[2].rpartition(".")[0]
        return names_a_mask(stem) or "y" in _words(stem).split()

    folders = MaskFolders.among((file.relative for file in files), asked="")
    files = [file for file in files if folders.keeps(file.relative)]
    masks = [*filter(is_mask, files)]
    if not 0 < len(masks) < len(files):
        masks = []
    for text in folders.notes(of_files=False):
        note(text)
    if masks:
        note(f"{len(masks):,} files such as {masks[0].relative} were left out as masks or labels.")
    return [file for file in files if not (masks and is_mask(file))]


def _words(name: str) -> str:
    """ "SegmentationClass" and "gt_fine2" become "segmentation class" and "gt fine"."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()


def _files_in(counts: Counter[str]) -> str:
    named = ", ".join(f"{folder}/" for folder in [*counts][:3])
    more = f" and {len(counts) - 3:,} more folders" if len(counts) > 3 else ""
    return f"{counts.total():,} files in {named}{more}"
