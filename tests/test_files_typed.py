import datetime as dt
import re
import sys
import uuid
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from gabriq._files import read_table

EXPECTED = {
    "size": [1.5, -0.25, 4.0],
    "count": [2, 3, 5],
    "kind": ["Käfer", "Bär", "Käfer"],
}


def save_sheet(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["Cover"])
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append(row)
    book.save(path)
    return path


def test_excel_is_read_like_text(tmp_path):
    rows = [
        ["Survey"],
        [],
        [None, "size ", "count", "Kind"],
        [None, 1.234, 2, "NA"],
        [],
        [None, "2,5", "n/a", 1],
        [None, "Total", 2],
    ]
    table = read_table(save_sheet(tmp_path / "a.xlsx", rows), label="kind")
    assert_array_equal(table.frame[["size", "count"]], [[1.234, 2], [2.5, np.nan]])
    assert table.frame["Kind"].tolist() == ["NA", "1"]
    assert "'Data'" in table.notes[0]


def test_the_old_excel_format_is_read():
    table = read_table(Path(__file__).with_name("survey.xls"), label="kind")
    assert table.frame.to_dict("list") == EXPECTED


def test_an_opendocument_sheet_is_read(tmp_path):
    def cell(value):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value}'
        if str(value).startswith("PT"):
            kind = f'time" office:time-value="{value}'
        start = f'<table:table-cell office:value-type="{kind}">'
        return f"{start}<text:p>{value}</text:p></table:table-cell>"

    columns = EXPECTED | {"span": ["PT30H00M00S", "PT01H30M00S", "PT00H00M01S"]}
    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>"
        for row in [columns, *zip(*columns.values(), strict=True)]
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml", f'<table:table table:name="S">{rows}</table:table>'
        )
    frame = read_table(tmp_path / "a.ods").frame
    assert frame.pop("span").dt.total_seconds().tolist() == [108_000, 5400, 1]
    assert frame.to_dict("list") == EXPECTED


def test_the_empty_columns_of_a_sheet_are_dropped(tmp_path):
    rows = [{1: "x", 16_000: "y"}, {1: 1, 16_000: 2}, {1: 3, 16_000: 4}]
    frame = read_table(save_sheet(tmp_path / "a.xlsx", rows)).frame
    assert frame.to_dict("list") == {"x": [1, 3], "y": [2, 4]}


def test_a_stray_cell_far_away_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="column XFD and row 1048576"):
        read_table(tmp_path / "a.xlsx")


def test_an_archive_that_expands_hugely_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("X.npy", b"")
        archive.getinfo("X.npy").file_size = 10**9
    with pytest.raises(ValueError, match="unpacks to 1,000 MB"):
        read_table(tmp_path / "a.npz")


