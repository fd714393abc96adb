"""Refresh each chapter's output-free .ipynb from its .py, or check that the two agree."""

import argparse
import sys
from pathlib import Path

import nbformat

from tools import sources


def paired(script: Path) -> str:
    """The text of the notebook that belongs beside a script."""
    notebook = sources.read(script)
    for kind, cells in sources.parts(notebook.cells):
        for cell in cells:
            if cell.cell_type == "code" and (kind == "solution" or sources.is_folded(cell)):
                cell.metadata["jupyter"] = {"source_hidden": True}
    return nbformat.writes(notebook) + "\n"


def refresh(script: Path) -> None:
    """Write the notebook beside a script."""
    sources.write(script.with_suffix(".ipynb"), paired(script))


def faults(folder: Path) -> list[str]:
    """The notebooks in a folder that are missing, have no script, differ from it or hold outputs."""
    found = []
    for stem in sorted({path.stem for path in folder.iterdir() if path.suffix in {".py", ".ipynb"}}):
        script, notebook = folder / f"{stem}.py", folder / f"{stem}.ipynb"
        if not script.exists():
            found.append(f"{notebook.name} has no {script.name}.")
        elif not notebook.exists() or notebook.read_text("utf-8") != paired(script):
            found.append(f"{notebook.name} is not the output-free copy of {script.name}: run `make pairs`.")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.pairs", description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail on a difference")
    folder = sources.ROOT / "notebooks"
    if parser.parse_args().check:
        sys.exit("\n".join(faults(folder)) or 0)
    for script in folder.glob("*.py"):
        refresh(script)


if __name__ == "__main__":
    main()
