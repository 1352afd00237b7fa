"""A batch from start to end."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from stumpc.compiler.pipeline import as_detector
from stumpc.errors import Error
from stumpc.formats.files import PathLike, as_path
from stumpc.formats.images import Unencodable
from stumpc.formats.outputs import Kind, claim, kinds
from stumpc.progress import Report, silent
from stumpc.runtime.detector import Detector
from stumpc.runtime.findings import Extras
from stumpc.runtime.scan import Size
from stumpc.runtime.threads import thread_count
from stumpc.runtime.workers import open_workers
from stumpc.tasks.batch.copies import BlurredCopies, Copies, set_aside
from stumpc.tasks.batch.inputs import Inputs, as_paths, gather, is_video
from stumpc.tasks.batch.journal import Journal, Progress
from stumpc.tasks.batch.pieces import Piece, Result, examine, pieces_of
from stumpc.tasks.batch.records import BY_SUFFIX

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
    threads: int
    scheduler: object
    report: Report

    @property
    def extras(self) -> Extras:
        """What the records hold besides boxes and scores."""
        own = self.detector.extras
        return own._replace(angles=own.angles or "max_angle" in self.options)

    def __iter__(self) -> Iterator[Result]:
        with closing(self._run(0, 0)) as pieces:
            yield from (piece.result for piece in pieces)

    def save(
        self,
        output: PathLike,
        *,
        restart: bool = False,
        on_result: Callable[[Result], None] = lambda result: None,
    ) -> Progress:
        """Write a .jsonl or .csv file. A run that was cut short resumes, unless `restart` is set.

        Gives the counts of `results`, `boxes` and `failures` in the whole file.
        """
        if (form := BY_SUFFIX.get(as_path(output).suffix.lower())) is None:
            raise Error(f"{output}: the name of the output must end in .jsonl or .csv")
        working = [(f"{output}.{end}", _WORKING_FILE) for end in ("partial", "checkpoint")]
        claim((output, kinds.DETECTIONS), *working, inputs=[self.given, self.names])
        recipe = {key.replace("_", " "): value for key, value in self.options.items()}
        recipe |= {"copies": self.copies}
        journal = Journal(Path(output), recipe, self.detector.fingerprint, self.names)
        with journal.writing(form.header(self.extras), restart):
            done = journal.progress
            with closing(self._run(done.index, done.records)) as pieces:
                for piece in pieces:
                    done.index, done.records = piece.index, piece.number + 1
                    done.results += 1
                    done.boxes += len(piece.result.found or ())
                    done.failures += piece.result.found is None
                    journal.add(form.encode(piece.result, self.extras))
                    on_result(piece.result)
        return done

    def _run(self, start: int, skipped: int) -> Generator[Piece, None, None]:
        """The examined pieces in order, after the first `skipped` of the input at `start`."""

        def is_new(piece: Piece) -> bool:
            return piece.index > start or piece.number >= skipped

        count, has_video = len(self.names), any(map(is_video, self.names))
        every = (p for i in range(start, count) for p in pieces_of(i, self.names[i], self.copies))
        # An annotated video cannot be added to, so it is made again from its first frame.
        wanted = (piece for piece in every if is_new(piece) or (piece.copy and piece.rate))
        # Threads take an image each. Only those that are left over share one.
        side_by_side = self.threads if has_video else min(self.threads, max(count, 1))
        sharing = self.threads // side_by_side if self.scheduler is None else 1
        work = partial(examine, self.detector, self.options | {"threads": sharing}, self.copies)
        bundle = _FRAMES_A_TASK if has_video else _IMAGES_A_TASK
        if count > 1:
            Image.init()  # a thread could miss a format that another is just registering
        with (
            open_workers(self.scheduler, side_by_side) as workers,
            closing(workers.map(work, wanted, bundle)) as examined,
            closing(_filmed(examined, self.copies)) as pieces,
        ):
            for piece in pieces:
                share = piece.number / max(piece.frames, piece.number + 1) if piece.frames else 0
                frame = f", frame {piece.number:,}" if piece.rate else ""
                self.report(f"{piece.index + 1:,} of {count:,}{frame}", piece.index + share, count)
                if is_new(piece):
                    yield piece


def detect_many(
    model: object,
    inputs: Inputs,
    *,
    scale_factor: float | None = None,
    min_neighbors: int | None = None,
    min_size: Size = None,
    max_size: Size = None,
    max_angle: float | None = None,
    draw: PathLike | None = None,
    blur: PathLike | None = None,
    threads: int | None = None,
    scheduler: object = None,
    report: Report = silent,
) -> Batch:
    """Find objects in many files, in flat memory. The results come in the order of the inputs.

    Parameters
    ----------
    model : a detector, a saved library's path, or anything that `compile` takes.
    inputs : paths of images, videos, folders of images, and lists (.txt, .csv).
    scale_factor, min_neighbors, min_size, max_size, max_angle : as for `Detector.detect`.
    draw : a folder for annotated copies.
    blur : a folder for copies in which what is found is blurred.
    threads : by default every usable core. It never changes the results.
    scheduler : a Dask scheduler's address or a client. The workers must see the same files.
    """
    given, threads = as_paths(inputs), thread_count(threads)
    if draw is not None and blur is not None:
        raise Error("a run either draws or blurs, so give only one of the two folders")
    kind, place = (Copies, draw) if blur is None else (BlurredCopies, blur)
    detector, folder = as_detector(model), None if place is None else as_path(place)
    options: dict[str, Any] = {
        "scale_factor": detector.policy.scale_factor if scale_factor is None else scale_factor,
        "min_neighbors": detector.policy.min_neighbors if min_neighbors is None else min_neighbors,
        "min_size": min_size,
        "max_size": max_size,
    }
    options |= {} if max_angle is None else {"max_angle": max_angle}
    detector.detect(np.zeros((1, 1, 3), np.uint8), **options)  # a wrong setting is no image's fault
    names = gather(given, set_aside(folder, given) if folder else None)
    copies = kind.plan(names, folder, detector.extras.labels) if folder and names else None
    return Batch(detector, given, names, options, copies, threads, scheduler, report)


def _filmed(pieces: Iterable[Piece], copies: Copies | None) -> Generator[Piece, None, None]:
    """Pass the pieces on, drawing videos on the way. Each is whole before the next input comes."""
    for _, parts in groupby(pieces, lambda piece: piece.index):
        last = None
        try:
            with ExitStack() as stack:
                add = None
                for last in parts:
                    yield last
                    found = last.result.found
                    if copies and last.copy and last.rate and found is not None:
                        add = add or stack.enter_context(copies.filming(last.copy, last.rate))
                        add(np.asarray(last.source), found)
        except Unencodable as error:
            for last in parts:  # noqa: B031 (it goes on where it stopped)
                yield last
            assert last
            failure = Result(last.result.image, error=str(error))
            yield Piece(last.index, last.number + 1, failure)
