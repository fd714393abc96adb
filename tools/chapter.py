"""Turn an executed notebook into the page that Sphinx reads."""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_output

from riskval.book.notes import MIME
from tools import sources
from tools.sources import EXERCISE, SOLUTION, BookError

QUICK_NOTICE = """```{admonition} Quick build
:class: warning
This page was run with fewer repetitions (`QUICK = True`), so its simulated numbers are rough.
`make book` runs it at full size.
```"""


def notes(cells: list[NotebookNode], kind: str) -> Iterator[dict[str, Any]]:
    """The notes of one kind that `riskval.book` left in these cells' outputs."""
    for cell in cells:
        for output in cell.get("outputs", []):
            if (note := output.get("data", {}).get(MIME)) and note["kind"] == kind:
                yield note


def fill_numbers(cells: list[NotebookNode]) -> None:
    """Replace each {eval}`book.n.NAME` in the prose by what was last glued above it, as JupyterLab does."""
    glued: dict[str, str] = {}

    def text(match: re.Match[str]) -> str:
        if match[1] not in glued:
            raise BookError(f"{match[0]} must be book.n.NAME, with NAME glued in a cell above it.")
        return glued[match[1]]

    for cell in cells:
        glued |= {f"book.n.{note['name']}": note["text"] for note in notes([cell], "number")}
        if cell.cell_type == "markdown":
            cell.source = re.sub(r"\{eval\}`([^`]*)`", text, cell.source)


def page(notebook: NotebookNode, name: str, quick: bool) -> tuple[NotebookNode, dict[str, bytes]]:
    """The notebook with its numbers, figures, tables and exercises in MyST, and its images by name."""
    fill_numbers(notebook.cells)
    images: dict[str, bytes] = {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [shown for output in cell.outputs for shown in _shown(output, images)]
    cells = _with_exercises(notebook.cells, name)
    if quick:
        title = re.compile(r"^# .*$", re.MULTILINE)
        first = next(cell for cell in cells if cell.cell_type == "markdown" and title.search(cell.source))
        first.source = title.sub(lambda match: f"{match[0]}\n\n{QUICK_NOTICE}\n", first.source, count=1)
    return sources.notebook(cells), images


def _shown(output: NotebookNode, images: dict[str, bytes]) -> Iterator[NotebookNode]:
    note = output.get("data", {}).get(MIME)
    if note is None:
        yield output
    elif note["kind"] == "figure":
        png = base64.b64decode(note["png"])
        # The name changes with the picture, so that Sphinx and the browser see a new one.
        file = f"{note['label']}-{hashlib.sha256(png).hexdigest()[:8]}.png"
        images[file] = png
        options = f":name: {note['label']}\n:alt: {_line(note['alt'])}\n:width: {note['width']}px"
        yield _markdown(f"~~~{{figure}} {file}\n{options}\n\n{_line(note['caption'])}\n~~~")
    elif note["kind"] == "table":
        opening = f"~~~{{html-table}} {_line(note['caption'])}\n:name: {note['label']}"
        yield _markdown(f"{opening}\n\n{_line(note['rows'])}\n~~~")


def _line(text: str) -> str:
    return " ".join(text.split())


def _markdown(text: str) -> NotebookNode:
    return new_output("display_data", {"text/markdown": text})


def _with_exercises(cells: list[NotebookNode], name: str) -> list[NotebookNode]:
    result: list[NotebookNode] = []
    count = 0
    for kind, part in sources.parts(cells):
        if kind == "text":
            result += part
            continue
        if heading := EXERCISE.match(part[0].source):
            count += 1
            opening = f"{heading[1]}\n:label: {name}-exercise-{count}"
        else:
            opening = f"{name}-exercise-{count}\n:label: {name}-solution-{count}\n:class: dropdown"
        part[0].source = SOLUTION.sub("", EXERCISE.sub("", part[0].source))
        result.append(new_markdown_cell(f"~~~{{{kind}-start}} {opening}\n~~~"))
        result += [*part, new_markdown_cell(f"~~~{{{kind}-end}}\n~~~")]
    return result
