"""The estimate, the work that it prices, and budgets."""

from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc.compiler.boards import BOARDS, KB, Board, Budget, Cost, board_named
from stumpc.compiler.estimate import STACK_BYTES, estimate, operations
from stumpc.compiler.pipeline import interpret
from stumpc.compiler.work import measured_work
from tests.cell_models import picture
from tests.compiler.exports import model_of, needs, run


def test_a_budget_says_what_does_not_fit():
    budget = Budget(Board("cortex-m3", 150, 100 * KB, 256 * KB), (320, 240), 5)
    assert budget.limit == Cost(20e6, 256 * KB, 100 * KB)
    assert budget.load(budget.limit) == 1 and not budget.misfits(budget.limit)
    slow, large = budget.misfits(cost := Cost(50e6, 256 * KB, 130 * KB))
    assert "50.0 M instructions a frame, which is 2 frames a second; 5 allow 20.0 M" in slow
    assert "130 KB of RAM, which is 30 KB more than the 100 KB" in large
    assert budget.load(cost) == 2.5


def test_bad_budgets_are_refused():
    for cause, make in {
        "esp32-s3": lambda: board_named("uno"),
        "cortex-m3": lambda: Board("z80", 4, 1, 1),
        "clock": lambda: Board("rv32", float("nan"), 1, 1),
        "frames a second": lambda: Budget(BOARDS["esp32"], (96, 96), 0),
        "side of the frame": lambda: Budget(BOARDS["esp32"], (0, 96), 5),
        "only a detector": lambda: estimate(model_of("stumps"), (96, 96)),
    }.items():
        with pytest.raises(stumpc.Error, match=cause):
            make()


@pytest.mark.parametrize("kind", ["lbp", "named", "channels"])
def test_ram_is_the_headers_workspace_and_the_stack(kind, tmp_path):
    needs("cc")
    stumpc.export(model_of(kind), tmp_path, name="d", shape="integer")
    program = 'int main(void) { printf("%zu", (size_t)D_WORKSPACE_SIZE(321, 243)); }'
    (tmp_path / "main.c").write_text(f'#include <stdio.h>\n#include "d.h"\n{program}\n')
    run(tmp_path, "cc", "main.c")
    assert estimate(model_of(kind), (321, 243)).ram == int(run(tmp_path, "./a.out")) + STACK_BYTES


def test_windows_are_counted_as_the_scan_counts_them():
    scan = interpret(model := model_of("lbp")).scan(np.zeros((240, 320), np.uint8))
    assert operations(model, (320, 240))["LBP window"] == pytest.approx(scan.windows, rel=0.01)


def test_work_follows_the_steps():
    model, image = model_of("named"), picture(60, 80)
    (stage,) = model.second_stages
    first = replace(stage.steps[0], exits=((1, 2**30),))
    closed = replace(model, second_stages=(replace(stage, steps=(first, *stage.steps[1:])),))
    scan = interpret(model).scan(image)
    work, none = (measured_work(each, [image]) for each in (model, closed))
    assert work.hits == len(scan.hits) and work.steps[0].proposals == len(scan.proposals()) > 0
    assert work.steps[0].kept >= work.steps[1].proposals > 0
    assert none.steps[0][1:] == (1, 0) and none.steps[1].proposals == 0
    assert estimate(closed, (80, 60), work=none) < estimate(model, (80, 60), work=work)
