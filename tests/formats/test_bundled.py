from pathlib import Path

import stumpc


def test_the_program_built_from_the_example_does_not_hide_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("face").write_bytes(b"\x7fELF\x02\x01" + bytes(100))
    assert "FairFace" in stumpc.read("face").notes["credit"]
