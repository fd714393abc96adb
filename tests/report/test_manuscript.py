"""What an author takes from the report is true, complete, and fit to paste."""

import base64
import html
import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import riskval
from riskval.cli import main
from riskval.data.overlap import find_gaps
from riskval.data.wording import in_words
from riskval.summaries.participants import Participants
from riskval.views.report import figures, methods, page, tripod
from tests.cohorts import arguments, pair

VALIDATION, TRAINING = pair((600, 300), loss=0.05, death=0.05)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(figures, "_picture", lambda result, kind, *_, **__: figures.Picture("", kind, False))


def validated(cohort=VALIDATION, **options):
    return riskval.validate(cohort, **{"risk": "risk", "outcome": "disease", "ci": None} | options)


def words(text):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", text)).split())


def downloads(text, ending):
    return [base64.b64decode(x) for x in re.findall(rf'download="[^"]+\.{ending}" href="[^"]+base64,([^"]+)', text)]


def gaps(validation, training):
    values = {"x": np.append(validation, training).astype(float)}
    return find_gaps(values, len(validation), np.ones(len(training)))


@pytest.mark.parametrize(("low", "high"), [(2012, 2020), (136, 144), (20120101, 20120109)])
def test_a_limit_that_many_share_is_exact(low, high):
    found = gaps(np.repeat(np.arange(low, high + 1), 20), np.repeat(np.arange(low - 3, high + 4), 10))
    assert found.shareable == f"x below {low} (30 people); x above {high} (30 people)"


@pytest.mark.parametrize(("centre", "spread"), [(2012, 3), (140, 4), (0, 1e-4), (-50, 20), (3e7, 1e6)])
def test_one_persons_limit_is_bracketed(centre, spread):
    random = np.random.default_rng(0)
    validation = centre + spread * random.uniform(-1, 1, 200)
    found = gaps(validation, centre + spread * random.uniform(-2, 2, 200))
    brackets = re.findall(r"between (\S+) and (\S+)", found.shareable)
    for (low, high), limit in zip(brackets, [validation.min(), validation.max()], strict=True):
        assert float(low) < limit < float(high)
        assert spread / 20 < float(high) - float(low) < spread / 4


def test_a_rare_whole_number_is_bracketed_on_the_page(no_figures):
    validation = VALIDATION.assign(age=np.append(36, 40 + np.arange(599) % 20))
    result = validated(validation, training=TRAINING.assign(age=30 + np.arange(300) % 30), selection="age")
    assert "age below 36 (60 people)" in result.notes[0]
    assert "age below a limit that lies between 35 and 40 (60 people)" in page(result, result.verdict())


def test_every_figure_and_table_can_be_saved():
    names = ["=1+1", "-2", "@x"]
    result = validated(VALIDATION.rename(columns={"g": "=g"}).assign(**dict.fromkeys(names, 1.0)), by="=g")
    text = page(result, result.verdict(), baseline=names)
    assert len(downloads(text, "svg")) == len(downloads(text, "png")) == text.count("<figure") > 3
    assert all(imread(io.BytesIO(x)).shape[1] > 1100 for x in downloads(text, "png"))
    tables = [pd.read_csv(io.BytesIO(x), index_col=0, dtype=str) for x in downloads(text, "csv")]
    assert len(tables) == text.count("<table")
    assert {"'=1+1", "'-2", "'@x", "'=g=0"} < {name for table in tables for name in table.index}
    estimates = next(table for table in tables if table.index.name == "Measure")
    assert estimates.loc["AUC", "As observed"] == f"{result.get('auc').estimate:.3f}"


def test_there_is_no_png_with_boxes_for_letters():
    result = validated(risk={"年龄": "risk", "other": "coarse"})
    text = page(result, result.verdict())
    assert len(downloads(text, "png")) == 4
    assert text.count("no PNG") == len(downloads(text, "svg")) - 4 > 0


@pytest.mark.parametrize(("count", "parts"), [(30, 1), (40, 2)])
def test_every_subgroup_is_drawn(count, parts):
    result = validated(VALIDATION.assign(site=VALIDATION["id"] % count), by="site")
    pictures = figures.draw(result)["subgroups"]
    drawn = "".join(base64.b64decode(x.source.partition(",")[2]).decode() for x in pictures)
    assert len(pictures) == parts
    assert re.findall(r">(site=\d+)</text>", drawn) == result.groups[1:]


def test_a_named_selection_model_has_a_balance_plot(no_figures):
    result = validated(training=TRAINING, selection={"simple": "x"})
    assert "balance" in [picture.caption for picture in figures.draw(result)["diagnostics"]]


def test_subgroups_have_counts(no_figures):
    result = validated(by="g", risk=["risk", "coarse"])
    text = words(page(result, result.verdict()))
    for g, part in VALIDATION.groupby("g"):
        people, cases = len(part), part["disease"].sum()
        assert f"g={g} {people} {cases} {people - cases}" in text
        assert text.count(f"Subgroup: g={g} (people: {people}, cases: {cases})") == 2


def test_follow_up_by_hand(no_figures):
    # The reverse curve falls at 2, 4, 7 and 9, to 6/7, 24/35, 16/35 and 0. The event at 8 is after the horizon.
    cohort = pd.DataFrame(
        {"time": [1, 2, 3, 4, 6, 7, 8, 9], "y": [1, 0, 2, 0, 1, 0, 1, 0], "risk": np.arange(1, 9) / 10}
    )
    result = validated(cohort, outcome="y", follow_up=riskval.FollowUp("time", 5, competing=[2]), metrics="oe")
    people = Participants(result)
    assert people.follow_up().loc["validation"].tolist() == [4, 7, 9]
    assert people.at_risk().loc["validation"].to_dict() == {0: 8, 1: 8, 2: 7, 3: 6, 4: 5, 5: 4}
    expected = {"people": 8, "cases": 1, "non_cases": 5, "competing": 1, "censored": 2}
    assert people.counts().loc["validation"].to_dict() == expected
    assert "Median follow-up (quartiles) 7 (4 to 9) At risk at time 0 8" in words(page(result, result.verdict()))


