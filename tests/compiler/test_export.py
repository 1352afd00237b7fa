"""Exported C builds cleanly, keeps to itself, and is the same every time."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.model import Columns, Threshold, reference
from tests.cell_models import picture as cell_picture
from tests.compiler.exports import KINDS, STRICT, model_of, needs, numbers, run
from tests.random_models import random_colour_image, random_image, random_samples

ROOT = Path(__file__).parents[2]
SHAPES = "auto", "branches", "small"
INTEGERS = [
    (kind, "integer") for kind in ("whole", "trees", "stumps", "classes", "channels", "named")
]
LIBRARY_CALLS = {"memcpy", "memset", "sqrt", "_GLOBAL_OFFSET_TABLE_", "__stack_chk_fail"}
HOSTILE = '9 int */ #error "x"\n??/\n\\\r/* \0 é {{ 1 }}'


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Every kind in every shape, named KIND_SHAPE."""
    folder = tmp_path_factory.mktemp("exported")
    for kind, shape in [*((k, s) for k in KINDS for s in SHAPES), *INTEGERS]:
        stumpc.export(model_of(kind), folder, name=f"{kind}_{shape}", shape=shape)
    stumpc.export("face-frontal", folder, name="face_auto")
    return folder


def detectors(folder, pattern="*"):
    return sorted(path.with_suffix(".c") for path in folder.glob(pattern + ".h"))


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang", "tcc"])
def test_every_kind_builds_without_warnings(compiler, exported, tmp_path):
    needs(compiler)
    flags = ["-std=c99", "-Wall", "-Werror"] if compiler == "tcc" else STRICT
    only = ["-fsyntax-only"] if compiler == "clang" else ["-c"]  # clang warns before it builds
    run(tmp_path, compiler, *flags, *only, *exported.glob("*.c"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("level", "pattern"),
    [
        *(("-Os", pattern) for pattern in ("*_small", "*_integer", "channels_auto", "named_auto")),
        *((level, "channels_small") for level in ("-O1", "-O2", "-O3")),
    ],
)
def test_optimising_brings_no_warnings(level, pattern, exported, tmp_path):
    """GCC finds unset variables and overruns only as it optimises."""
    needs("gcc")
    run(tmp_path, "gcc", *STRICT, level, "-S", *detectors(exported, pattern))


@pytest.mark.slow
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="these are x86 flags")
@pytest.mark.parametrize("flag", ["-mavx2", "-march=skylake-avx512", "-DSTUMPC_PORTABLE"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_every_vector_width_is_strict_c(compiler, flag, exported):
    needs(compiler)
    sources = [f"{kind}_auto.c" for kind in ("mixed", "stumps", "trees", "face")]
    run(exported, compiler, *STRICT, flag, "-fsyntax-only", *sources)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["haar_auto", "whole_integer", "trees_auto", "segmenter_auto"])
def test_optimised_code_keeps_to_itself(name, exported, tmp_path):
    needs("gcc", "nm")
    run(tmp_path, "gcc", *STRICT, "-O2", "-fno-pic", "-c", exported / f"{name}.c")
    symbols = [line.split()[:2] for line in run(tmp_path, "nm", "-P", f"{name}.o").splitlines()]
    assert {symbol for symbol, kind in symbols if kind == "U"} <= LIBRARY_CALLS
    writable = [symbol for symbol, kind in symbols if kind not in "UTtr"]
    assert [symbol.split(".")[0] for symbol in writable] in ([], ["kept"])  # which CPU this is
    public = [symbol for symbol, kind in symbols if kind == "T"]
    assert public and all(symbol.startswith(name + "_") for symbol in public)


def test_all_detectors_link_into_one_cpp_program(exported, tmp_path):
    needs("cc", "c++")
    names = [path.stem for path in detectors(exported, "*_small")]
    sizes = [
        f"{n}_workspace_size({'9, 9' * (n + '_detect' in header(exported, n))})" for n in names
    ]
    includes = "".join(f'#include "{path.stem}.h"\n' for path in detectors(exported))
    (tmp_path / "all.cpp").write_text(
        f"{includes}int main() {{ return !({' && '.join(sizes)}); }}\n"
    )
    run(tmp_path, "cc", "-c", *detectors(exported, "*_small"))
    objects = [f"{name}.o" for name in names]
    run(tmp_path, "c++", "-std=c++11", *STRICT[1:], f"-I{exported}", "all.cpp", *objects)
    run(tmp_path, "./a.out")


def header(folder, name):
    return (folder / f"{name}.h").read_text()


def test_no_prefix_can_clash_with_an_inner_name(exported):
    for source in detectors(exported):
        name = source.stem
        endings = set(re.findall(rf"(?i)\b{name}(_\w+)", header(exported, name)))
        text = source.read_text() + source.with_stem(name + "_example").read_text()
        text = re.sub(r"PRAGMA\(GCC \w+\)", "", text)  # words of the compiler, not names
        inner = {word for word in re.findall(r"\w+", text) if not word.lower().startswith(name)}
        assert "_workspace_size" in endings
        assert not [word for word in inner if word.endswith(tuple(endings))], name


@pytest.mark.parametrize("compiler", ["cc", "tcc"])
@pytest.mark.parametrize("kind", ["mixed", "rules", "segmenter"])
def test_the_examples_give_pythons_results(kind, compiler, exported, tmp_path):
    needs(compiler)
    model, rng = model_of(kind), np.random.default_rng(0)
    sources = exported / f"{kind}_auto.c", exported / f"{kind}_auto_example.c"
    run(tmp_path, compiler, *sources, "-lm", "-o", "example")
    if kind == "rules":
        rows = random_samples(rng, model, 300)
        text = "\n".join(", ".join(map(repr, row)) for row in rows.tolist())
        printed = numbers(run(tmp_path, "./example", input=text), 2)
        expected = reference.evaluate(model, rows)
        assert np.array_equal(printed[:, 0], expected.accepted)
        assert np.allclose(printed[:, 1], expected.score)
    elif kind == "segmenter":
        Image.fromarray(picture := random_colour_image(rng, 30, 50)).save(tmp_path / "in.ppm")
        run(tmp_path, "./example", "in.ppm", "mask.pgm")
        expected = stumpc.compile(model, shape="small").segment(picture)
        assert np.array_equal(np.asarray(Image.open(tmp_path / "mask.pgm")) > 0, expected)
        assert 0 < expected.mean() < 1
    else:
        Image.fromarray(picture := random_image(rng, 120, 150)).save(tmp_path / "in.pgm")
        printed = numbers(run(tmp_path, "./example", "in.pgm"), 5)
        expected = stumpc.compile(model, shape="small").detect(picture)
        assert len(printed) and np.array_equal(printed[:, :4], expected.boxes)
        assert np.allclose(printed[:, 4], expected.scores, atol=1e-4)


@pytest.mark.parametrize("shape", ["small", "integer"])
def test_the_example_takes_a_confidence(shape, exported, tmp_path):
    needs("cc")
    run(tmp_path, "cc", *exported.glob(f"named_{shape}*.c"), "-lm", "-o", "example")
    Image.fromarray(image := cell_picture(31, 37)).save(tmp_path / "in.ppm")
    rows = run(tmp_path, "./example", "in.ppm", -1, 0.6).splitlines()
    found = interpret(model_of("named")).detect(image, confidence=0.6)
    assert len(found) and [row.split()[:4] for row in rows] == found.boxes.astype(str).tolist()
    with pytest.raises(AssertionError, match="the confidence must be"):
        run(tmp_path, "./example", "in.ppm", -1, 60)
    with pytest.raises(AssertionError, match="the angle must be"):
        run(tmp_path, "./example", "in.ppm", 0.6)


@pytest.mark.slow
@pytest.mark.parametrize("seed", ["1", "2"])
def test_the_same_bytes_at_any_hash_seed(seed, exported, tmp_path):
    script = """if True:
        import sys, stumpc
        from tests.compiler.exports import KINDS, model_of
        for kind, shape in [*((kind, "auto") for kind in KINDS), ("whole", "integer")]:
            stumpc.export(model_of(kind), sys.argv[1], name=f"{kind}_{shape}", shape=shape)
    """
    run(ROOT, sys.executable, "-c", script, tmp_path, env=os.environ | {"PYTHONHASHSEED": seed})
    again = list(tmp_path.iterdir())
    assert len(again) == 3 * (len(KINDS) + 1)
    assert all(path.read_bytes() == (exported / path.name).read_bytes() for path in again)


@pytest.mark.parametrize("kind", ["haar", "stumps", "segmenter"])
def test_a_models_text_never_changes_the_code(kind, tmp_path):
    needs("cc")
    plain = model_of(kind)
    hostile = replace(
        plain, name=HOSTILE, head=Threshold((HOSTILE, "*/")), notes={HOSTILE: HOSTILE}
    )
    if isinstance(plain.input, Columns):
        names = tuple(HOSTILE + "\\" * index for index in range(plain.input.count))
        hostile = replace(hostile, input=replace(plain.input, names=names))
    code = []
    for model in plain, hostile:
        stumpc.export(model, tmp_path, name="int", shape="small")
        code.append(run(tmp_path, "cc", *STRICT, "-E", "-P", "int.c", "int_example.c").split())
    assert code[0] == code[1]


@pytest.mark.parametrize(
    ("title", "prefix"),
    [(HOSTILE, "model_9_int_error_x_1"), ("*/", "model"), ("Math", "model_Math"), ("for", "for")],
)
def test_a_name_is_made_from_the_models(title, prefix, tmp_path):
    paths = stumpc.export(replace(model_of("constant"), name=title), tmp_path, shape="small")
    assert paths[0] == tmp_path / f"{prefix}.c"


@pytest.mark.parametrize("name", ["", "9a", "a b", "../a", "a\n", "_a", "é", "a" * 65, "string"])
def test_an_unsafe_name_is_refused(name, tmp_path):
    with pytest.raises(stumpc.Error, match="the name"):
        stumpc.export(model_of("constant"), tmp_path, name=name)
    assert not list(tmp_path.iterdir())
