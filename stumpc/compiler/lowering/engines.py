"""Choose the engine that runs a model, and lower the model for it."""

from stumpc.compiler.lowering.cells.engine import lower_cells
from stumpc.compiler.lowering.ensemble import lower_ensemble
from stumpc.compiler.lowering.narrow import for_either_double
from stumpc.compiler.lowering.plan import Plan
from stumpc.compiler.lowering.rows.engine import lower_patches, lower_rows
from stumpc.compiler.lowering.scan import lower_scan
from stumpc.compiler.lowering.target import Target
from stumpc.model import CellWindow, Columns, Ensemble, Model, PixelPatch, Staged
from stumpc.model.rules import unshortened


def lower(model: Model, target: Target) -> Plan:
    source = model.input
    if isinstance(source, Columns):
        plan = _lower_table(model, source, target)
        return for_either_double(plan) if target.small else plan
    if isinstance(source, PixelPatch):
        return lower_patches(model, source, target)
    if isinstance(source, CellWindow):
        return lower_cells(model, source, target)
    return lower_scan(model.rule, source, model.policy, target)


def _lower_table(model: Model, columns: Columns, target: Target) -> Plan:
    if isinstance(plain := unshortened(model.rule), Ensemble):
        staged = model.rule if isinstance(model.rule, Staged) else None
        return lower_ensemble(plain, staged, model.head, columns, target)
    return lower_rows(model.rule, columns, target)
