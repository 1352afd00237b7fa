"""A batch from start to end."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, get_args

import numpy as np
from PIL import Image

from stumpc.compiler.pipeline import as_detector
from stumpc.errors import Error, require
from stumpc.formats.files import PathLike, as_path
from stumpc.formats.images import Unencodable
from stumpc.formats.media_files import is_video
from stumpc.formats.outputs import Kind, claim, kinds
from stumpc.progress import Report, silent
from stumpc.runtime.detector import Detector
from stumpc.runtime.findings import Extras
from stumpc.runtime.scan import Size
from stumpc.runtime.threads import thread_count
from stumpc.runtime.workers import open_workers
from stumpc.tasks.batch.copies import BlurredCopies, Copies, set_aside
from stumpc.tasks.batch.corrections import Corrections
from stumpc.tasks.batch.inputs import Inputs, as_paths, as_released, gather
from stumpc.tasks.batch.journal import Job, Journal, Progress
from stumpc.tasks.batch.pieces import Piece, Task, examine, pieces_of
from stumpc.tasks.batch.records import BY_SUFFIX, Result
from stumpc.tasks.blurring import Cover, cautious_threshold

_IMAGES_A_TASK, _FRAMES_A_TASK = 8, 1  # on a cluster
_WORKING_FILE = Kind("a working file", lambda path: True)  # the journal judges these


@dataclass(frozen=True, repr=False)
class Batch:
    """Made by `detect_many`. Iterate over it for the results, or `save` them."""

    detector: Detector
    given: list[Path]
    names: list[str]
    options: dict[str, Any]
    copies: Copies | None
    corrections: Corrections
    threads: int
    scheduler: object
    report: Report

    @property
    def extras(self) -> Extras:
        """What the records hold besides boxes and scores."""
        own = self.detector.extras
        if self.corrections.file:
            return Extras(labels=own.labels)
        return own._replace(angles=own.angles or "max_angle" in self.options)

    def __iter__(self) -> Iterator[Result]:
        with closing(self._run(self.names, 0, 0)) as pieces:
            yield from (piece.result for piece in pieces)

    def save(
        self,
        output: PathLike,
        *,
        restart: bool = False,
        on_result: Callable[[Result], object] = lambda result: None,
    ) -> Progress:
        """Write a .jsonl or .csv file. A run that was cut short resumes, unless `restart` is set.

        Gives the counts of `results`, `boxes` and `failures` in the whole file.
        """
        if (form := BY_SUFFIX.get(as_path(output).suffix.lower())) is None:
            raise Error(f"{output}: the name of the output must end in .jsonl or .csv")
        working = [(f"{output}.{end}", _WORKING_FILE) for end in ("partial", "checkpoint")]
        inputs = [self.given, self.names, self.corrections.file]
        claim((output, kinds.DETECTIONS), *working, inputs=inputs)
        job = Job(self._recipe(), self.names)
        journal = Journal(Path(output), job, self.detector.fingerprint, self._as_released)
        with journal.writing(form.header(self.extras), restart):
            done = journal.progress
            with closing(self._run(journal.names, done.index, done.records)) as pieces:
                for piece in pieces:
                    done.index, done.records = piece.index, piece.number + 1
                    done.results += 1
                    done.boxes += len(piece.result.found or ())
                    done.failures += piece.result.found is None
                    journal.add(form.encode(piece.result, self.extras))
                    on_result(piece.result)
        return done

    def _recipe(self) -> dict[str, Any]:
        recipe = {key.replace("_", " "): value for key, value in self.options.items()}
        recipe |= {"copies": self.copies, "boxes": self.corrections.digest}
        if self.copies:
            recipe["cover"] = None if self.copies.cover == "blur" else self.copies.cover
            recipe["sound"] = self.copies.keep_sound or None
        return recipe

    def _as_released(self) -> Iterator[Job]:
        """Earlier releases took fewer files from a folder, and blurred at the model's threshold."""
        policy, is_blurring = self.detector.policy, isinstance(self.copies, BlurredCopies)
        for names in as_released(self.given, self.names):
            recipe = self._recipe() | {"copies": self.copies and self.copies.of(names)}
            yield Job(recipe, names)
            if is_blurring and self.options["min_neighbors"] == cautious_threshold(policy):
                yield Job(recipe | {"min neighbors": policy.min_neighbors}, names)

    def _run(self, names: Sequence[str], start: int, skipped: int) -> Generator[Piece, None, None]:
        """A piece for each result in order, after the first `skipped` of the input at `start`."""

        def is_new(piece: Piece) -> bool:
            return piece.index > start or piece.number >= skipped

        def tasks() -> Iterator[Task]:
            for index in range(start, count):
                for piece, task in pieces_of(index, names[index], self.corrections):
                    # A video's copy cannot be added to, so it is made again from its first frame.
                    if is_new(piece) or self.copies or not piece.frame:
                        waiting.append(piece)
                        yield task

        def filled(answers: Iterable[list[Result]]) -> Iterator[Piece]:
            for results in answers:
                piece = waiting.popleft()
                for number, result in enumerate(results, piece.number):
                    yield replace(piece, number=number, result=result)

        waiting: deque[Piece] = deque()  # what stays here while workers have their tasks
        count, has_video = len(names), any(map(is_video, names))
        # Threads take an image each. Only those that are left over share one.
        side_by_side = self.threads if has_video else min(self.threads, max(count, 1))
        sharing = self.threads // side_by_side if self.scheduler is None else 1
        work = partial(examine, self.detector, self.options | {"threads": sharing}, self.copies)
        bundle = _FRAMES_A_TASK if has_video else _IMAGES_A_TASK
        if count > 1:
            Image.init()  # a thread could miss a format that another is just registering
        with (
            open_workers(self.scheduler, side_by_side) as workers,
            closing(workers.map(work, tasks(), bundle)) as answers,
            closing(_filmed(filled(answers), self.copies)) as pieces,
        ):
            for piece in pieces:
                doing, share = f"{piece.index + 1:,} of {count:,}", 0.0
                if frame := piece.frame:
                    doing += f", frame {frame.number:,}"
                    share = frame.number / max(frame.total, frame.number + 1) if frame.total else 0
                self.report(doing, piece.index + share, count)
                if is_new(piece):
                    yield piece


