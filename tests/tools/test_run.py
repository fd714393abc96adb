import pytest

from tools import pairs
from tools.run import Run, shared_inputs
from tools.sources import BookError

SCRIPT = """# %% [markdown]
# # Title

# %% tags=["parameters"]
QUICK = False

# %%
print("quick" if QUICK else "full")
"""


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "01_chapter.py"
    path.write_text(SCRIPT)
    return path


def test_a_run_is_kept_until_its_code_or_inputs_change(script, tmp_path):
    def run(text=SCRIPT, quick=True):
        script.write_text(text)
        return Run.of(script, tmp_path, quick)

    assert run().is_stale("inputs")
    run().execute("inputs")

    reworded = run(SCRIPT.replace("Title", "New title\n\n# %% [markdown]\n# A new cell"))
    assert not reworded.is_stale("inputs")
    cells = reworded.executed().cells
    assert (cells[0].source, len(cells), cells[-1].outputs[0].text) == ("# New title", 4, "quick\n")

    assert run().is_stale("other inputs")
    assert not run().is_stale("other inputs", code_only=True)
    assert run(quick=False).is_stale("inputs")
    assert run(SCRIPT.replace("full", "slow")).is_stale("inputs", code_only=True)


def test_a_failed_run_gives_the_error_and_stays_stale(script, tmp_path):
    script.write_text("# %%\n1 / 0\n")
    run = Run.of(script, tmp_path, quick=True)
    with pytest.raises(BookError, match="ZeroDivisionError"):
        run.execute("inputs")
    assert run.is_stale("inputs")
    assert not run.quick


@pytest.mark.parametrize(
    ("name", "matters"),
    [
        ("riskval/metrics/auc.py", True),
        ("data_synthetic/men.csv.gz", True),
        ("uv.lock", True),
        ("riskval/__pycache__/auc.pyc", False),
        ("README.md", False),
    ],
)
def test_what_notebooks_depend_on(tmp_path, name, matters):
    before = shared_inputs(tmp_path)
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("new")
    assert (shared_inputs(tmp_path) != before) == matters


def test_pairing_check(script, tmp_path):
    assert len(pairs.faults(tmp_path)) == 1
    pairs.refresh(script)
    assert pairs.faults(tmp_path) == []

    notebook = script.with_suffix(".ipynb")
    notebook.write_text(notebook.read_text().replace('"execution_count": null', '"execution_count": 1'))
    assert len(pairs.faults(tmp_path)) == 1

    pairs.refresh(script)
    script.write_text(SCRIPT.replace("Title", "Another"))
    assert len(pairs.faults(tmp_path)) == 1

    script.unlink()
    assert pairs.faults(tmp_path) == ["01_chapter.ipynb has no 01_chapter.py."]
