"""The whole way from a model to a detector: lower, emit, build, load.

Lowering and Jinja are imported only when needed, so that a warm start pays for neither.
"""

import os
import re
import tempfile
from functools import cache
from pathlib import Path

from stumpc.compiler import toolchain
from stumpc.compiler.toolchain import cached
from stumpc.errors import Error
from stumpc.formats.bundled import model_path
from stumpc.formats.files import PathLike, as_path, naming, write_atomically, write_together
from stumpc.formats.outputs import claim, kinds
from stumpc.model import Model, PixelPatch
from stumpc.runtime.description import describe
from stumpc.runtime.detector import Detector, is_library, load
from stumpc.runtime.library import Grouping, Library

SHAPES = ("auto", "vector", "portable", "branches", "small")
EXPORT_SHAPES = (*SHAPES, "integer")
# With the folder on the include path, NAME.h would hide these.
_SYSTEM_HEADERS = """alloca assert complex cpuid ctype endian errno features fenv float inttypes
limits locale math setjmp signal stdarg stdbool stddef stdint stdio stdlib string strings time
unistd wchar"""
_LARGEST_HASHED_FILE = 1 << 28


def compile(source: object, *, shape: str = "auto", isa: str | None = None) -> Detector:
    """Build a model, a model file or a fitted estimator into a detector. Builds are cached.

    `shape` is "vector" (which "auto" picks wherever there is a vector path), "portable" for plain
    C99, "branches" for plain C99 with a branch for every node, or "small" for the least memory.
    `isa` is "avx512", "avx2", "baseline" or "plain"; by default it is STUMPC_ISA, or else the best
    that this CPU runs.
    """
    _check_choice("shape", shape, SHAPES)
    file_key = _file_key(source)
    model = cache(lambda: _as_compiled(source, file_key))
    key = file_key or _text(model()).encode()

    def library(isas: list[str]) -> Path:
        return cached(repr((shape, isas)).encode() + key, lambda: _build(model(), shape, isas))

    built = Library(library([choose_isa(isa)]))
    return Detector(
        built,
        lambda: (_rebuild, (_text(model()), shape)),
        lambda: library(toolchain.family_isas()).read_bytes(),
        (file_key or b"").partition(b"/")[2],
    )


def interpret(model: Model) -> Detector:
    """A detector that reads the model's tables at run time, for models that change often.

    Only the first model of each window and kind of feature waits for the C compiler.
    """
    from stumpc.compiler.libraries import build_library
    from stumpc.compiler.lowering.engines import lower
    from stumpc.compiler.lowering.target import INTERPRETED

    if isinstance(model.input, PixelPatch):
        raise Error("a segmenter cannot be interpreted; compile it")
    plan, isas = lower(_as_model(model), INTERPRETED), [choose_isa(None)]
    key = repr((plan.constants, plan.types, isas)).encode()
    library = Library(cached(key, lambda: build_library(model, plan, isas, b"")))
    tables = [[table.rows for table in group] for group in plan.tables.values()]
    described = describe(model, is_interpreted=True)
    return Detector(library.with_model(described, tables), lambda: (_rebuild, (_text(model),)))


def export(
    source: object, folder: PathLike, *, name: str | None = None, shape: str = "auto"
) -> list[Path]:
    """Write NAME.c, NAME.h and NAME_example.c into a folder, and return their paths.

    `shape` is as for `compile`, or "integer": small, and with no floating point, which may change
    a few decisions.
    """
    files = _sources(_as_model(source), name, shape)
    claim(*((as_path(folder) / file, kinds.C_SOURCE) for file in files), inputs=source)
    return write_together(folder, files)


def export_library(
    source: object,
    folder: PathLike,
    *,
    name: str | None = None,
    shape: str = "auto",
    target: str | None = None,
) -> Path:
    """Write a library for `stumpc.load`. Zig builds it for a `target` such as "aarch64-macos"."""
    _check_choice("shape of a library", shape, SHAPES)
    model = _as_model(source)
    path = as_path(folder) / (_prefix(model, name) + toolchain.library_suffix(target))
    claim((path, kinds.LIBRARY), inputs=source)
    write_atomically(path, _build(model, shape, toolchain.family_isas(target), target))
    return path