@pytest.mark.parametrize("shape", [(10**9, 10**6), (0, 10**12)])
def test_an_array_that_only_claims_to_be_huge_is_refused(tmp_path, shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(ValueError, match=r"memory|2-D array"):
        read_table(tmp_path / "a.npy")


@pytest.mark.parametrize("code", [0xDC80, 0x110000, 0x7FFFFFFF])
def test_an_array_of_text_that_is_no_unicode_is_refused(tmp_path, code):
    y = np.array([97, 98, 99, code], np.uint32).view("U2")
    np.savez(tmp_path / "a.npz", X=np.eye(2), y=y)
    with pytest.raises(ValueError, match="cannot be read as NumPy"):
        read_table(tmp_path / "a.npz")


def test_a_bad_excel_cell_is_named_by_its_row(tmp_path):
    rows = [["x", "y"], [1, 2], [], [3, "oops"], [5, 6]]
    with pytest.raises(ValueError, match="sheet 'Data', row 4, column 'y': 'oops'"):
        read_table(save_sheet(tmp_path / "a.xlsx", rows))


def test_numpy_arrays_keep_their_precision(tmp_path):
    X = np.arange(6, dtype=np.float32).reshape(3, 2)
    np.save(tmp_path / "a.npy", X)
    np.savez(tmp_path / "a.npz", X=X, y=["a", "b", "a"], classes=["a", "b"])
    assert_array_equal(read_table(tmp_path / "a.npy").frame.to_numpy(), X, strict=True)
    table = read_table(tmp_path / "a.npz", label="Y")
    assert table.frame.pop("y").tolist() == ["a", "b", "a"]
    assert_array_equal(table.frame.to_numpy(), X, strict=True)
    assert "'classes'" in table.notes[0]


@pytest.mark.parametrize(
    ("array", "message"), [(np.array([[{}]]), "never loaded"), (np.ones(3), "2-D")]
)
def test_unsuitable_arrays_are_refused(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "a.npy")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.npz", "a.json"])
def test_a_wrong_suffix_is_a_plain_error(tmp_path, name):
    (tmp_path / name).write_text("x,y\n1,2\n")
    with pytest.raises(ValueError, match=f"{name}: .*cannot"):
        read_table(tmp_path / name)


def test_a_missing_package_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    (tmp_path / "a.xlsx").touch()
    with pytest.raises(ValueError, match=r'pip install "\.\[excel\]"'):
        read_table(tmp_path / "a.xlsx")


def save_sheets(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def rows_of(n, *names):
    return [names, *([row * 1.5, row % 2] for row in range(n))]


def edit_sheet(path, change):
    with zipfile.ZipFile(path) as book:
        members = {name: book.read(name) for name in book.namelist()}
    with zipfile.ZipFile(path, "w") as book:
        for name, data in members.items():
            book.writestr(name, change(data.decode()) if "sheet1" in name else data)


def test_the_visible_sheet_that_has_the_label_is_read(tmp_path):
    path = save_sheets(
        tmp_path / "a.xlsx",
        hidden=["old"],
        notes=[["kind"], *[[]] * 38, {10: "checked"}],
        logger=rows_of(50, "a", "b"),
        graded=rows_of(6, "x", "kind"),
        old=rows_of(90, "x", "kind"),
    )
    assert len(read_table(path, label="kind").frame) == 6
    assert len(read_table(path).frame) == 50
    assert len(read_table(path, label="kind", sheet="OLD").frame) == 90
    with pytest.raises(ValueError, match=r"no sheet 'new'.*'graded', 'old'"):
        read_table(path, sheet="new")
    with pytest.raises(ValueError, match=r"no column 'size'.*--sheet .*'graded'"):
        read_table(path, label="size")


def test_two_sheets_with_the_label_are_a_question(tmp_path):
    rows = rows_of(6, "x", "kind")
    path = save_sheets(tmp_path / "a.xlsx", train=rows * 1, test=rows[:4])
    with pytest.raises(ValueError, match=r"sheets 'train', 'test' each .*--sheet"):
        read_table(path, label="kind")


def test_the_header_of_a_sheet_can_be_named(tmp_path):
    path = save_sheet(tmp_path / "a.xlsx", [[], ["a", "b"], *rows_of(4, "x", "kind")])
    assert read_table(path, header=3).frame["x"].tolist() == [0, 1.5, 3, 4.5]


def test_a_sheet_keeps_the_types_of_its_cells(tmp_path):
    day, span = dt.datetime(2024, 1, 2), dt.timedelta(hours=30)
    rows = [
        ["day", "span", "ok", "share", "ratio", "kind"],
        [day, span, True, 0.5, "#DIV/0!", 1],
        [day + span, "n/a", False, "12%", 2.5, None],
    ]
    table = read_table(save_sheet(tmp_path / "a.xlsx", rows), label="kind")
    assert [dtype.kind for dtype in table.frame.dtypes] == list("Mmbffi")
    assert table.frame["day"].tolist() == [day, day + span]
    assert (table.frame["span"][0], table.frame["share"][1]) == (span, 0.12)
    assert table.original()["ratio"].tolist() == ["#DIV/0!", 2.5]


def test_a_formula_needs_its_stored_value(tmp_path):
    path = save_sheets(tmp_path / "a.xlsx", data=[["x", "y"], [1, "=A2*2"], [3, 4]])
    with pytest.raises(ValueError, match="cell B2: the formula has no stored value"):
        read_table(path)
    edit_sheet(path, lambda xml: re.sub("</f><v ?(/>|></v>)", "</f><v>2</v>", xml))
    assert read_table(path).frame["y"].tolist() == [2, 4]


@pytest.mark.parametrize(
    "cells",
    [
        '<row><c t="n" r="XFD1048576"><v>1</v></c></row>',
        "<x:row xmlns:x='a'><x:c r = 'xfd1048576'><x:v>1</x:v></x:c></x:row>",
        '<row r="1048576">' + "<c/>" * 5000 + "<c><v>1</v></c></row>",
    ],
    ids=["reordered", "prefixed", "implied"],
)
def test_a_stray_cell_is_found_however_it_is_spelt(tmp_path, cells):
    path = save_sheets(tmp_path / "a.xlsx", data=rows_of(3, "x", "y"))
    edit_sheet(path, lambda xml: xml.replace("</sheetData>", cells + "</sheetData>"))
    with pytest.raises(ValueError, match="row 1048576, with over"):
        read_table(path)


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame(
        {
            "day": pd.to_datetime(["2024-01-02", None]),
            "span": pd.to_timedelta(["90s", "2h"]),
            "month": pd.period_range("2024-01", periods=2, freq="M"),
            "size": pd.Categorical(["S", None], ["S", "M", "L"], ordered=True),
            "shop": pd.Categorical([30, 10]),
            "ok": pd.array([True, None], dtype="boolean"),
            "code": ["007", "008"],
            "image": [b"\xff", None],
            "kind": pd.array([2**60 + 1, None], dtype="Int64"),
        }
    )
    vector = np.array([1, 2], np.float32)
    more = frame.assign(vector=[vector, None], price=[Decimal("1.10"), None])
    more.set_axis(pd.Index(["a", "b"], name="id")).to_parquet(tmp_path / "a.parquet")
    read = read_table(tmp_path / "a.parquet", label="KIND").frame
    pd.testing.assert_frame_equal(read[frame.columns], frame)
    assert_array_equal(read["vector"][0], vector, strict=True)
    assert (read["vector"][1], read["price"][0], read["id"][1]) == (None, 1.1, "b")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
def test_no_arrow_type_stops_the_read_or_the_write(tmp_path, suffix):
    key = uuid.UUID(int=7)
    columns = {
        "view": pa.array(["a", None], pa.string_view()),
        "uuid": pa.array([key.bytes, None], pa.uuid()),
        "raw": pa.array([b"\xff\xd8", None], pa.binary_view()),
        "fixed": pa.array([b"\xff", None], pa.binary(1)),
        "half": pa.array(np.float16([1.5, 2])),
        "nothing": pa.nulls(2),
        "struct": [{"a": [1.5], "b": b"\0"}, None],
        "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())),
        "pair": pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)),
        "words": [["a", None], []],
        "ancient": pa.array([-(10**6), None], pa.date32()),
        "instant": pa.array([1, None], pa.time64("ns")),
        "long": [Decimal(10**30), None],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet")
    assert table.frame.loc[0, ["view", "uuid"]].tolist() == ["a", str(key)]
    table.write(out := tmp_path / f"b.{suffix}", pd.DataFrame({"row": [0, 1]}))
    if suffix == "parquet":
        before = pq.read_table(tmp_path / "a.parquet")
        assert pq.read_table(out).drop_columns("row").equals(before)
    else:
        first = read_table(out, only=()).frame.iloc[0]
        assert (first["uuid"], first["raw"]) == (str(key), "base64:/9g=")


def test_the_only_matrix_of_an_npz_may_have_any_name(tmp_path):
    X, path = np.eye(3), tmp_path / "a.npz"
    np.savez(path, embeddings=X, labels=[[4], [5], [4]])
    frame = read_table(path, label="labels").frame
    assert_array_equal(frame, np.c_[X, [4, 5, 4]])
    np.savez(path, train=X, test=2 * X)
    with pytest.raises(ValueError, match=r"train \(3, 3\), test .*--sheet"):
        read_table(path)
    assert_array_equal(read_table(path, sheet="test").frame, 2 * X)


@pytest.mark.parametrize(
    "text",
    [
        None,
        "red oak\nelm\nNA\n",
        "Kind\r\nred oak\r\nelm\r\nNA",
        "n,kind\n1,red oak\n2,elm\n3,NA",
    ],
)
def test_labels_may_come_from_a_second_file(tmp_path, text):
    np.save(path := tmp_path / "X.npy", np.eye(3))
    labels = tmp_path / ("y.txt" if text else "y.npy")
    labels.write_text(text, newline="") if text else np.save(
        labels, ["red oak", "elm", "NA"]
    )
    table = read_table(path, label="kind", label_file=labels)
    table.write(tmp_path / "out.csv")
    assert table.frame["kind"].tolist() == ["red oak", "elm", "NA"]
    assert (tmp_path / "out.csv").read_text().endswith("\n0.0,0.0,1.0,NA\n")
    with pytest.raises(ValueError, match="is the input file"):
        table.write(labels)
    np.save(path, np.eye(4))
    with pytest.raises(ValueError, match=f"{labels.name}: there are 3 labels for 4"):
        read_table(path, label="kind", label_file=labels)
