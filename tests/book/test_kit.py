import base64

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from riskval import book
from riskval.book import ledger, notes, tables


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr(notes, "display", lambda bundle, raw: bundles.append(bundle))
    return bundles


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [(-1234.5, 2, "−1,234.50"), (np.int64(29699), 2, "29,699"), (0.256, ".0%", "26%"), (-0.001, 2, "0.00")],
)
def test_number(value, digits, text):
    assert book.number(value, digits) == text


def test_glue_serves_jupyterlab_and_the_build(shown):
    book.glue("oe", 0.883046)
    assert book.n.oe == "0.88"
    assert shown == [{notes.MIME: {"kind": "number", "name": "oe", "text": "0.88"}}]


def test_glue_refuses_nan():
    with pytest.raises(ValueError, match="not a number"):
        book.glue("oe", float("nan"))


def test_table_is_rounded_renamed_and_escaped():
    frame = pd.DataFrame({"who": ["<b>A</b>", "B"], "oe": [0.8834, np.nan], "unused": [7777, 7777]})
    html = tables.to_html(frame, {"who": "Who & why", "oe": "O/E"}, {"oe": 3})
    for cell in [">Who &amp; why<", ">&lt;b&gt;A&lt;/b&gt;<", ">0.883<", ">–<"]:
        assert cell in html
    assert "777" not in html


def test_table_groups_rows_and_columns():
    index = pd.MultiIndex.from_product([["S1", "S2"], ["V1", "V2"]], names=["Selection", "Verification"])
    columns = pd.MultiIndex.from_product([["O/E"], ["raw", "weighted"]])
    html = tables.to_html(pd.DataFrame(1.0, index, columns))
    assert 'colspan="2">O/E<' in html
    assert (html.count(">S1<"), html.count(">V1<")) == (1, 2)


def test_figure_carries_its_alt_text(shown):
    with plt.rc_context():
        book.style()
        book.figure("fig-a", "See [this](#ledger-figure-1).", alt='A "line"', fig=Figure().add_subplot().figure)
    assert 'alt="A &quot;line&quot;"' in shown[0]["text/html"]
    assert shown[1]["text/markdown"] == "See this."
    assert base64.b64decode(shown[0][notes.MIME]["png"]).startswith(b"\x89PNG")


def test_ledger_reads_and_records_known_rows_only(shown, tmp_path, monkeypatch):
    header = "id,source,quantity,published,tolerance,status,chapter,note"
    (tmp_path / "published.csv").write_text(f"{header}\noe,Table 1,O/E,0.716,0.001,exact,01_risk_models,\n")
    monkeypatch.setattr(ledger, "FOLDER", tmp_path)
    assert book.published("oe") == 0.716
    book.record("oe", np.float64(0.7158))
    assert shown[0][notes.MIME]["values"] == {"oe": "0.7158"}
    with pytest.raises(KeyError, match="no row auc"):
        book.record({"oe": 1, "auc": 1})
