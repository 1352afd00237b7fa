"""A full disk and a read-only folder, also for root."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

resource = pytest.importorskip("resource")
_NOBODY = 65534


@contextmanager
def full_disk(room=0):
    """No file can grow past `room` bytes, in this process or its children."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def open_folder():
    """A scratch folder that, unlike pytest's, any user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@contextmanager
def read_only(folder):
    """Root ignores permissions, so it acts as an ordinary user meanwhile."""
    folders, user = [folder, *filter(Path.is_dir, folder.rglob("*"))], os.geteuid()
    for each in folders:
        each.chmod(0o555)
    os.seteuid(user or _NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        for each in folders:
            each.chmod(0o755)
