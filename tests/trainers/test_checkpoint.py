"""A checkpoint whose archive is whole, but whose content is wrong."""

import numpy as np
import pytest

import stumpc
from tests.trainers.scenes import marks, textures

QUICKLY = {"stages": 2, "negatives": 40, "max_learners": 2, "augment_to": 0, "threads": 1}


def edited(old, new):
    return lambda text: np.frombuffer(text.tobytes().replace(old, new), np.uint8)


def stop(layer):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("queue", lambda queue: queue.astype(float)),
        ("rate", lambda rate: np.nan),
        ("header", edited(b'"layers": [[1,', b'"layers": [["one",')),
        ("model", edited(b'"width":12', b'"width":13')),
    ],
)
def test_it_is_refused_before_training_goes_on(name, change, tmp_path):
    def train(**options):
        scenery, output = textures(2, 60, 60), tmp_path / "rings.json"
        stumpc.train_cascade(marks(30), scenery, (12, 12), output=output, **QUICKLY, **options)

    with pytest.raises(KeyboardInterrupt):
        train(on_layer=stop)
    path = tmp_path / "rings.json.checkpoint"
    with np.load(path) as saved:
        arrays = dict(saved) | {name: change(saved[name])}
    with path.open("wb") as file:
        np.savez(file, **arrays)
    with pytest.raises(stumpc.Error, match=r"damaged checkpoint.*--restart"):
        train()
