"""Cores, boards, and what a detector may spend on one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from stumpc.errors import Error, require

KB, MB = 1 << 10, 1 << 20
LARGEST_SIDE = 1 << 15


class Core(NamedTuple):
    """Its instructions are counted as those of the core `counted_as`, which was emulated."""

    counted_as: str
    cycles: float  # for an instruction: assumed, and not measured


CORES = {
    "cortex-m0+": Core("cortex-m0+", 1.5),
    "cortex-m3": Core("cortex-m3", 1.5),
    "cortex-m4": Core("cortex-m3", 1.5),
    "cortex-m33": Core("cortex-m3", 1.3),
    "cortex-m7": Core("cortex-m3", 1.0),
    "cortex-a": Core("cortex-m3", 0.8),
    "xtensa": Core("cortex-m3", 1.25),
    "rv32": Core("rv32", 1.3),
}


def core_named(name: str) -> Core:
    if name not in CORES:
        raise Error(f"the core must be one of {', '.join(CORES)}, not {name!r}")
    return CORES[name]


@dataclass(frozen=True)
class Board:
    """`ram` and `flash` are the bytes that a detector may take. The frame is not among them."""

    core: str
    megahertz: float
    ram: int
    flash: int

    def __post_init__(self) -> None:
        core_named(self.core)
        require(0 < self.megahertz < math.inf, "a board's clock must be above 0 MHz")
        require(self.ram > 0 and self.flash > 0, "a board's RAM and flash must be above 0 bytes")

    @property
    def instructions_a_second(self) -> float:
        """On one core."""
        return 1e6 * self.megahertz / CORES[self.core].cycles


# The comments give the whole RAM and flash. The rest is for the frame, the radio and the program.
BOARDS = {
    "esp32": Board("xtensa", 240, 100 * KB, 256 * KB),  # 520 KB; 4 MB on an ESP32-CAM
    "esp32-s3": Board("xtensa", 240, 100 * KB, 256 * KB),  # 512 KB; 4 MB or more on a module
    "rp2040": Board("cortex-m0+", 133, 100 * KB, 256 * KB),  # 264 KB; 2 MB on a Pico
    "rp2350": Board("cortex-m33", 150, 200 * KB, 1 * MB),  # 520 KB; 4 MB on a Pico 2
    "stm32h7": Board("cortex-m7", 480, 256 * KB, 1 * MB),  # 1 MB; 2 MB in an STM32H743
    "raspberry-pi": Board("cortex-a", 1500, 64 * MB, 64 * MB),  # a Pi 4, with 1 GB or more
}


def board_named(name: str) -> Board:
    if name.lower() not in BOARDS:
        raise Error(f"the board must be one of {', '.join(BOARDS)}, not {name!r}")
    return BOARDS[name.lower()]


def check_frame(frame: tuple[int, int]) -> None:
    require(
        all(0 < side <= LARGEST_SIDE for side in frame),
        f"each side of the frame must be from 1 to {LARGEST_SIDE}",
    )


class Cost(NamedTuple):
    """Instructions a frame, and bytes. RAM is the workspace and the stack."""

    instructions: float
    flash: int
    ram: int


@dataclass(frozen=True)
class Budget:
    board: Board
    frame: tuple[int, int]  # width and height
    fps: float

    def __post_init__(self) -> None:
        check_frame(self.frame)
        require(0 < self.fps < math.inf, "the frames a second must be above 0")

    @property
    def limit(self) -> Cost:
        return Cost(self.board.instructions_a_second / self.fps, self.board.flash, self.board.ram)

    def load(self, cost: Cost) -> float:
        """The largest share that a cost takes of any limit. It fits up to 1."""
        return max(spent / most for spent, most in zip(cost, self.limit, strict=True))

    def misfits(self, cost: Cost) -> list[str]:
        """A sentence for each limit that a cost passes."""
        limit, found = self.limit, []
        if cost.instructions > limit.instructions:
            fps = self.board.instructions_a_second / cost.instructions
            found.append(
                f"it takes about {cost.instructions / 1e6:,.1f} M instructions a frame, which is "
                f"{fps:.2g} frames a second; {self.fps:g} allow {limit.instructions / 1e6:,.1f} M"
            )
        for what, spent, most in ("flash", cost.flash, limit.flash), ("RAM", cost.ram, limit.ram):
            if spent > most:
                found.append(
                    f"it takes about {math.ceil(spent / KB):,} KB of {what}, which is "
                    f"{math.ceil((spent - most) / KB):,} KB more than the {most // KB:,} KB allowed"
                )
        return found
