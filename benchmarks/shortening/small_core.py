"""Instructions for an unseen row on an emulated Cortex-M3, before and after exact shortening."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import train_test_split

import stumpc
from benchmarks.shortening.mixtures import TRAIN, mixture
from stumpc.compiler.footprint import CORTEX_M, footprint
from stumpc.model import reference

BOARD = Path(__file__).parents[2] / "examples/cortex-m"
QEMU = "qemu-system-arm -machine mps2-an385 -display none -monitor none -serial stdio -no-reboot"
LINK = "-nostartfiles --specs=nano.specs -Wl,--defsym=FLASH_BYTES=4M,--defsym=RAM_BYTES=1M"


def instructions(model: stumpc.Model, shape: str, rows: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean for a row, and the decisions. Under -icount an instruction takes 1 ns."""
    kind = "float" if model.input.precision == "float32" else "double"
    values = ",\n".join(str(row).replace("[", "{").replace("]", "}") for row in rows.tolist())
    with tempfile.TemporaryDirectory() as folder:
        stumpc.export(model, folder, name="detector", shape=shape)
        table = f"static const {kind} ROWS[][{rows.shape[1]}] = {{{values}}};\n"
        Path(folder, "rows.h").write_text(table)
        sources = Path(__file__).with_name("rows_firmware.c"), BOARD / "board.c", "detector.c"
        build = [*CORTEX_M.split(), "-Os", "-I.", f"-I{BOARD}", *sources, *LINK.split()]
        subprocess.run([*build, "-T", BOARD / "board.ld", "-o", "m.elf"], cwd=folder, check=True)
        run = [*QEMU.split(), "-icount", "shift=0", "-kernel", "m.elf"]
        time, labels = subprocess.check_output(run, cwd=folder, input="", text=True).split()
    return 1000 * int(time) / len(rows), np.array(list(labels)) == "1"


def problems() -> Iterator[tuple[str, int, np.ndarray, np.ndarray, np.ndarray]]:
    seen, unseen, labels, _ = train_test_split(
        *load_breast_cancer(return_X_y=True), test_size=0.5, random_state=1
    )
    yield "breast cancer", 200, seen, labels, unseen
    for seed in range(3):
        points, classes = mixture(seed)
        yield f"mixture {seed}", 40, points[:TRAIN], classes[:TRAIN], points[TRAIN:][:500]


def main() -> None:
    print("| Data | Stumps | Shape | Instructions, plain / exact | Fewer | Flash, plain / exact |")
    for name, count, seen, labels, unseen in problems():
        booster = AdaBoostClassifier(n_estimators=count, random_state=0).fit(seen, labels)
        plain = stumpc.convert(booster)
        models, rows = (plain, stumpc.shorten(plain, seen)), unseen.astype(plain.input.precision)
        for shape in ("integer", "small"):
            (before, _), (after, labels) = (instructions(each, shape, rows) for each in models)
            assert np.array_equal(labels, reference.evaluate(plain, rows).accepted)
            flash = " / ".join(f"{footprint(m, (1, 1), shape=shape).flash:,}" for m in models)
            counts = f"{before:,.0f} / {after:,.0f} | {before / after:.1f}x"
            print(f"| {name} | {count} | {shape} | {counts} | {flash} |", flush=True)


if __name__ == "__main__":
    main()
