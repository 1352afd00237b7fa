"""Every example in the README and the docs runs as it is written.

A page's blocks run in order in one empty folder, and its Python blocks share their names. The
input files that a block names come from `stand_ins`. Each line of shell stands alone, and a C
block is a whole program.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from stumpc.cli.main import main
from stumpc.trainers.settings import Settings
from tests.docs import stand_ins

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]

# The only things that do not run: blocks of data or output, and these lines of shell.
DATA_LANGUAGES = ("json", "text")
NOT_RUN = {
    "installs software": r"^(pip|apt|git|make) ",
    "needs other machines": r"^dask |--scheduler ",
    "needs the public data sets, and minutes": r"\bpython -m benchmarks\b",
}
LITTLE_TRAINING = {"max_learners": 32, "augment_to": 600, "negatives": 400, "stages": 1}


class Session:
    def __init__(self, page):
        self.page, self.names = page, {}

    def run(self, markdown):
        runners = {"python": self.python, "sh": self.shell, "": self.shell, "c": self.c}
        for block in MarkdownIt().parse(markdown):
            if block.type in ("fence", "code_block") and block.info not in DATA_LANGUAGES:
                print(f"{self.page}:{block.map[0] + 1}")  # pytest shows it after a failure
                runners[block.info](block.content)

    def python(self, code):
        stand_ins.provide(code)
        exec(compile(code, f"<an example in {self.page}>", "exec"), self.names)

    def shell(self, code):
        for line in code.replace("\\\n", " ").splitlines():
            if not re.search("|".join(NOT_RUN.values()), line):
                stand_ins.provide(line)
                assert run_line(line) == 0, line

    def c(self, code):
        """Each header in quotes is one that the page has exported."""
        Path("main.c").write_text(code)
        build = ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "main.c", "-o", "main"]
        for name in re.findall(r'#include "(\w+)\.h"', code):
            (source,) = Path().rglob(f"{name}.c")
            build += [source, f"-I{source.parent}"]
        subprocess.run([*build, "-lm"], check=True)
        subprocess.run(["./main"], check=True)


def run_line(line):
    """A plain `stumpc` command runs in this process, to save its imports; the rest go to Bash."""
    words = shlex.split(line, comments=True)
    if words[:1] == ["stumpc"] and not re.search(r"[|&;<>*$]", " ".join(words)):
        with pytest.raises(SystemExit) as stop:
            main(words[1:])
        return stop.value.code
    script = f'python() {{ "$PYTHON" "$@"; }}; stumpc() {{ python -m stumpc "$@"; }}; {line}'
    where = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    return subprocess.call(["bash", "-eo", "pipefail", "-c", script], env=where)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def little_training(monkeypatch):
    """The real trainer runs, with settings that make it quick on channels."""
    usual = Settings.of

    def of(**options):
        return usual(**options | (LITTLE_TRAINING if options.get("features") == "channels" else {}))

    monkeypatch.setattr(Settings, "of", of)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page):
    Session(page).run((ROOT / page).read_text("utf-8"))


@pytest.mark.parametrize(
    ("markdown", "failure"),
    [
        ("```python\nprint(image)\n```", NameError),
        ("    stumpc --verison\n    echo on", AssertionError),
        ("```sh\nfalse | cat && echo on\n```", AssertionError),
        ("```c\nint main(void) { return 1; }\n```", subprocess.CalledProcessError),
        ("```pyhton\n```", KeyError),
    ],
)
def test_a_broken_example_is_noticed(markdown, failure):
    with pytest.raises(failure):
        Session("broken.md").run(markdown)
