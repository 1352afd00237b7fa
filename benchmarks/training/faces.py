"""Train a full face cascade on 15,000 positives with every core, and test it on MIT+CMU.

python -m benchmarks.training.faces MODEL.json [STRATEGY]
python -m benchmarks.training.faces scaling      # BDC's time at 1,800 and 18,000 positives
"""

import resource
import sys
import time

import stumpc
from benchmarks import datasets
from stumpc.trainers.job import count_learners


def full_cascade(output: str, strategy: str = "soft") -> None:
    faces = datasets.faces(jitter=1).patches[:15_000]
    start, start_cpu = time.perf_counter(), time.process_time()
    model = stumpc.train_cascade(
        faces, datasets.background_paths(), strategy=strategy, augment_to=0, output=output
    )
    print(
        f"{model.notes['layers']} layers, {count_learners(model):,} learners in "
        f"{time.perf_counter() - start:.0f} s ({time.process_time() - start_cpu:.0f} CPU s), "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB at the peak"
    )
    detector = stumpc.compile(model)
    print("validation:", stumpc.evaluate(detector, *datasets.validation_scenes()))
    print("MIT+CMU:", stumpc.evaluate(detector, *datasets.annotated()))


def scaling() -> None:
    """Both runs make 20 layers, from base sets of 500."""
    faces, seconds = datasets.faces(jitter=1).patches, []
    for count in (1800, 18_000):
        start = time.process_time()
        model = stumpc.train_cascade(
            faces[:count], datasets.background_paths(), strategy="bdc", base_size=500,
            negatives=2000, stages=20, augment_to=0, threads=1,
        )  # fmt: skip
        seconds.append(time.process_time() - start)
        print(f"{count:,} positives: {seconds[-1]:.1f} CPU s, {count_learners(model):,} learners")
    print(f"{seconds[1] / seconds[0]:.1f} times the time")


if __name__ == "__main__":
    if sys.argv[1] == "scaling":
        scaling()
    else:
        full_cascade(*sys.argv[1:])
