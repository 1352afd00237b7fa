"""Three vector operations for kernels, which numba would not find in loops this short.

Each takes contiguous arrays and places in them, counted as if they were flat. None checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

FLOATS = 8
BYTES = 32


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, place: Any, lanes: int) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [place])
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(first, vector.as_pointer())


def _add_floats(typing: Any, totals: Any, to: Any, values: Any, start: Any) -> Any:
    """totals[to:][:FLOATS] += values[start:][:FLOATS]"""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        total = _vector_at(context, builder, totals, given[0], given[1], FLOATS)
        value = builder.load(
            _vector_at(context, builder, values, given[2], given[3], FLOATS), align=1
        )
        builder.store(builder.fadd(builder.load(total, align=1), value), total, align=1)

    return types.void(totals, types.intp, values, types.intp), generate


def _count_answers(typing: Any, counts: Any, to: Any, answers: Any, start: Any) -> Any:
    """counts[to:][:BYTES] += answers[start:][:BYTES]"""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        count = _vector_at(context, builder, counts, given[0], given[1], BYTES)
        answer = builder.load(
            _vector_at(context, builder, answers, given[2], given[3], BYTES), align=1
        )
        before = builder.load(count, align=1)
        builder.store(builder.add(before, builder.zext(answer, before.type)), count, align=1)

    return types.void(counts, types.intp, answers, types.intp), generate


def _subtract_cells(
    typing: Any, values: Any, to: Any, cells: Any, first: Any, second: Any, paired: Any
) -> Any:
    """values[to:][:BYTES] = cells[first:][:BYTES] - paired * cells[second:][:BYTES]"""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        own, other = (
            builder.load(_vector_at(context, builder, cells, given[2], place, BYTES), align=1)
            for place in given[3:5]
        )
        difference = builder.select(given[5], builder.sub(own, other), own)
        builder.store(
            difference, _vector_at(context, builder, values, given[0], given[1], BYTES), align=1
        )

    return types.void(values, types.intp, cells, types.intp, types.intp, types.boolean), generate


add_floats: Any = intrinsic(_add_floats)
count_answers: Any = intrinsic(_count_answers)
subtract_cells: Any = intrinsic(_subtract_cells)