def generate(source: object, *, shape: str = "auto") -> str:
    """The text of the C file that `export` writes."""
    return next(iter(_sources(_as_model(source), None, shape).values()))


@cache
def grouping() -> Grouping:
    """The detectors' grouping, for boxes that come from elsewhere."""

    def build() -> bytes:
        from stumpc.compiler.libraries import build_grouping

        return build_grouping()

    return Grouping(cached(b"grouping", build))


def _build(model: Model, shape: str, isas: list[str], target: str | None = None) -> bytes:
    from stumpc.compiler.costs import quickest
    from stumpc.compiler.libraries import build_library
    from stumpc.compiler.lowering.engines import lower
    from stumpc.compiler.lowering.target import TARGETS

    built = quickest(model, TARGETS[shape])
    description = describe(built, counted=None if built is model else model)
    return build_library(built, lower(built, TARGETS[shape]), isas, description, target)


def _sources(model: Model, name: str | None, shape: str) -> dict[str, str]:
    from stumpc.compiler import emit
    from stumpc.compiler.costs import quickest
    from stumpc.compiler.lowering.engines import lower
    from stumpc.compiler.lowering.target import TARGETS

    _check_choice("shape", shape, EXPORT_SHAPES)
    name, model = _prefix(model, name), quickest(model, TARGETS[shape])
    facts = emit.facts(model, lower(model, TARGETS[shape]), name)
    return {
        f"{name}.c": emit.detector("export/detector.c.j2", **facts),
        f"{name}.h": emit.render("export/detector.h.j2", **facts),
        f"{name}_example.c": emit.render("export/example.c.j2", **facts),
    }


def _prefix(model: Model, name: str | None) -> str:
    """The given name if it is safe in C, or else one made from the model's."""
    taken = _SYSTEM_HEADERS.split()
    if name is None:
        name = "_".join(re.findall(r"[A-Za-z0-9]+", model.name))[:48].strip("_")
        is_free = name[:1].isalpha() and name.lower() not in taken
        return name if is_free else f"model_{name}".strip("_")
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name)):
        raise Error(
            f"the name {name!r} must be a letter and up to 63 letters, digits or underscores"
        )
    if name.lower() in taken:
        raise Error(f"the name {name!r} would hide the system's {name.lower()}.h")
    return name


def as_detector(source: object) -> Detector:
    """A detector from a detector, a saved library, or anything that `compile` takes."""
    if isinstance(source, str | os.PathLike) and is_library(source):
        return load(source)
    return source if isinstance(source, Detector) else compile(source)


def _as_model(source: object) -> Model:
    from stumpc.formats.models import as_model

    return as_model(source)


def _as_compiled(source: object, file_key: bytes | None) -> Model:
    """A file may be parsed long after `compile`, when it has changed or gone. Its key holds it."""
    if file_key is None or file_key == _file_key(source):
        return _as_model(source)
    name, _, content = file_key.partition(b"/")
    with tempfile.TemporaryDirectory(prefix="stumpc-") as folder:
        write_atomically(path := Path(folder, os.fsdecode(name)), content)
        return _as_model(path)


def _file_key(source: object) -> bytes | None:
    """A file is known by its name and bytes, so that a warm start need not parse it."""
    if not isinstance(source, str | os.PathLike):
        return None
    with naming(source):
        path = Path(model_path(source))
        if path.is_file() and path.stat().st_size <= _LARGEST_HASHED_FILE:
            return os.fsencode(path.name) + b"/" + path.read_bytes()
    return None


def _text(model: Model) -> str:
    from stumpc.formats.native import dumps

    return dumps(model)


def _rebuild(text: str, shape: str | None = None) -> Detector:
    """What a detector is sent to another process as. Without a shape, it is interpreted."""
    from stumpc.formats.native import loads

    return compile(loads(text), shape=shape) if shape else interpret(loads(text))


def choose_isa(isa: str | None) -> str:
    usable = toolchain.usable_isas()
    chosen = isa or os.environ.get("STUMPC_ISA") or usable[0]
    _check_choice("instruction set, on this CPU,", chosen, tuple(usable))
    return chosen


def _check_choice(what: str, given: str, choices: tuple[str, ...]) -> None:
    if given not in choices:
        raise Error(f"the {what} must be one of {', '.join(choices)}, not {given!r}")
