"""How a model remembers its training images, so that no figure on them passes for held out."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from stumpc.data.samples import Sample
from stumpc.formats.files import naming
from stumpc.formats.images import pixels
from stumpc.model import Label
from stumpc.model.model import TRAINED_ON

_MOST = 20_000  # that a model keeps


def training_note(
    objects: Iterable[Sample], backgrounds: Iterable[Sample], earlier: Label = ""
) -> dict[str, Label]:
    """The note for a model that has learnt from these, after those of an `earlier` note.

    Crops and stacks of patches are left out, since no detector is scored on them.
    """
    photos = [sample for sample in objects if sample.boxes is not None]
    photos += [sample for sample in backgrounds if isinstance(sample.source, Path)]
    fingerprints = sorted({*str(earlier).split(), *map(_fingerprint, photos)})
    return {TRAINED_ON: " ".join(fingerprints[:_MOST])} if fingerprints else {}


def count_trained_on(samples: Iterable[Sample], note: str) -> int:
    known = set(note.split())
    return sum(_fingerprint(sample) in known for sample in samples) if known else 0


def _fingerprint(sample: Sample) -> str:
    """Of a file's bytes, whatever its name, or of an array's pixels."""
    if isinstance(sample.source, str | os.PathLike):
        with naming(sample.source), Path(sample.source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]
    return hashlib.sha256(np.ascontiguousarray(pixels(sample.source)).data).hexdigest()[:12]
