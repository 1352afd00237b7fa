"""Model files of every supported kind. Content decides how one is read, the name how written."""

import gc
import gzip
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from stumpc.errors import Error
from stumpc.formats import foreign
from stumpc.formats.boosters import catboost, lightgbm, ubjson, xgboost
from stumpc.formats.boosters.convert import convert
from stumpc.formats.bundled import model_path
from stumpc.formats.files import PathLike, naming, write_atomically
from stumpc.formats.native import dumps, is_native, native
from stumpc.formats.opencv import storage
from stumpc.formats.opencv.reader import cascade
from stumpc.formats.opencv.writer import to_xml
from stumpc.formats.outputs import claim, kinds
from stumpc.formats.parsing import expecting
from stumpc.model import Model
from stumpc.model.validate import validate

MAX_BYTES = 256 << 20  # also after unpacking
_GZIP = b"\x1f\x8b"
_START_BYTES = 8


def read(path: PathLike) -> Model:
    """Read and check a stumpc, OpenCV, XGBoost, LightGBM or CatBoost model file, gzipped or not.

    The names "face" and "face-frontal" give the bundled face detectors.
    """
    path = model_path(path)
    with naming(path), _collector_paused():
        return _parse(_content(Path(path)), _unzipped(path))


def as_model(source: object) -> Model:
    """A checked model from a model, a model file or a fitted estimator."""
    if isinstance(source, str | os.PathLike):
        return read(source)
    return validate(source) if isinstance(source, Model) else convert(source)


def write(model: object, path: PathLike) -> None:
    """Write a stumpc model to a `.json` name, or an OpenCV cascade to `.xml`. `.gz` may follow."""
    with naming(path):
        plain = _unzipped(path)
        writer = {".json": dumps, ".xml": to_xml}.get(plain.suffix.lower())
        if writer is None:
            raise Error("the name must end in .json (a stumpc model) or .xml (an OpenCV cascade)")
        content = writer(as_model(model)).encode()
        if len(content) > MAX_BYTES:
            raise Error(
                f"the model is larger than the limit of {MAX_BYTES >> 20} MB for a file; "
                "compile it, and save the detector"
            )
    claim((path, kinds.MODEL), inputs=model)
    write_atomically(path, content if plain == Path(path) else gzip.compress(content, 6, mtime=0))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A model is many objects and no cycles. Searching them for some took most of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _unzipped(path: PathLike) -> Path:
    whole = Path(path)
    return whole.with_suffix("") if whole.suffix.lower() == ".gz" else whole


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        try:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            content = stream.read(MAX_BYTES + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise Error(f"the gzip file is damaged or truncated: {error}") from error
    if len(content) > MAX_BYTES:
        raise Error(f"the model is larger than the limit of {MAX_BYTES >> 20} MB")
    return content


def _parse(content: bytes, name: Path) -> Model:
    """The readers of boosters check their models themselves, which is quicker."""
    if content.startswith(ubjson.MARK):
        return _named(xgboost.from_document(ubjson.loads(content)), name)
    if content.startswith(catboost.MARK):
        return _named(catboost.from_bytes(content), name)
    if b"\0" in content[:_START_BYTES]:  # a binary file may begin as a text format does
        raise Error(foreign.complaint(content, name.suffix))
    text = content.decode("utf-8-sig", "replace")
    start = text.lstrip()[:16]
    if not start:
        raise Error("the file is empty")
    if start.startswith("<"):
        model = validate(cascade(storage.from_xml(text)))
    elif start.startswith(("%YAML", "---", "#")):
        model = validate(cascade(storage.from_yaml(text)))
    elif start.split()[0] == "tree":
        model = lightgbm.from_text(text.lstrip())
    elif not start.startswith("{"):
        raise Error(foreign.complaint(content, name.suffix))
    elif is_native(document := _json(text)):
        return validate(native(document))
    elif "learner" in document:
        model = xgboost.from_document(document)
    elif catboost.is_catboost(document):
        model = catboost.from_document(document)
    else:
        model = validate(cascade(document))
    return _named(model, name)


def _named(model: Model, name: Path) -> Model:
    return replace(model, name=name.stem.encode(errors="replace").decode())


def _json(text: str) -> Any:
    with expecting("or truncated JSON"):
        try:
            return json.loads(text)
        except json.JSONDecodeError:
            if '"stages"' not in text:
                raise
    return storage.from_loose_json(text)
