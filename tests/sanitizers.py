"""Run a whole Python process, and the libraries that it builds, under ASan and UBSan."""

import os
import subprocess

_FLAGS = "-O0 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
SANITIZING_CC = f"""sh -c 'LD_PRELOAD= exec gcc "$@" {_FLAGS}' gcc"""


def sanitizing_environment():
    asked = ("libasan.so", "libstdc++.so")  # ASan must find C++ exceptions as it starts
    found = (subprocess.check_output(["gcc", f"-print-file-name={name}"]) for name in asked)
    return os.environ | {
        "CC": SANITIZING_CC,
        "LD_PRELOAD": " ".join(os.fsdecode(path).strip() for path in found),
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0:max_allocation_size_mb=4096",
    }