def test_the_median_follow_up_is_that_of_lifelines():
    from lifelines import KaplanMeierFitter

    cohort = pair(loss=0.2)[0]
    result = validated(cohort, outcome="status", follow_up=riskval.FollowUp("days", 2))
    expected = KaplanMeierFitter().fit(cohort["days"], cohort["status"] == 0).median_survival_time_
    assert Participants(result).follow_up().loc["validation", "median"] == expected


def test_the_unverified_are_not_counted_as_non_cases():
    counts = Participants(validated(**arguments("inverse weights"))).counts().loc["validation"]
    cancer = VALIDATION["cancer"]
    assert counts[["cases", "non_cases", "unknown"]].tolist() == [
        cancer.sum(),
        (cancer == 0).sum(),
        cancer.isna().sum(),
    ]


def test_missing_values_and_further_variables(no_figures):
    row = VALIDATION["id"]
    cohort = VALIDATION.assign(risk=VALIDATION["risk"].mask(row < 6), z=VALIDATION["z"].mask(row >= 540), own=row % 3)
    result = validated(cohort, training=TRAINING, selection="x", missing="drop")
    further = ["z", "C(own)", "x"]
    table = Participants(result, further).baseline.set_index("variable")
    assert list(table.index) == ["z", "own = 0", "own = 1", "own = 2", "x", "Predicted risk"]
    z, weights = cohort["z"][6:540], result.weights["selection"].loc[6:539]
    expected = [TRAINING["z"].mean(), z.mean(), np.average(z, weights=weights)]
    assert table.loc["z", ["training", "validation", "weighted"]].tolist() == pytest.approx(expected)
    text = words(page(result, result.verdict(), baseline=further))
    for line in "risk 0 (0.0%) 6 (1.0%)", "z 0 (0.0%) 60 (10.0%)", "own – 0 (0.0%)", "Rows given 300 600 Left out 0 6":
        assert line in text


def test_a_fitted_models_predictors_are_among_the_missing_values():
    model = riskval.fit_logistic(TRAINING, "x + z", outcome="disease")
    cohort = VALIDATION.assign(z=VALIDATION["z"].mask(VALIDATION["id"] < 4))
    missing = Participants(validated(cohort, risk=model, missing="drop")).missing()
    assert missing["validation"].to_dict() == {"disease": 0, "x": 0, "z": 4}


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent", "no column"), ("x + z", "one by one"), ("name", "almost every person"), ("empty", "is empty")],
)
def test_bad_baseline_variables(name, message):
    cohort = VALIDATION[:60].assign(name=lambda x: "patient " + x["id"].astype(str), empty=np.nan)
    with pytest.raises(riskval.InputError, match=message):
        _ = Participants(validated(cohort), name).baseline


def test_the_methods_name_the_outcome_and_have_no_code():
    validation, training = (x.rename(columns={"x": "age at entry"}) for x in (VALIDATION, TRAINING))
    model = "`age at entry` + C(g)"
    result = validated(
        validation,
        outcome="status",
        event=1,
        training=training,
        selection=riskval.Flexible(model),
        verification=riskval.Verification("seen", "disease", model, model),
        follow_up=riskval.FollowUp("days", 5, [2], riskval.IPCW(model)),
    )
    text = " ".join(methods.paragraphs(result, result.verdict(), "prostate cancer"))
    assert "The predicted outcome was prostate cancer." in text
    assert "the variable “status”, in which “1” marked a case" in text
    assert (
        text.count("on age at entry and g (as categories)") == 5
    )  # selection, censoring, disease, and verification twice
    assert not re.search(r"`|C\(| \+ ", text)


def test_terms_in_words():
    assert in_words("a * b") == "a, b and the interaction of a and b"
    assert in_words("rcs(a, 4) + I(b > 1)") == "a restricted cubic spline in a with 4 knots and b > 1"


def test_every_tripod_item_is_served_or_left():
    result = validated(training=TRAINING, by="g", ci="auto")
    served, left = tripod.checklist(result, result.verdict(), result.diagnostics.baseline, names_files=True)
    items = [*served.index, *left, *tripod.DEVELOPMENT_ONLY]
    assert len(items) == len(set(items)) == 52
    assert {int(item.rstrip("abcdefg")) for item in items} == set(range(1, 28))
    assert {"5a", "8a", "16", "20a", "20c", "23a", "23b"} < set(served.index)
    assert {"1", "10", "17"} < set(left)


def test_the_command_names_its_files_and_takes_words(tmp_path, no_figures):
    paths = [str(tmp_path / name) for name in ("clinic.csv", "trial.csv", "report.html")]
    for cohort, path in zip([VALIDATION, TRAINING], paths, strict=False):
        cohort.rename(columns={"z": "PSA (ng/mL)"}).to_csv(path, index=False)
    line = ["validate", paths[0], "--training", paths[1], "--risk", "risk", "--outcome", "disease"]
    options = ["--title", "Our study", "--outcome-name", "relapse", "--baseline", "PSA (ng/mL)", "C(g)"]
    assert main([*line, *options, "--report", paths[2]]) == 0
    text = (tmp_path / "report.html").read_text("utf-8")
    for part in "<h1>Our study", "file: clinic.csv", "file: trial.csv", "was relapse", "PSA (ng/mL)", "g = 1":
        assert part in text
    assert tmp_path.name not in text
    with pytest.raises(SystemExit):
        main([*line, *options])
