"""Every feature through Python, the command line and exported C, on an input and ten times as much.

python -m benchmarks.everything [FEATURE...] [--seed N]

Each cell holds CPU milliseconds on one core: the small input, the large one, and their ratio.
Linux only.
"""

import argparse
import os
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.everything import images, models, tables
from benchmarks.everything.clocks import INTERFACES, Feature, best_seconds
from benchmarks.everything.inputs import Inputs

FEATURES: dict[str, Feature] = {
    feature.__name__.replace("_", "-"): feature
    for feature in (*models.FEATURES, *images.FEATURES, *tables.FEATURES)
}


def cells(feature: Feature, folder: Path, seed: int) -> list[str]:
    small, large = (feature(Inputs(folder / str(times), times, seed)) for times in (1, 10))
    texts = dict.fromkeys(INTERFACES, "")
    for interface in small:
        small[interface]()  # pays for imports, and fills the caches
        one, ten = best_seconds(small[interface]), best_seconds(large[interface])
        texts[interface] = f"{_milliseconds(one)} / {_milliseconds(ten)} ({ten / one:.1f}x)"
    return list(texts.values())


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{0 if seconds >= 0.01 else 1}f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help=", ".join(FEATURES))
    parser.add_argument("--seed", type=int, default=1, help="of the inputs; profiling used 0")
    options = parser.parse_args()
    if unknown := set(options.features) - set(FEATURES):
        parser.error(f"there is no feature {min(unknown)}; see --help")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # child processes inherit it
    print(f"| Feature | Small input | {' | '.join(INTERFACES)} |\n|---|---|--:|--:|--:|--:|")
    for name in options.features or FEATURES:
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
            row = cells(FEATURES[name], Path(folder), options.seed)
        print(f"| `{name}` | {FEATURES[name].__doc__} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
