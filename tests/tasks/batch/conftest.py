from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from stumpc import detect_many
from tests.pictures import portrait


@pytest.fixture(scope="session")
def scene():
    """Gives a small picture whose one face is further right for each higher number."""
    face = np.asarray(Image.fromarray(portrait()).reduce(5))
    return lambda number: np.pad(face, ((0, 0), (number, 65 - number), (0, 0)), "edge")


@pytest.fixture
def photos(scene, tmp_path, monkeypatch):
    """Six files in the folder photos, below the current folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    names = [f"photos/{number}.png" for number in range(6)]
    for number, name in enumerate(names):
        Image.fromarray(scene(10 * number)).save(name)
    return names


@pytest.fixture
def clip(scene, photos):
    from tests.footage import film

    film("clip.mp4", [scene(8 * number) for number in range(8)], rate=10)
    return "clip.mp4"


@pytest.fixture
def copy_of(detector, tmp_path, monkeypatch):
    """Gives the copy of a file with one box, near its top left corner, in every frame."""
    monkeypatch.chdir(tmp_path)

    def copy_of(name, way="blur", **options):
        Path("boxes.csv").write_text(f"image,x,y,width,height\n{name},4,4,20,20\n")
        batch = detect_many(detector, name, boxes="boxes.csv", **{way: way}, **options)
        assert [result.error for result in batch if result.error] == []
        (path,) = Path(way).glob(f"{name}*")
        return path

    return copy_of