def detect_many(
    model: object,
    inputs: Inputs,
    *,
    scale_factor: float | None = None,
    confidence: float | None = None,
    min_neighbors: int | None = None,
    min_size: Size = None,
    max_size: Size = None,
    max_angle: float | None = None,
    draw: PathLike | None = None,
    blur: PathLike | None = None,
    cover: Cover = "blur",
    boxes: PathLike | None = None,
    keep_sound: bool = False,
    threads: int | None = None,
    scheduler: object = None,
    report: Report = silent,
) -> Batch:
    """Find objects in many files, in flat memory. The results come in the order of the inputs.

    Parameters
    ----------
    model : a detector, a saved library's path, or anything that `compile` takes.
    inputs : paths of images, videos, folders of them, and lists (.txt, .csv).
    confidence, min_neighbors, scale_factor, min_size, max_size, max_angle : as for `detect`.
    draw : a folder for annotated copies.
    blur : a folder for copies in which what is found is covered. It lowers the default threshold.
    cover : "blur", or "solid" for black.
    boxes : a .csv or .jsonl file of boxes, which take the place of a scan of the inputs it names.
    keep_sound : whether the copy of a video has its sound.
    threads : by default every usable core. It never changes the results.
    scheduler : a Dask scheduler's address or a client. The workers must see the same files.
    """
    given, threads = as_paths(inputs), thread_count(threads)
    if draw is not None and blur is not None:
        raise Error("a run either draws or blurs, so give only one of the two folders")
    kind, place = (Copies, draw) if blur is None else (BlurredCopies, blur)
    require(cover in get_args(Cover), f"the cover must be blur or solid, not {cover!r}")
    require(cover == "blur" or blur is not None, "a cover needs a folder to blur into")
    require(place is not None or not keep_sound, "only copies keep sound; draw or blur as well")
    detector, folder = as_detector(model), None if place is None else as_path(place)
    policy = detector.policy
    if min_neighbors is None and confidence is None:
        min_neighbors = policy.min_neighbors if blur is None else cautious_threshold(policy)
    options: dict[str, Any] = {
        "scale_factor": policy.scale_factor if scale_factor is None else scale_factor,
        "confidence": confidence,
        "min_neighbors": min_neighbors,
        "min_size": min_size,
        "max_size": max_size,
    }
    options |= {} if max_angle is None else {"max_angle": max_angle}
    detector.detect(np.zeros((1, 1, 3), np.uint8), **options)  # a wrong setting is no image's fault
    names = gather(given, set_aside(folder, given) if folder else None)
    corrections = Corrections() if boxes is None else Corrections.read(as_path(boxes), names)
    copies = None
    if folder and names:
        copies = kind(folder.absolute(), "", tuple(detector.names), cover, keep_sound).of(names)
        copies.prepare(names)
    return Batch(detector, given, names, options, copies, corrections, threads, scheduler, report)


def _filmed(pieces: Iterable[Piece], copies: Copies | None) -> Generator[Piece, None, None]:
    """Pass the pieces on, copying videos on the way. Each is whole before the next input comes."""
    for _, parts in groupby(pieces, lambda piece: piece.index):
        last = None
        try:
            with ExitStack() as stack:
                add = None
                for last in parts:
                    yield last
                    result, frame = last.result, last.frame
                    if copies and frame and result.found is not None:
                        add = add or stack.enter_context(copies.of_frames(result.image, frame))
                        add(frame, result.found)
        except Unencodable as error:
            for last in parts:  # noqa: B031 (it goes on where it stopped)
                yield last
            assert last
            failure = Result(last.result.image, error=str(error))
            yield Piece(last.index, last.number + 1, failure)
