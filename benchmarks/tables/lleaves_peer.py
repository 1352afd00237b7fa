"""Times lleaves on request. `benchmarks.tables.rows` runs this file in lleaves' own environment."""

import sys
import time

import lleaves
import numpy as np


def serve(model_file: str, rows_file: str, chances_file: str) -> None:
    """For each line `ROWS CALLS` of input, print the seconds for one call on so many rows."""
    model, X = lleaves.Model(model_file), np.load(rows_file)
    model.compile()
    np.save(chances_file, model.predict(X, n_jobs=1))
    print("ready", flush=True)
    for line in sys.stdin:
        size, calls = map(int, line.split())
        batches = [X[i * size % len(X) :][:size] for i in range(calls)]
        start = time.perf_counter()
        for batch in batches:
            model.predict(batch, n_jobs=1)
        print((time.perf_counter() - start) / calls, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
