"""stumpc's own model format: the whole IR as strict JSON. docs/model-files.md describes it."""

from stumpc.formats.native.reader import loads
from stumpc.formats.native.writer import dumps

__all__ = ["dumps", "loads"]
