"""Random tables through every pair of formats, written and read by other libraries."""

import csv
import datetime as dt
import json
import re
from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from gabriq._files import read_table

FORMATS = ["csv", "tsv", "jsonl", "parquet", "xlsx"]
PIECES = [*"aZé橡😀 ,;\t\n\"'=+-@\\<&#%0", "\r\n", "_x0041_", "NA", "1.10", "\u2028"]
CODES = ["007", "+491701200000", "1E5", "1.10", "1.1", "12%", "1,234", "2" * 20, "-0"]
N_ROWS = 12


def random_table(seed):
    rng = np.random.default_rng(seed)

    def with_gaps(values):
        return [None if rng.random() < 0.15 else value for value in values]

    def texts():
        drawn = ("".join(rng.choice(PIECES, n)) for n in rng.integers(1, 6, N_ROWS))
        return [text if text.strip() else f"{text}a" for text in drawn]

    scales = 10.0 ** rng.integers(-20, 22, N_ROWS)
    return {
        "n": rng.integers(-(10**9), 10**9, N_ROWS).tolist(),
        "x": with_gaps((rng.normal(size=N_ROWS) * scales).tolist()),
        "count": with_gaps(rng.integers(9, size=N_ROWS).tolist()),
        "code": with_gaps(rng.choice(rng.choice(CODES, 2), N_ROWS).tolist()),
        "note": with_gaps(texts()),
        "kind": texts(),
    }


def save(columns, path):
    rows = list(zip(*columns.values(), strict=True))
    if path.suffix == ".parquet":
        pq.write_table(pa.table(columns), path)
    elif path.suffix == ".jsonl":
        records = (dict(zip(columns, row, strict=True)) for row in rows)
        path.write_text("\n".join(map(json.dumps, records)))
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in [list(columns), *rows]:
            book.active.append(row)
        for cell in (cell for row in book.active for cell in row):
            if isinstance(cell.value, str):  # openpyxl leaves Excel's escapes to us.
                cell.value = cell.value.replace("_x0", "_x005F_x0").replace(
                    "\r", "_x000D_"
                )
                cell.data_type = "s"
            elif isinstance(cell.value, float):  # And it would write 16 digits.
                cell.value, cell.data_type = repr(cell.value), "n"
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            dialect = "excel-tab" if path.suffix == ".tsv" else "excel"
            csv.writer(file, dialect).writerows([list(columns), *rows])


