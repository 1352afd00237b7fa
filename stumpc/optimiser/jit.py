"""How the optimiser's inner loops are compiled. No fast maths: their bounds are promises."""

from stumpc.trainers.jit import Function, compiled


def kernel(function: Function) -> Function:
    return compiled(function, fastmath=False)
