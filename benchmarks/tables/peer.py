"""Times lleaves or tl2cgen on request. `timing.py` runs this file in their own environment."""

import pickle
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np


def build_lleaves(model_file: Path) -> Callable[[Any], Any]:
    import lleaves

    model = lleaves.Model(str(model_file))
    model.compile(cache=str(model_file.with_suffix(".lleaves")))
    return partial(model.predict, n_jobs=1)


def build_tl2cgen(model_file: Path) -> Callable[[Any], Any]:
    import tl2cgen
    import treelite

    if not (library := model_file.with_suffix(".so")).exists():
        model = treelite.sklearn.import_model(pickle.loads(model_file.read_bytes()))
        tl2cgen.export_lib(model, "gcc", library, params={"parallel_comp": 6}, nthread=1)
    predictor = tl2cgen.Predictor(library, nthread=1)
    return lambda X: predictor.predict(tl2cgen.DMatrix(X))


def serve(peer: str, model_file: str, rows_file: str, answers_file: str) -> None:
    """For each line `ROWS CALLS` of input, print the seconds for one call on so many rows."""
    predict = {"lleaves": build_lleaves, "tl2cgen": build_tl2cgen}[peer](Path(model_file))
    X = np.load(rows_file)
    np.save(answers_file, predict(X[:1000]))
    print("ready", flush=True)
    for line in sys.stdin:
        size, calls = map(int, line.split())
        batches = [X[i * size % len(X) :][:size] for i in range(calls)]
        start = time.perf_counter()
        for batch in batches:
            predict(batch)
        print((time.perf_counter() - start) / calls, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
