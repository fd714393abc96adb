"""Each kind of file gives the clean file's table, and an ambiguous one names the cause."""

import base64
import gzip
import zlib

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from riskval import InputError, validate
from riskval.data.files import read_table

CLEAN = pd.DataFrame(
    {
        "risk": [0.1, 0.4, 0.35, 0.7, 0.0, 0.125],
        "cancer": [0, 0, 1, 1, 0, 1],
        "PSA (µg/L)": [1.5, np.nan, 12.25, 1234.5, 0.0, 3.0],
        "site": ["Zürich", "Malmö", "Zürich", "Zürich", "Malmö", "Malmö"],
    }
)
COLUMNS = list(CLEAN)
CSV = CLEAN.to_csv(index=False)
GERMAN = CLEAN.to_csv(index=False, sep=";", decimal=",")
TSV = CLEAN.to_csv(index=False, sep="\t")


@pytest.fixture
def read(tmp_path):
    def read(content, columns=COLUMNS, name="cohort.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, columns, **options)

    return read


def assert_clean(frame, clean=CLEAN):
    found = frame[list(clean)].reset_index(drop=True).astype({"site": object})
    pd.testing.assert_frame_equal(found, clean, check_dtype=False, check_exact=True)


TEXTS = {
    "plain": CSV,
    "tabs": TSV,
    "bars": CSV.replace(",", "|"),
    "semicolons and decimal commas": GERMAN,
    "tabs and decimal commas": TSV.replace(".", ","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands": CSV.replace("1234.5", '"1,234.5"'),
    "German thousands": GERMAN.replace("1234,5", "1.234,5"),
    "French thousands": GERMAN.replace("1234,5", "1\u202f234,5"),
    "percent signs": CLEAN.assign(risk=["10%", "40%", "35.0%", "70 %", "0%", "12.5%"]).to_csv(index=False),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "Windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": TSV.replace("\n", "\r\n").encode("utf-16"),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "no last line end": CSV.strip(),
    "R's write.csv": CLEAN.set_axis(list("123456")).to_csv(na_rep="NA", quoting=2).replace('"NA"', "NA"),
    "R's write.table": CLEAN.set_axis(list("123456")).to_csv(sep="\t", index_label=False, quoting=2),
    "SAS": CLEAN.rename(columns={"risk": "RISK", "cancer": "CANCER"}).to_csv(index=False, na_rep="."),
    "Excel's error": CLEAN.to_csv(index=False, na_rep="#N/A"),
    "empty rows": CSV.replace("\n", "\n\n,,,\n  \n,\n"),
    "title": 'Risk, cancer and more, by "site", 2024, final\nRisk\n\n' + CSV,
    "padded title": "sep=;\nExport, 2024;;;\n;;;\n" + GERMAN,
    "spaces": CSV.replace(",", " , ").replace("\n", " \n").replace("Malmö", "Malmö\u00a0"),
    "spaces before quotes": CLEAN.to_csv(index=False, quoting=1).replace(",", ", "),
    "full-width brackets": CSV.replace("(", "（").replace(")", "）"),
    "capitals": CSV.replace("risk", "Risk").replace("Zürich", "ZÜRICH").replace("ZÜRICH", "Zürich", 2),
    "separators at the ends": CSV.replace("\n", ",\n"),
    "separators at the rows' ends": CSV.replace("\n", ",\n").replace("site,", "site"),
    "a separator at the header's end": CSV.replace("site", "site,"),
    "a note of two lines": CLEAN.assign(note=["seen,\ntwice", *"abcde"]).to_csv(index=False),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_text_files(read, kind):
    assert_clean(read(TEXTS[kind]))


def test_gzip(read):
    assert_clean(read(gzip.compress(TSV.encode()), name="cohort.TSV.GZ"))


@pytest.mark.parametrize("text", [CSV, GERMAN, TEXTS["R's write.csv"], TEXTS["padded title"], "An export\n" + TSV])
def test_without_named_columns(read, text):
    assert_clean(read(text, columns=()))


def test_a_named_encoding(read):
    assert list(read("risk,site\n0.1,Łódź\n".encode("cp1250"), encoding="cp1250").site) == ["Łódź"]
    for encoding in "utf-8", "utf-8-sig":
        assert_clean(read(CLEAN.to_csv(index=False, quoting=1).encode("utf-8-sig"), encoding=encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_deep_in_a_long_file(read, encoding):
    text = "risk,site\n" + "0.1,Bern\n" * 20_000 + "0.2,Genève\n" + "0.1,Bern\n" * 777
    assert set(read(text.encode(encoding)).site) == {"Bern", "Genève"}


def test_utf_8_that_would_pass_for_windows_text(read):
    assert list(read("site,1,y,Risk \n−3,0,0,0\n1,1e999,12%,\x1a\n\n", ()).site) == [-3, 1]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


ROWS = [COLUMNS, *CLEAN.astype(object).where(CLEAN.notna(), "NA").to_numpy().tolist()]


def test_a_workbook_with_a_title_a_margin_and_a_dictionary(tmp_path):
    data = [[], ["Export"], *([None, *row] for row in ROWS[:3]), [], *([None, *row] for row in ROWS[3:])]
    path = workbook(tmp_path / "a.xlsx", dictionary=[[name, "its meaning"] for name in COLUMNS], data=data)
    frame = read_table(path, COLUMNS)
    assert_clean(frame)
    assert list(frame) == COLUMNS and list(frame.index) == [4, 5, 7, 8, 9, 10]


def test_several_matching_sheets(tmp_path):
    path = workbook(tmp_path / "a.xlsx", old=[row[1:] for row in ROWS], new=ROWS)
    with pytest.raises(InputError, match=r"sheets 'old', 'new'.*sheet="):
        read_table(path, COLUMNS)
    with pytest.raises(InputError, match=r"no sheet 'newer'.*'old', 'new'"):
        read_table(path, COLUMNS, sheet="newer")
    assert_clean(read_table(path, COLUMNS, sheet="New"))


def test_only_a_workbooks_text_can_mark_thousands(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["risk", "psa"], ["0,1", 1.234], ["0,2", 2.345]])
    assert read_table(path).to_dict("list") == {"risk": [0.1, 0.2], "psa": [1.234, 2.345]}
    path = workbook(tmp_path / "b.xlsx", data=[["risk", "days"], ["0,1", "1.234"], ["0,2", 950]])
    assert list(read_table(path).days) == [1234, 950]


def test_parquet(tmp_path):
    site = pd.Categorical(["Zürich", "Malmö ", "Zürich", "ZÜRICH", "Malmö", "Malmö"])
    CLEAN.assign(site=site, stage=pd.Categorical(list("121212"))).set_index("cancer").to_parquet(tmp_path / "a.parquet")
    frame = read_table(tmp_path / "a.parquet", COLUMNS)
    assert_clean(frame)
    assert frame.stage.dtype == "category" and list(frame.index) == [1, 2, 3, 4, 5, 6]


def test_stata_with_value_labels_and_single_precision(tmp_path):
    clean = CLEAN.rename(columns={"PSA (µg/L)": "psa"})
    saved = clean.astype({"risk": "float32", "site": "category"})
    saved.to_stata(tmp_path / "a.dta", write_index=False, version=118)
    assert_clean(read_table(tmp_path / "a.dta", list(clean)), clean)


SAS = CLEAN.rename(columns={"PSA (µg/L)": "psa"})

# That table, with its names in capitals, as ReadStat 1.1.8 writes a .sas7bdat file; compressed by zlib.
SAS7BDAT = """
eNrt2r9LAmEYB/DHEtFqUHBwCJJocIg4MaIg0MOMLI3wnKKhCCKhIoKgrR9TQ1NN9VcEQRAUSA6N0RIFQVtDk1MJ/bhefd/T3hcvW8vv55CH9/vc8yIH
B54cUc3l8/bsid93fbHvJs9VeC/Q5fVFiLrJQWH6kV9aGboRHE2mEiN6VjcS2aAdaqA8z8/LP0R2HvVaVZR38hK1KPFQnxbWwmmN1X5WB1K5lfUNAgAA
AAAAAAAAAAAAAAAAaEYedhDddfBVqFXu5kUeUKZ2RT5oBQ5eUiIfVvJiO68zSn4s8piy/6pNrtnkxbb6OQAAAAD8b59vZkWzzr/zcXNMyd3s42Q/ut3K
2qusA9JafuNWbG2GqkknO6csSC7+9ED88aFX5DUfYrbnW6a+J5xJGhNxfTKeyBBNGToZyWzihaHKd5G9Mr+5HtbmLpu+s9EG3vqxqcCdB3+Sg98ZR4dl
Z1G5WYpOF87XcvOLon8v929Km+m5peXCKdFCxa3oF3ndCsWsed5/kvvjB9W+HWt/8W+EPE/umNwHAAAAAAAAaE5funOq2w==
"""


def test_sas(read):
    assert_clean(read(zlib.decompress(base64.b64decode(SAS7BDAT)), list(SAS), name="a.sas7bdat"), SAS)


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport_keeps_zero_as_zero(tmp_path, version):
    pyreadstat.write_xport(SAS.rename(columns=str.upper), str(tmp_path / "a.xpt"), file_format_version=version)
    assert_clean(read_table(tmp_path / "a.xpt", list(SAS)), SAS)


def test_messages_point_at_the_files_own_rows(read):
    frame = read("Title\n\nrisk;cancer\n0,1;0\n\n;\n \nNA;NA\n0,3;1\n0,4;1\n")
    assert list(frame.index) == [4, 8, 9, 10]
    with pytest.raises(InputError, match=r"missing in 1 row \(row 8\)"):
        validate(frame, risk="risk", outcome="cancer")
    frame = read("risk;cancer\n0,1;0\nunknown;0\n0,3;1\n0,4;1\n")
    with pytest.raises(InputError, match=r"'unknown'\) in 1 row \(row 3\)"):
        validate(frame, risk="risk", outcome="cancer")


def test_a_misspelt_column_still_finds_the_header(read):
    with pytest.raises(InputError, match=r"no column 'rsk'.*nearest names are 'risk'"):
        validate(read("Title\n" + GERMAN, ["rsk"]), risk="rsk", outcome="cancer")


def test_names_that_differ_only_in_capitals(read):
    assert read("N,n\n1,2\n", ["n"]).to_dict("list") == {"N": [1], "n": [2]}
    with pytest.raises(InputError, match="'age' could be any of 'Age', 'AGE'"):
        read("Age,AGE\n1,2\n", ["age"])


def test_long_identifiers_stay_distinct(read):
    assert list(read("id,risk\n90071992547409931,0.1\n90071992547409932,0.2\n").id.diff().dropna()) != [0]


def test_labels_are_spelt_alike_across_files_and_a_note_says_so(read, caplog):
    validation = read("sex\nMale\nFemale\n", "sex")
    assert list(read("sex\nMALE\n female\nother\n", "sex", like=validation).sex) == ["Male", "Female", "other"]
    assert "'MALE' as 'Male'" in caplog.text
    assert list(read("sex\nMALE\nmale\n", "sex", like=validation, exact_labels=True).sex) == ["MALE", "male"]


@pytest.mark.parametrize("labels", [["AA", "Aa", "aa"], ["AaBb", "AABB", "aabb"], ["A/A", "A/a", "a/a"]])
def test_genotypes_stay_apart(read, labels):
    like = pd.DataFrame({"gene": labels[:1]})
    assert list(read("\n".join(["gene", *labels]), "gene", like=like).gene) == labels


def test_a_mark_that_could_be_decimals_or_thousands(read, caplog):
    text = "days\tcancer\n950\t0\n1,234\t1\n"
    with pytest.raises(InputError, match=r"'days' has '1,234' in row 3.*decimals or thousands.*decimal="):
        read(text, ["days", "cancer"])
    assert list(read(text, "days", decimal=",").days) == [950, 1.234]
    assert list(read(text, "days", decimal=".").days) == [950, 1234]
    assert list(read(text, "cancer").cancer) == [0, 1]
    assert list(read("days;risk\n1,234;0,5\n", "days").days) == [1.234]
    assert list(read("days,cancer\n1.234,1\n", "days").days) == [1.234]
    assert not caplog.text
    assert list(read("days;risk\n1.234;0,5\n", "days").days) == [1234]
    assert "read as thousands" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "risk,cancer\n0.1,0\n\n0.2,1,7\n", "Row 4 has 3 cells, but the table has 2 columns"),
        ("a.csv", "risk,cancer\n0,1,0\n0,2,1\n", "Row 2 has 3 cells.*quotation marks"),
        ("a.csv", "risk,cancer\n0.1,0,\n0,2,1\n", "Row 3 has 3 cells"),
        ("a.csv", "risk,cancer\n0.1\n0.2,1\n", "Row 2 has 1 cell"),
        ("a.csv", "Title\nrisk,cancer\n0.1,0\nSource: registry\n", "Row 4 has 1 cell.*a note"),
        ("a.csv", 'risk,note\n0.1,"tall\n0.2,b\n0.3,c\n', "quotation mark in row 2"),
        ("a.csv", 'risk,note\n0.1,"tall\n0.2,b\n', "quotation mark in row 2"),
        ("a.csv", "risk;cancer\n0.1;0\n0,2;1\n", r"points \('0.1' in row 2\) and commas \('0,2' in row 3\)"),
        ("a.csv", "", "empty"),
        ("a.csv", "risk,cancer\n", "no rows"),
        ("a.bin", b"X\n\0\0\0\3\0\4\x81\x8d", "not text"),
        *((f"a.{kind}", CSV, f"a.{kind}") for kind in ["csv.gz", "xlsx", "xls", "parquet", "dta", "sas7bdat", "xpt"]),
    ],
)
def test_refusals(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name=name)


def test_wrong_paths_and_options(read, tmp_path):
    for path in tmp_path, tmp_path / "absent.csv", tmp_path / "absent.xlsx", tmp_path / "absent.parquet":
        with pytest.raises(InputError, match=path.name):
            read_table(path)
    for options in {"sheet": "data"}, {"decimal": "comma"}, {"encoding": "nonsense"}:
        with pytest.raises(InputError, match=next(iter(options.values()))):
            read(CSV, **options)


def test_numbers_come_back_to_the_last_bit(read):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=2000) * 10.0 ** rng.integers(-30, 30, 2000), "y": rng.random(2000)})
    for options in {}, {"sep": ";", "decimal": ","}:
        np.testing.assert_array_equal(read(frame.to_csv(index=False, **options), "x"), frame)
