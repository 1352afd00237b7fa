"""Round the exact tables to whole numbers, for cores with no floating-point unit."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.compiler.lowering.exact.tables import ExactTables
from stumpc.compiler.lowering.taps import is_whole
from stumpc.errors import Error
from stumpc.model import Haar, Sum, Window

_DEVIATION_BITS = 7  # of fraction; the deviation of the largest window still fits 31 bits
_INFINITE = 2**30 - 1  # beyond every total, yet the difference of two fits 32 bits


def integer_types(precision: str) -> dict[str, str]:
    return {"threshold": precision.replace("float", "int"), "leaf": "int32", "total": "int32"}


def round_tables(tables: ExactTables) -> dict[str, int]:
    """Rewrites the tables in whole numbers, and returns the constants that say how to read them."""
    tests = _round_tests(tables, tables.layout.window) if tables.layout else _tests_as_bits(tables)
    sums = [rule for rule, _, _ in tables.placed if isinstance(rule, Sum)]
    total_bits = fraction_bits(max(map(_largest_total, sums)), 24)
    _round_totals(tables, total_bits)
    return tests | {"TOTAL_BITS": total_bits}


def _tests_as_bits(tables: ExactTables) -> dict[str, int]:
    if tables.precision == "int16":  # tests of cells, which are whole already
        return {}
    bits = ordered_bits(np.array([node[0] for node in tables.nodes], tables.precision)).tolist()
    tables.nodes = [(own, *node[1:]) for own, node in zip(bits, tables.nodes, strict=True)]
    return bit_constants(tables.precision)


def ordered_bits(thresholds: NDArray[Any]) -> NDArray[Any]:
    """As `templates/exact/column_bits.h` compares them, which changes no answer."""
    bits = np.abs(thresholds).view(f"i{thresholds.itemsize}")
    return np.asarray(np.where(thresholds < 0, -bits, bits))


def bit_constants(precision: str) -> dict[str, int]:
    number = np.finfo(precision)
    return {"FRACTION_BITS": number.nmant, "EXPONENT_BIAS": number.maxexp - 1}


def _round_tests(tables: ExactTables, window: Window) -> dict[str, int]:
    if not all(is_whole(feature) for feature in tables.features if isinstance(feature, Haar)):
        raise Error("the integer shape needs Haar features with small whole weights")
    largest = max((abs(node[0]) for node in tables.nodes if math.isfinite(node[0])), default=0)
    threshold_bits = fraction_bits(largest, 32 - _DEVIATION_BITS)
    for index, (threshold, feature, (no, yes), kind, missing) in enumerate(tables.nodes):
        children = {math.inf: (yes, yes), -math.inf: (no, no)}.get(threshold, (no, yes))
        fixed = _fixed(threshold, threshold_bits, math.ceil)  # so that a value of 0 keeps its side
        tables.nodes[index] = fixed, feature, children, kind, missing
    flat = window.inner_area * min(window.min_deviation or 0, 256)
    return {
        "THRESHOLD_BITS": threshold_bits,
        "DEVIATION_BITS": _DEVIATION_BITS,
        "FLAT_SPREAD": math.floor(flat**2),
    }


def _round_totals(tables: ExactTables, bits: int) -> None:
    """Training leaves bars exactly at totals that occur, so each is lowered by the rounding."""
    tables.leaves = [_fixed(leaf, bits) for leaf in tables.leaves]
    tables.bounds = [_fixed(bound, bits) for bound in tables.bounds]
    tables.ends = [(_fixed(low, bits), _fixed(high, bits), at) for low, high, at in tables.ends]
    for rule, row, _ in tables.placed:
        if isinstance(rule, Sum):
            error = _total_error(rule, bits)
            row.threshold, row.bias = _fixed(row.threshold, bits) - error, _fixed(row.bias, bits)
            for first in {row.lows, row.highs} - {-1}:
                for index in range(first, first + row.count):
                    tables.bounds[index] -= error
        else:
            tail = tables.rules[row.first + 1]
            tail.threshold = _fixed(tail.threshold, bits)
            tail.bias = 2 * (_total_error(rule.original, bits) + tail.count + 1)


def _total_error(rule: Sum, bits: int) -> int:
    """How far, in units, a fixed-point total can be from the floating-point one.

    The errors of a float32 sum mostly cancel; their worst case would move the bar for nothing.
    """
    steps = len(rule.terms) + 2
    each = (rule.precision == "float32") * _largest_total(rule) * 2.0 ** (bits - 24)
    return math.ceil(steps / 2 + each * math.sqrt(steps))


def _largest_total(rule: Sum) -> float:
    return abs(rule.bias) + math.fsum(max(map(abs, term.leaves)) for term in rule.terms)


def fraction_bits(largest: float, most: int) -> int:
    """The bits of fraction that keep this size below half of `_INFINITE`."""
    bits = min(most, 29 - math.frexp(largest)[1])
    if bits < 0:
        raise Error(f"the model holds numbers as large as {largest:.3g}, too large for integers")
    return bits


def _fixed(value: float, bits: int, whole: Callable[[float], int] = round) -> int:
    return whole(max(-_INFINITE // 4 * 3, min(value * 2**bits, _INFINITE)))
