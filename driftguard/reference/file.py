"""The stored reference: a zip of a JSON manifest, Parquet scores, and the user's own weights."""

import io
import json
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path

from driftguard.errors import DriftguardError
from driftguard.features.fingerprint import SIGNATURE
from driftguard.features.scores import Scores
from driftguard.features.settings import Precision
from driftguard.storage.files import read_bytes, write_atomically
from driftguard.storage.names import public_name
from driftguard.uen.weights import SHIPPED, Weights

FORMAT_VERSION = 1
MANIFEST, SCORES, WEIGHTS = "driftguard-reference.json", "scores.parquet", "weights.safetensors"


@dataclass(frozen=True)
class Manifest:
    created: str
    ordered: bool
    keep_pixels: bool
    max_pixels: int
    precision: Precision


@dataclass(frozen=True)
class Stored:
    manifest: Manifest
    scores: Scores
    weights: Weights


def write_reference(stored: Stored, location: str | Path) -> None:
    manifest = {
        "format": FORMAT_VERSION,
        **asdict(stored.manifest),
        "fingerprint": asdict(stored.scores.fingerprint),
    }
    members = {MANIFEST: json.dumps(manifest, indent=2).encode(), SCORES: stored.scores.to_bytes()}
    if not stored.weights.shipped:
        members[WEIGHTS] = stored.weights.content
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    write_atomically(location, buffer.getvalue())


def read_reference(location: str | Path) -> Stored:
    name = public_name(str(location))
    try:
        content = read_bytes(location)
    except FileNotFoundError:
        raise DriftguardError(
            f"There is no reference file {name}. `driftguard reference build` makes one."
        ) from None
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _unpack(archive)
    except DriftguardError as error:
        raise DriftguardError(f"{name}: {error}") from None
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError, RuntimeError, EOFError):
        raise DriftguardError(f"{name} is damaged, or is not a driftguard reference.") from None


def _unpack(archive: zipfile.ZipFile) -> Stored:
    manifest = json.loads(archive.read(MANIFEST))
    if (version := manifest.pop("format")) != FORMAT_VERSION:
        raise DriftguardError(
            f"The reference has format {version}, and this driftguard reads format "
            f"{FORMAT_VERSION}. Upgrade driftguard."
        )
    del manifest["fingerprint"]  # for people; the scores carry their own
    scores = Scores.from_bytes(archive.read(SCORES))
    fingerprint = scores.fingerprint
    own_weights = WEIGHTS in archive.namelist()
    if fingerprint.signature != SIGNATURE or not (own_weights or fingerprint.weights in SHIPPED):
        raise DriftguardError(
            f"The reference needs {fingerprint.signature} and {fingerprint.weights}, which came "
            "with a later release. Upgrade driftguard."
        )
    if own_weights:
        weights = Weights(archive.read(WEIGHTS), fingerprint.weights)
    else:
        weights = Weights.read(fingerprint.weights)
    return Stored(Manifest(**manifest), scores, weights)
