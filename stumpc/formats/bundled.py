"""The models that come with stumpc, which are read by name."""

from contextlib import suppress
from pathlib import Path

from stumpc.formats.files import PathLike

_FOLDER = Path(__file__).parents[1] / "bundled"
_NAMES = ("face", "face-frontal")
_PROGRAM_MARKS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")  # Linux, macOS


def model_path(name: PathLike) -> PathLike:
    """A bundled model's file for its name, unless the user has a file of that name."""
    if str(name) in _NAMES and not _is_own_file(Path(name)):
        return _FOLDER / f"{name}.json.gz"
    return name


def _is_own_file(path: Path) -> bool:
    """The exported example builds a program of the model's name, which must not hide the model."""
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:  # the reader says why it cannot be opened
        return file.read(4) not in _PROGRAM_MARKS
    return True