def load(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pydict()
    if path.suffix == ".jsonl":
        records = list(map(json.loads, path.read_text("utf-8").splitlines()))
        return {name: [record[name] for record in records] for name in records[0]}
    if path.suffix == ".xlsx":
        sheet = openpyxl.load_workbook(path).active
        assert all(cell.data_type != "f" for row in sheet for cell in row)
        return {name: list(cells) for name, *cells in zip(*sheet.values, strict=True)}
    with path.open(newline="", encoding="utf-8") as file:
        rows = csv.reader(
            file, "excel-tab" if path.suffix == ".tsv" else "excel", strict=True
        )
        return {
            name: [c or None for c in cells] for name, *cells in zip(*rows, strict=True)
        }


def is_formula(text):
    harmless = r"\s*([-+]+|[-+][0-9.,]+%?)\s*"
    return re.match(r"\s*[-+=@]", text, re.ASCII) and not re.fullmatch(harmless, text)


@pytest.mark.parametrize(("first", "second"), list(product(FORMATS, repeat=2)))
@pytest.mark.slow
def test_every_cell_comes_back(tmp_path, first, second):
    source, out = tmp_path / f"in.{first}", tmp_path / f"out.{second}"
    is_text = second in ("csv", "tsv")
    for seed in range(8):
        save(columns := random_table(seed), source)
        table = read_table(source, label="kind", as_text=["code", "note"])
        table.write(out, pd.DataFrame({"row": range(N_ROWS)}))
        back = load(out)
        assert list(back) == [*columns, "row"]
        for name, cells in columns.items():
            for cell, found in zip(cells, back[name], strict=True):
                if is_text and isinstance(cell, int | float):
                    found = type(cell)(found)
                elif is_text and cell and found == f"'{cell}":
                    assert cell.lstrip()[0] in "-+=@"
                    continue
                elif is_text and cell:
                    assert not is_formula(found)
                elif name == "code" and isinstance(found, float):
                    found = repr(found)
                assert found == cell, (seed, name)


@pytest.mark.parametrize("suffix", FORMATS)
def test_only_the_given_labels_change(tmp_path, suffix):
    source, out = tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    save(
        {"x": [0.1, 1e20, None], "kind": [1, None, 3], "code": ["007", "a", "b"]},
        source,
    )
    table = read_table(source, label="kind")
    table.write(out, labels={1: table.frame["kind"][2], 0: "4"})
    expected = load(source)
    three = expected["kind"][2]
    expected["kind"] = [type(three)(4), three, three]
    assert load(out) == expected


def test_new_labels_keep_the_conventions_and_the_categories(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(
        "\ufeff;x;x;kind\r\n0;1,50;2; a\r\n1;NA;3;b\r\n".encode()
    )
    read_table(path, label="kind").write(out := tmp_path / "b.csv", labels={1: "a"})
    assert out.read_bytes() == path.read_bytes().replace(b";b", b";a")

    kind = pd.Categorical(["S", "L", None], ["S", "M", "L"], ordered=True)
    pd.DataFrame({"kind": kind, "n": 1}).to_parquet(path := tmp_path / "a.parquet")
    out = tmp_path / "b.parquet"
    read_table(path, label="kind").write(out, labels={0: "M", 1: None, 2: "XL"})
    expected = pd.Categorical(["M", None, "XL"], ["S", "M", "L", "XL"], ordered=True)
    assert_frame_equal(pd.read_parquet(out), pd.DataFrame({"kind": expected, "n": 1}))
    with pytest.raises(ValueError, match="stored as int64"):
        read_table(path, label="n").write(out, labels={0: "many"})


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(2),
        pd.RangeIndex(5, 9, 2, name="n"),
        pd.Index([7, 3]),
        pd.MultiIndex.from_tuples([("a", 1), ("b", 1)], names=["site", None]),
        pd.to_datetime(["2024-01-02", "2024-03-04"], utc=True),
    ],
)
@pytest.mark.parametrize("is_arrow_typed", [False, True])
def test_plain_pandas_reads_the_same_parquet_back(tmp_path, index, is_arrow_typed):
    columns = {
        " vector": list(np.eye(2, dtype=np.float32)),
        "image": [b"\xff\xd8", None],
        "size": pd.Categorical(["L", None], ["S", "L"], ordered=True),
        "count": pd.array([2**60 + 1, None], dtype="Int64"),
    }
    frame = saved = pd.DataFrame(columns, index)
    if is_arrow_typed:
        saved = frame.astype({" vector": pd.ArrowDtype(pa.list_(pa.float32()))})
    saved.to_parquet(source := tmp_path / "a.parquet")
    extra = pd.DataFrame({"fold": pd.array([1, None], dtype="Int64")})
    read_table(source).write(out := tmp_path / "b.parquet", extra)
    assert_frame_equal(pd.read_parquet(out), frame.assign(fold=extra["fold"].array))


def test_numbered_parquet_columns_and_row_numbers_come_back(tmp_path):
    pd.DataFrame(np.eye(2), [7, 3]).to_parquet(source := tmp_path / "a.parquet")
    table, extra = read_table(source), pd.DataFrame({"ok": [True, False]})
    table.write(tmp_path / "b.parquet", extra)
    table.write(tmp_path / "b.csv", extra)
    assert list(table.frame) == ["0", "1"]
    assert list(pd.read_parquet(tmp_path / "b.parquet")) == ["0", "1", "ok"]
    assert (tmp_path / "b.csv").read_text().split()[:2] == [
        "index,0,1,ok",
        "7,1.0,0.0,True",
    ]


