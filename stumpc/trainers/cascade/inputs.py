"""Reads and checks all the data of a run before any training starts."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stumpc.data.samples import Sample
from stumpc.errors import Error
from stumpc.formats.parsing import some
from stumpc.model import Window
from stumpc.model.samples import Patches
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.cascade.positives import count_objects, cut_positives, vary
from stumpc.trainers.job import Job
from stumpc.trainers.settings import Settings

FEWEST_POSITIVES = 10
NO_NEGATIVES = "there are no negatives: give backgrounds, which are images without the object"
MAX_PLANE_BYTES = 8 << 30


@dataclass(frozen=True)
class Inputs:
    positives: Array
    backgrounds: list[Sample]  # annotated images too
    digests: dict[str, str]
    originals: int  # the first positives, which are not varied copies

    @classmethod
    def of(
        cls, objects: Sequence[Sample], backgrounds: Sequence[Sample],
        window: Window, job: Job,
    ) -> Self:  # fmt: skip
        settings = job.settings
        annotated = [p for p in objects if p.boxes is not None and settings.fully_labelled]
        scenes = [*backgrounds, *annotated]
        if not scenes:
            raise Error(NO_NEGATIVES)
        if (count := count_objects(objects)) < FEWEST_POSITIVES:
            raise Error(f"too few positives: {count} found, and training needs {FEWEST_POSITIVES}")
        _check_memory(max(count, settings.augment_to), window, settings)
        crops = [p for p in objects if p.boxes is None or not settings.fully_labelled]
        digest = _read_through([*crops, *scenes], window, len(crops), job)
        job.report("cutting positives", 0, 1)
        positives = cut_positives(objects, (window.width, window.height), settings)
        vary(positives[count:], settings.lighting, settings.occlusion, settings.seed)
        digests = {
            "background images": digest,
            "positive images": hashlib.sha256(positives[:count].data).hexdigest(),
        }
        usable = np.concatenate(
            [Patches(window, part).usable for part in np.array_split(positives, 8)]
        )
        if (sharp := usable[:count].sum()) < FEWEST_POSITIVES:
            raise Error(
                f"too few positives: only {sharp} of {count} have the contrast that Haar features "
                "need (a deviation above 10 grey levels); LBP features need none"
            )
        return cls(positives[usable], scenes, digests, int(sharp))


def are_flat(objects: Sequence[Sample]) -> bool:
    """A few crops are taken to be pictures of a flat thing, such as a logo."""
    return len(objects) < FEWEST_POSITIVES and all(sample.boxes is None for sample in objects)


def _check_memory(positives: int, window: Window, settings: Settings) -> None:
    samples = min(positives, settings.layer_positives) + settings.negatives
    planes = 2 if settings.features == "haar-tilted" else 1
    size = (8 * planes * samples + positives) * (window.width + 1) * (window.height + 1)
    if size > MAX_PLANE_BYTES:
        raise Error(
            f"{positives + settings.negatives:,} samples of {window.width}x{window.height} "
            f"need {size / 2**30:.0f} GB, and the limit is {MAX_PLANE_BYTES >> 30}; "
            "take a smaller window or fewer samples"
        )


def decoded_pictures(
    pictures: Sequence[Sample], job: Job, decode: Callable[[Sample], Array] = Sample.pixels
) -> Iterator[tuple[int, Sample, Array]]:
    """Each picture that can be used, with its number and pixels. An error then names the rest."""

    def attempt(picture: Sample) -> Array | Error:
        try:
            picture.objects(pixels := decode(picture))
        except Error as error:
            return error
        return pixels

    failures = []
    for index, result in enumerate(job.threads.map(attempt, pictures)):
        job.report("checking images", index, len(pictures))
        if isinstance(result, Error):
            failures.append((getattr(pictures[index].source, "name", f"image {index}"), result))
        else:
            yield index, pictures[index], result
    if failures:
        others = [name for name, _ in failures[1:]]
        raise Error(f"{failures[0][1]}" + (f"; also unusable: {some(others)}" if others else ""))


def _read_through(pictures: Sequence[Sample], window: Window, crops: int, job: Job) -> str:
    """Decode every image, and give a digest of those after the crops."""
    digest, any_fits = hashlib.sha256(), False
    for index, picture, pixels in decoded_pictures(pictures, job):
        if index >= crops:
            any_fits |= pixels.shape[0] >= window.height and pixels.shape[1] >= window.width
            for part in (np.array(pixels.shape), pixels, picture.boxes, picture.ignored):
                digest.update(b"" if part is None else part.tobytes())
    if not any_fits:
        raise Error(f"every background is smaller than the {window.width}x{window.height} window")
    return digest.hexdigest()
