"""The examples on the reference page run: those in the docstrings, and those in the command's help."""

import doctest
import importlib
import re
import shlex
from contextlib import chdir
from pathlib import Path

import pytest

import riskval
from riskval.cli import main, options

PACKAGE = Path(riskval.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]
COMMANDS = [line for name in options.EXAMPLES for line in options.examples(name, "\n").values()]


@pytest.mark.parametrize("module", MODULES)
def test_docstrings(module, tmp_path):
    with chdir(tmp_path):
        found = doctest.testmod(importlib.import_module(module), optionflags=doctest.NORMALIZE_WHITESPACE)
    assert found.attempted and not found.failed


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The two files, written by the page's own recipe."""
    page = (PACKAGE.parent / "book" / "reference.py").read_text("utf-8")
    recipe = re.search(r"```python\n(.*?)# ```", page, re.DOTALL)[1]
    with chdir(folder := tmp_path_factory.mktemp("examples")):
        exec(re.sub(r"(?m)^# ?", "", recipe), {})
    return folder


@pytest.mark.parametrize("line", COMMANDS)
def test_commands(line, folder, capsys):
    with chdir(folder):
        assert main(shlex.split(line.replace("\\\n", " "))[1:]) == 0
    assert re.search(r"AUC|auc|PCF", capsys.readouterr().out)
    assert "--report" not in line or (folder / "report.html").stat().st_size
