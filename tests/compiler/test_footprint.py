"""The footprint of every kind of model, in every shape."""

from dataclasses import replace

import pytest

import stumpc
from stumpc.compiler.emit import pixels_per_hit
from stumpc.compiler.footprint import footprint
from stumpc.model import CellWindow, Window
from tests.compiler.exports import model_of, needs, run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "shape"),
    [
        *((kind, "auto") for kind in ("channels", "named", "lbp", "trees", "classes", "segmenter")),
        ("named", "small"),
        *(("channels_in_floats", shape) for shape in ("portable", "small")),
    ],
)
def test_the_workspace_is_what_the_code_asks_for(kind, shape, tmp_path):
    needs("cc")
    model = model_of(kind)
    frame = "320, 240" if isinstance(model.input, Window | CellWindow) else ""
    source, *_ = stumpc.export(model, tmp_path, name="d", shape=shape)
    with source.open("a") as file:
        file.write("#include <stdio.h>\n")
        file.write(f'int main(void) {{ printf("%zu", d_workspace_size({frame})); }}\n')
    run(tmp_path, "cc", "d.c", "-lm")
    asked = int(run(tmp_path, "./a.out"))
    reported = footprint(model, (320, 240), shape=shape, compiler="cc")
    assert asked <= reported.workspace <= 1.12 * asked
    assert reported.flash > 500 and reported.stack > 0


def test_the_room_for_hits_follows_the_finest_level():
    model = model_of("named")

    def at(scale):
        return replace(model, views=tuple(replace(v, min_scale=scale) for v in model.views))

    assert [pixels_per_hit(at(scale)) for scale in (1, 2, 3)] == [32, 128, 256]
    assert pixels_per_hit(model_of("channels")) == 256


def test_the_default_shape_of_a_detector_on_channels_for_a_cortex_m():
    needs("arm-none-eabi-gcc")
    model = model_of("channels_in_floats")
    assert footprint(model, (320, 240), shape="auto").workspace > 320 * 240
