"""Train a car detector from the command line with default settings, and test it on UIUC's images.

python -m benchmarks.training.cars
"""

import tempfile
import time
from pathlib import Path

from benchmarks import datasets
from stumpc.cli.main import application

# The scenes that show a road vehicle (model-labelled).
WITH_CARS = """
122715 1823000 1979564 208634 2412984 257688 490953 5809 basilica_sun_bljlcmlslrnbmyrw
cathedral_outdoor_sun_bcmrhnpntztgguvt raceway_sun_aiqqfpwsvwvwmift
"""


def stumpc(*words: object) -> None:
    arguments = list(map(str, words))
    application(arguments)(arguments, standalone_mode=False)


def car_free_scenes() -> list[Path]:
    scenes = sorted((datasets.data_folder() / "backgrounds").glob("scene_*.jpg"))
    return [path for path in scenes if path.stem.removeprefix("scene_") not in WITH_CARS.split()]


if __name__ == "__main__":
    cars = datasets.data_folder() / "uiuc_cars"
    with tempfile.TemporaryDirectory() as folder:
        listing, model = Path(folder, "bg.txt"), Path(folder, "cars.json")
        listing.write_text("\n".join(str(path.resolve()) for path in car_free_scenes()))
        start = time.process_time()
        stumpc(
            "train", "--positives", cars / "train.npz", "--backgrounds", cars / "train.npz",
            "--backgrounds", listing, "-o", model,
        )  # fmt: skip
        print(f"trained in {time.process_time() - start:.0f} CPU s")
        stumpc("evaluate", model, "--images", cars / "images", "--boxes", cars / "boxes.csv")
