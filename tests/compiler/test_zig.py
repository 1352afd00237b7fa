"""Zig builds where there is no other compiler, and for other systems."""

import os
import sys

import pytest

import stumpc
from stumpc.compiler.pipeline import export_library
from stumpc.compiler.toolchain import find_compiler
from stumpc.runtime.library import ENTRY
from tests.compiler.exports import STRICT, model_of, run

pytest.importorskip("ziglang")
from tests.random_ensembles import random_ensemble


@pytest.mark.slow
def test_the_demo_runs_with_no_system_compiler(tmp_path):
    bare = {"PATH": str(tmp_path), "CC": "", "STUMPC_CACHE": str(tmp_path / "cache")}
    printed = run(tmp_path, sys.executable, "-m", "stumpc", "demo", env=os.environ | bare)
    assert "found 3 faces" in printed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "file", "machine"),
    [
        ("aarch64-linux-gnu", "d.so", b"\x03\x00\xb7\x00"),
        ("aarch64-macos", "d.dylib", b"\xcf\xfa\xed\xfe\x0c\x00\x00\x01"),
    ],
)
def test_libraries_for_other_systems(target, file, machine, tmp_path):
    model = random_ensemble(0, trees=60, nodes=40)  # so large that its tables are linked in
    path = export_library(model, tmp_path, name="d", shape="small", target=target)
    content = path.read_bytes()
    assert path.name == file and machine in content[:512] and ENTRY.encode() + b"\0" in content


def test_exported_c_builds_for_windows(tmp_path):
    """Not linked, since Zig would first spend a long time building its C library for Windows."""
    stumpc.export(model_of("haar"), tmp_path, name="d")
    run(tmp_path, *find_compiler("x86_64-windows-gnu"), *STRICT, "-c", "d.c", "-o", "d.obj")
    assert (tmp_path / "d.obj").read_bytes().startswith(b"\x64\x86")
