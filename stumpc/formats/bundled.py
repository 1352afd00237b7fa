"""The models that come with stumpc, which are read by name."""

from pathlib import Path

from stumpc.formats.files import PathLike

_FOLDER = Path(__file__).parents[1] / "bundled"
NAMES = ("face",)


def model_path(name: PathLike) -> PathLike:
    """A bundled model's file for its name, unless the user has a file of that name."""
    if str(name) in NAMES and not Path(name).is_file():
        return _FOLDER / f"{name}.json.gz"
    return name
