"""stumpc's own model format: the whole IR as strict JSON. docs/model-files.md describes it."""

import gzip
import json
from typing import Any

from stumpc.errors import Error
from stumpc.formats.native import version_1, version_2
from stumpc.formats.native.reader import Reader
from stumpc.formats.native.writer import Writer
from stumpc.formats.parsing import brief, expecting
from stumpc.model import Model
from stumpc.model.validate import validate

FORMAT = "stumpc"
VERSION = 3  # any change that alters a result raises it, and brings a migration
_KIND = "stumpc model"
_GZIP = b"\x1f\x8b"


def dumps(model: Model) -> str:
    """Equal models give equal text, whatever types their numbers have."""
    return _text(_document(model))


def dumps_earlier(model: Model, version: int, file: bytes = b"") -> str:
    """The text by which an earlier version knew a model, without what it could not hold.

    A second stage was stored in another form, so for that only the model's `file` can tell.
    """
    if model.second_stages and file:
        return _text(json.loads(gzip.decompress(file) if file.startswith(_GZIP) else file))
    return _text((version_1 if version == 1 else version_2).downgraded(_document(model)))


def loads(text: str) -> Model:
    with expecting(_KIND):
        return validate(native(json.loads(text)))


def is_native(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def native(document: Any) -> Model:
    """The model in a parsed document, not yet validated."""
    if not is_native(document):
        raise Error(f"this is not a {_KIND}")
    with expecting(_KIND):
        version = document["version"]
        if type(version) is not int or version not in range(1, VERSION + 1):
            raise Error(
                f"the model is in version {brief(version)} of the format, and this "
                f"stumpc reads up to version {VERSION}; upgrade stumpc"
            )
        fields = version_1.upgraded(document) if version == 1 else dict(document)
        del fields["format"], fields["version"]
        reader = Reader(fields.pop("features"), complete=version == VERSION)
        inspection = fields.pop("inspection") if version == 2 else None
        model: Model = reader.record(Model, fields)
        return model if inspection is None else version_2.inspecting(model, inspection, reader)


def _document(model: Model) -> dict[str, Any]:
    writer = Writer()
    fields = writer.record(model)
    return {"format": FORMAT, "version": VERSION, **fields, "features": writer.features()}


def _text(document: dict[str, Any]) -> str:
    return json.dumps(document, separators=(",", ":"), check_circular=False) + "\n"
