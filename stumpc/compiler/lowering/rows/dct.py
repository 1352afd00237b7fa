"""Lower DCT features to the tables of `templates/colour/tables.h`."""

from stumpc.compiler.lowering.table import Table, records
from stumpc.model import Dct, PixelPatch
from stumpc.model.features.dct import DCT_UNIT, dct_basis


def dct_constants(window: PixelPatch) -> dict[str, int]:
    return {"WINDOW_WIDTH": window.width, "WINDOW_HEIGHT": window.height, "DCT_UNIT": DCT_UNIT}


def dct_tables(window: PixelPatch, features: list[Dct]) -> list[Table]:
    """The features come sorted, so those that share a pass down the window are neighbours."""
    rows = [(feature.channel, feature.u, feature.v) for feature in features]
    across, down = (dct_basis(side).astype("i1") for side in (window.width, window.height))
    return [
        Table("dcts", "dct_row", records(rows, "u1", "u1", "u1"), "Each is channel, u and v."),
        Table("across", "int8_t", across.ravel(), "The cosines of each frequency across."),
        Table("down", "int8_t", down.ravel(), "The cosines of each frequency down."),
    ]
