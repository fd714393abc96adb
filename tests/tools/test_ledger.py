from dataclasses import replace

import pytest

from riskval.book.ledger import Row
from tools import ledger

ROW = Row("oe", "Table 4.9", "O/E", "0.80", "0.02", "exact", "01_risk_models", "")
KEY = (ROW.chapter, ROW.id)


@pytest.mark.parametrize(
    ("tolerance", "ours", "fails"),
    [
        ("0.02", 0.82, False),
        ("0.02", 0.821, True),
        ("0.02", 0.779, True),
        ("5%", 0.84, False),
        ("5%", 0.845, True),
        ("0.02", float("nan"), True),
    ],
)
def test_only_the_full_build_checks_tolerances(tolerance, ours, fails):
    rows = [replace(ROW, tolerance=tolerance)]
    assert bool(list(ledger.faults(rows, {KEY: ours}, check_tolerances=True))) == fails
    assert not list(ledger.faults(rows, {KEY: ours}, check_tolerances=False))


@pytest.mark.parametrize(
    ("rows", "records", "message"),
    [
        ([ROW], {}, "never recorded"),
        ([ROW], {KEY: None}, "never recorded"),
        ([ROW], {("06_censoring", "oe"): 0.8}, "never recorded"),
        ([replace(ROW, published="")], {}, "never recorded"),
        ([ROW, ROW], {KEY: 0.8}, "more than once"),
        ([replace(ROW, tolerance="")], {KEY: 0.8}, "needs a tolerance"),
        ([replace(ROW, published="1,200")], {KEY: 0.8}, "plain number"),
        ([replace(ROW, status="close")], {KEY: 0.8}, "status must be"),
        ([replace(ROW, status="not reproducible")], {}, "say why"),
    ],
)
def test_faulty_rows(rows, records, message):
    assert message in next(ledger.faults(rows, records, check_tolerances=False))


def test_page_orders_links_and_folds():
    long = [replace(ROW, id=str(i), source="Table 4.10") for i in range(20)]
    short, folded = ledger.page([*long, ROW], {KEY: 0.8123}).split("(ledger-table-4-10)=")
    for text in ["(ledger-table-4-9)=", "(#ch-risk-models)", ">0.80<", ">0.812<"]:
        assert text in short
    assert "{dropdown}" in folded
    assert "{dropdown}" not in short
