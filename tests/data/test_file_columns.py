"""Columns that are left unread still say what they have to say about the named ones."""

import numpy as np
import pandas as pd
import pytest

from riskval import InputError, read_table
from riskval.cli import main
from tests.cohorts import pair


@pytest.fixture
def read(tmp_path):
    def read(text, columns="risk", others=False):
        (tmp_path / "a.csv").write_text(text, "utf-8")
        return read_table(tmp_path / "a.csv", columns, others=others)

    return read


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_which_columns_are_read(tmp_path, kind):
    frame, path = pd.DataFrame({"id": [7], "Risk": [0.5], "age": [60], "y": [1]}), tmp_path / f"a.{kind}"
    frame.to_csv(path, index=False) if kind == "csv" else frame.to_excel(path, index=False)
    assert read_table(path, ["y", "risk"], others=False).to_dict("list") == {"risk": [0.5], "y": [1]}
    assert list(read_table(path, "y", others=lambda name: name == "id")) == ["id", "y"]
    for columns in ["y", "rsk"], []:
        assert list(read_table(path, columns, others=False)) == list(frame)


def test_a_person_without_a_risk_is_not_a_blank_row(read):
    frame = read("id,risk\n1,0.1\n,\n3,\n\n5,0.5\n")
    assert list(frame.index) == [2, 4, 6]
    np.testing.assert_array_equal(frame.risk, [0.1, np.nan, 0.5])


def test_an_unread_column_shows_the_decimal_mark(read):
    assert list(read("days;psa\n1.234;0,5\n", "days").days) == [1234]
    assert list(read("days;psa\n1.234;0.5\n", "days").days) == [1.234]


@pytest.mark.parametrize(
    ("last", "people"), [("Total,0.75,3", 2), ("Total,,3", 2), ("Total,0.75,9", 3), ("c,0.75,3", 3), ("Total,,", 3)]
)
def test_unread_columns_tell_totals_from_a_person(read, last, people):
    assert len(read(f"id,risk,visits\na,0.25,1\nb,0.5,2\n{last}\n")) == people


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('risk,note\n0.1,"tall\n0.2,b\n0.3,c\n', "quotation mark in row 2"),
        ("risk,note\n0.1,a\n0.2,b,c\n", "Row 3 has 3 cells"),
        ("risk,note\n0.1,a,\n0.2,b,c\n", "Row 3 has 3 cells"),
    ],
)
def test_a_fault_in_an_unread_column_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "nan(1)", "0x1F", "1e", "1d3", "--1"])
def test_what_only_a_program_would_take_for_a_number(read, cell):
    assert read("risk\n" + "0.5\n" * 200 + f"{cell}\n").risk.iloc[-1] == cell


@pytest.mark.parametrize(("cell", "value"), [("NA", np.nan), (" 0.25 ", 0.25), ("25%", 0.25), ("−1", -1), ("+4", 4)])
def test_one_odd_cell_deep_among_plain_numbers(read, cell, value):
    numbers = np.random.default_rng(0).random(3000).tolist()
    frame = read("\n".join(["risk", *map(repr, numbers), cell]))
    np.testing.assert_array_equal(frame.risk, [*numbers, value])


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(frame, *words):
        frame.to_csv("a.csv", index=False)
        status = main(["validate", "a.csv", "--outcome", "disease", "--format", "csv", *words])
        return capsys.readouterr()[bool(status)]

    return command


def test_a_command_finds_stacked_copies_by_columns_that_it_does_not_name(command):
    people = pair((200, 200))[0][["id", "risk", "disease"]]
    copies = pd.concat([people.assign(risk=people.risk / at, version=at) for at in (1, 2, 3)])
    assert "numbered by column 'version'" in command(copies, "--risk", "risk")
    assert "numbered by column '.imp'" in command(people.assign(**{".imp": people.id % 2}), "--risk", "risk")


def test_a_command_reads_a_column_that_is_named_like_a_term(command):
    people = pair((200, 200))[0].assign(psa=lambda x: np.exp(x.z))
    fit = "--training", "a.csv", "--apparent", "--fit-logistic"
    assert command(people.rename(columns={"x": "log(psa)"}), *fit, "log(psa)") == command(people, *fit, "x")
