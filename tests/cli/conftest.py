from collections import namedtuple

import pytest

from stumpc.cli.main import main

Run = namedtuple("Run", "status out err")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `stumpc` in an empty folder. After a `stumpc.Error`, the status is its message."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return Run(stop.value.code, *capsys.readouterr())

    return run