def test_a_workbook_keeps_the_type_of_each_cell(tmp_path):
    columns = {
        "when": [dt.datetime(2024, 1, 2, 3, 4, 5), dt.datetime(1999, 12, 31), None],
        "time": [dt.time(3, 4, 5), dt.time(23, 59), None],
        "span": [dt.timedelta(hours=30), "n/a", dt.timedelta(seconds=1)],
        "mixed": [1e20, "word", True],
        "big": [1e20, 1, 2],
    }
    save(columns, source := tmp_path / "a.xlsx")
    read_table(source).write(tmp_path / "b.xlsx")
    assert load(tmp_path / "b.xlsx") == columns
    read_table(source).write(tmp_path / "b.parquet")
    assert load(tmp_path / "b.parquet")["big"] == columns["big"]


def test_characters_that_xml_lacks_survive_a_workbook(tmp_path):
    notes = ["a\uffffb", "\x01", "_x005F_x0041_", " a\rb "]
    save({"n": [1, 2, 3, 5], "note": notes}, source := tmp_path / "a.parquet")
    read_table(source).write(out := tmp_path / "b.xlsx")
    assert load(out)["n"] == [1, 2, 3, 5]
    assert read_table(out).original()["note"].tolist() == notes


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1.50 2.25 NA", [1.5, 2.25, None]),
        ("1 2.5 1e-07", [1, 2.5, 1e-7]),
        ("1.000000000000000056e-01", [0.1]),
        ("9007199254740993 1", [2**53 + 1, 1]),
        ("1.10 1.1 1.9", None),
        ("9007199254740993 1.5", None),
        ("0.12345678901234567890123", None),
        ("1e+999 1", None),
        ("1 NA ?", None),
        ("+1 2", None),
    ],
)
def test_text_becomes_numbers_only_where_nothing_is_lost(tmp_path, cells, expected):
    save({"x": cells.split()}, source := tmp_path / "a.csv")
    read_table(source).write(out := tmp_path / "b.parquet")
    assert load(out)["x"] == (expected or cells.split())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_new_labels_change_no_other_byte_of_a_text(tmp_path, encoding):
    text = (
        'Survey\r\n\r\n"x";"note";"kind"\r\ncm;;\r\n1,50;"a\r\nb";"{}"\r\n\r\n'
        '"x";"note";"kind"\r\n2,5; =Bär ;{}\r\n3;"c";{}\r\nTotal;;\r\n'
    )
    (path := tmp_path / "a.csv").write_bytes(text.format("a", "", "b").encode(encoding))
    named = None if encoding.startswith("utf-8") else encoding
    table = read_table(path, label="kind", encoding=named)
    table.write(out := tmp_path / "b.csv", labels={2: "=é", 0: "b", 1: "a;b"})
    assert out.read_bytes() == text.format("b", '"a;b"', "'=é").encode(encoding)


def test_new_labels_leave_plain_quotes_alone(tmp_path):
    (path := tmp_path / "a.tsv").write_text(
        'note\tkind\tn\n"é\ta\t1\n5"\tb\t2\n', "utf-8"
    )
    table = read_table(path, label="kind", quotes=False)
    table.write(out := tmp_path / "b.tsv", labels={0: "oak"})
    assert out.read_bytes() == path.read_bytes().replace(b"\ta\t", b"\toak\t")


@pytest.mark.parametrize("cells", [["1.10", "1.10"], ["2", "2.0"], ["1", "NA"]])
def test_a_column_that_is_no_feature_keeps_its_spelling(tmp_path, cells):
    save({"version": cells, "n": [1, 2]}, source := tmp_path / "a.csv")
    read_table(source, as_text=["version"]).write(out := tmp_path / "b.parquet")
    assert load(out)["version"] == cells
