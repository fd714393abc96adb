"""Write the chapters as plain notebooks: without solutions for students, and with them for the instructor."""

import copy
import re
import shutil
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from tools import book, chapter, sources
from tools.plain import EQUATION_LABEL, Converter
from tools.sources import EXERCISE


def names() -> dict[str, str]:
    """What to call each labelled heading and equation of the book, with equations numbered as there."""
    found = {}
    for page in sources.contents():
        path = sources.source(page)
        found[sources.label(page)] = Path(page).name
        if not path.exists():
            continue
        text = path.read_text("utf-8")
        text = re.sub(r"^# ?", "", text, flags=re.MULTILINE) if path.suffix == ".py" else text
        found |= {label: f"“{title}”" for label, title in re.findall(r"\(([\w-]+)\)=\s*#+ (.+)", text)}
        number = Path(page).name.partition("_")[0].lstrip("0")
        found |= {label: f"{number}.{i}" for i, label in enumerate(EQUATION_LABEL.findall(text), start=1)}
    return found


def handout(executed: NotebookNode, converter: Converter, for_students: bool, number: str = "") -> NotebookNode:
    """One chapter. Students get an empty cell for each solution; the instructor also gets the outputs."""
    cells = copy.deepcopy(executed.cells)
    chapter.fill_numbers(cells)
    kept: list[NotebookNode] = []
    count = 0
    for kind, part in sources.parts(cells):
        if kind == "exercise":
            count += 1
            part[0].source = EXERCISE.sub(rf"### Exercise {number}{count}: \1\n\n", part[0].source)
        kept += [new_code_cell("# Your answer")] if kind == "solution" and for_students else part
    for cell in kept:
        if cell.cell_type == "markdown":
            cell.source = converter.convert(cell.source)
            continue
        if sources.is_folded(cell):
            cell.metadata["jupyter"] = {"source_hidden": True}
        if for_students:
            cell.outputs = []
    if converter.cited:
        kept.append(new_markdown_cell(converter.references()))
    return sources.notebook(kept)


def main() -> None:
    args = book.arguments("python -m tools.course", __doc__)
    folder, book_names, bibliography = args.out / "course", names(), book.bibliography()
    shutil.rmtree(folder, ignore_errors=True)
    chapters = [page for page in book.select(args.only) if page.startswith("notebooks/")]
    for run in book.run_pages(chapters, args.out, args.quick, args.keep).values():
        executed = run.executed()
        number = f"{run.script.stem.partition('_')[0].lstrip('0')}."
        if run.quick:
            executed.cells.insert(1, new_markdown_cell(chapter.QUICK_NOTICE))
        for audience in ("student", "instructor"):
            with sources.naming(run.script):
                notebook = handout(executed, Converter(book_names, bibliography), audience == "student", number)
            sources.write(folder / audience / f"{run.script.stem}.ipynb", nbformat.writes(notebook))
    print(f"Wrote {folder / 'student'} and {folder / 'instructor'}")


if __name__ == "__main__":
    main()
