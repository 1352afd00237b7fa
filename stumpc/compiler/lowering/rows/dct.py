"""Lower DCT features to the tables of `templates/colour/tables.h`."""

from stumpc.compiler.lowering.table import Table, records
from stumpc.model import Dct, PixelPatch
from stumpc.model.features.dct import DCT_UNIT, dct_basis


def dct_constants(window: PixelPatch, features: list[Dct]) -> dict[str, int]:
    sides = {"WINDOW_WIDTH": window.width, "WINDOW_HEIGHT": window.height}
    return sides | {"DCT_UNIT": DCT_UNIT, "PASSES": len(_passes(features))}


def _passes(features: list[Dct]) -> list[tuple[int, int]]:
    return sorted({(feature.channel, feature.v) for feature in features})


def dct_tables(window: PixelPatch, features: list[Dct]) -> list[Table]:
    passes = _passes(features)
    rows = [
        (each.channel, each.u, each.v, passes.index((each.channel, each.v))) for each in features
    ]
    across, down = (dct_basis(side).astype("i1") for side in (window.width, window.height))
    return [
        Table("dcts", "dct_row", records(rows, *["u1"] * 4), "Each is channel, u and v."),
        Table("across", "int8_t", across.ravel(), "The cosines of each frequency across."),
        Table("down", "int8_t", down.ravel(), "The cosines of each frequency down."),
    ]
