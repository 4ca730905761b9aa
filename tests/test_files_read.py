import sys
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gabriq._files import read_table

CLEAN = "size,count,kind\n1.5,2,Käfer\n-0.25,3,Bär\n4.0,5,Käfer\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = {
    "size": [1.5, -0.25, 4.0],
    "count": [2, 3, 5],
    "kind": ["Käfer", "Bär", "Käfer"],
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode(encoding))
        return read_table(path, **options)

    return read


def save_sheet(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["Cover"])
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param(EUROPEAN, id="decimal commas"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
        pytest.param(CLEAN.replace(",", "|"), id="bars"),
        pytest.param(CLEAN.replace(",", "   "), id="aligned"),
        pytest.param(CLEAN.replace(",", " , "), id="stray spaces"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(CLEAN.replace("\n", "\r"), id="CR"),
        pytest.param(CLEAN.replace("\n", ",\n"), id="trailing separators"),
        pytest.param(CLEAN.replace("\n", ",\n", 1), id="padded header"),
        pytest.param(CLEAN.replace("\n", "\n\n,,\n  \n"), id="blank rows"),
        pytest.param("Survey, 2024\n\n" + CLEAN, id="title"),
        pytest.param("Survey;;\nYear;2024;\n;;\n" + EUROPEAN, id="padded titles"),
        pytest.param("sep=;\n" + EUROPEAN, id="separator hint"),
        pytest.param(CLEAN.replace("\n", "\ncm,-,\n", 1), id="units"),
        pytest.param(CLEAN.replace("\n", "\n-,-,-\n", 1), id="dashes as units"),
        pytest.param(CLEAN + "Total,10,\n", id="totals"),
        pytest.param(EUROPEAN + "\nSource: a survey\n", id="footnote"),
    ],
)
def test_layout_does_not_change_the_table(read, text):
    frame = read(text, label="kind").frame
    assert frame.to_dict("list") == EXPECTED
    assert isinstance(frame.index, pd.RangeIndex)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encoding_does_not_change_the_table(read, encoding):
    assert read(CLEAN, encoding).frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("symbol", ["€", "é", "±", "°C"])
def test_a_lone_symbol_is_not_garbled(read, encoding, symbol):
    table = read(f"x,y\n0.5,{symbol}\n1.5,a\n", encoding)
    assert table.frame["y"].tolist() == [symbol, "a"]


def test_a_first_row_full_of_gaps_is_no_title(read):
    assert read("7,,,a\n1,2,3,b\n4,5,6,b\n").frame["column_1"].tolist() == [7, 1, 4]


@pytest.mark.parametrize(
    ("text", "n_rows"),
    [
        pytest.param("x,z,kind\nNA,-,a\n1,2,b\n3,4,a\n", 3, id="gaps are no units"),
        pytest.param("kind,x,z\na,1,2\nb,3,4\nc,3,4\naverage,5,6\n", 4, id="label"),
        pytest.param("kind,x\na,1\nb,2\nc,3\nred oak,\n", 4, id="narrow"),
        pytest.param(CLEAN + '1,2,"two\nmore lines"\n', 4, id="inside a cell"),
    ],
)
def test_data_is_not_taken_for_units_totals_or_footnotes(read, text, n_rows):
    assert len(read(text).frame) == n_rows


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("x\n1,5\n2\n-3,25\n", None, [[1.5], [2], [-3.25]]),
        ("x\n1,5\n2,5\n", None, [[1.5], [2.5]]),
        ("1,5\n2,5\n", ",", [[1.5], [2.5]]),
        ("1,5\n2,5\n", None, [[1, 5], [2, 5]]),
    ],
)
def test_one_column_may_have_decimal_commas(read, text, decimal, expected):
    assert_array_equal(read(text, decimal=decimal).frame, expected)


@pytest.mark.parametrize("separator", " \t,")
@pytest.mark.parametrize("names", ["123", "uvw"])
def test_row_names_may_lack_a_header_cell(read, separator, names):
    frame = pd.DataFrame(EXPECTED, index=list(names))
    table = read(frame.to_csv(sep=separator, index_label=False), label="kind")
    assert table.frame.drop(columns="Unnamed: 0").to_dict("list") == EXPECTED


def test_labels_stay_text_and_only_an_empty_one_is_missing(read):
    table = read("x,Kind\n1,NA\n2,None\n3, yes \n4,01\n5,1.0\n6,\n", label=" kind")
    assert table.label == "Kind"
    assert table.frame["Kind"][:5].tolist() == ["NA", "None", "yes", "01", "1.0"]
    assert pd.isna(table.frame["Kind"][5])


def test_missing_value_markers_keep_a_column_numeric(read):
    frame = read("x,y\n1,2\nNA,?\nn/a ,3\n4,-\n").frame
    assert_array_equal(frame, [[1, 2], [np.nan, np.nan], [np.nan, 3], [4, np.nan]])


def test_a_marker_first_seen_late_is_missing_too(read):
    frame = read("x,y\n" + "1.5,2\n" * 300 + "?,null\n").frame
    assert_array_equal(frame.tail(2), [[1.5, 2], [np.nan, np.nan]])


def test_repeated_and_empty_names_are_made_unique(read):
    frame = read(",x,x,x_2\n0,1,2,3\n1,4,5,6\n").frame
    assert list(frame) == ["Unnamed: 0", "x", "x_3", "x_2"]


@pytest.mark.parametrize(
    ("text", "first_row"),
    [
        ("0.5,1\n2,3\n", [0.5, 1]),
        ("0,1\n2,3\n", [0, 1]),
        ("0,5;1,5\n2,5;3,5\n", [0.5, 1.5]),
        ("5e-1 1\n2 3\n", [0.5, 1]),
        ("0.5,cat\n2,dog\n", [0.5, "cat"]),
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(read, text, first_row):
    table = read(text)
    assert list(table.frame) == ["column_1", "column_2"]
    assert table.frame.iloc[0].tolist() == first_row
    assert "no header" in table.notes[0]


@pytest.mark.parametrize(
    ("header", "label"), [("0,1,2", None), ("400,410,kind", "kind"), ("id,1,2", None)]
)
def test_numbers_can_be_column_names(read, header, label):
    frame = read(f"{header}\n0.5,1.5,1\n2.5,3.5,0\n", label=label).frame
    assert list(frame) == header.split(",")


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("x;y\n1.234;1\n2.345;2\n", ".", [1.234, 2.345]),
        ("x;y\n1.234;1\n2.345;2\n", ",", [1234, 2345]),
        ("x;y\n1.234;1,5\n2.345;2\n", None, [1234, 2345]),
        ("x,y\n1.234,1\n2.345,2\n", None, [1.234, 2.345]),
        ('x,y\n"1,234.5",1\n"2,345",2\n', None, [1234.5, 2345]),
        ("x;y\n1 234,5 €;1\n\N{MINUS SIGN}2 €;2\n", None, [1234.5, -2]),
    ],
)
def test_the_decimal_mark_comes_from_evidence_or_the_option(
    read, text, decimal, expected
):
    assert read(text, decimal=decimal).frame["x"].tolist() == expected


def test_codes_that_are_often_numbers_stay_text(read):
    doors = ["2", "3", "4", "5+"] * 5
    text = "x,doors\n" + "".join(f"1,{count}\n" for count in doors)
    assert read(text).frame["doors"].tolist() == doors


@pytest.mark.parametrize(
    ("text", "label", "message"),
    [
        (CLEAN, "knid", "no column 'knid'; did you mean 'kind'"),
        (CLEAN, "target", "choose one of 'size', 'count', 'kind'"),
        ("x,y,y\n1,a,b\n", "y", "several columns are called 'y'"),
        (CLEAN + "\n1.o,2,a\n", None, "line 6, column 'size': '1.o' is not a number"),
        ("x,y\n" + "1,2\n" * 300 + "3,oops\n", None, "line 302, column 'y': 'oops'"),
        ('x,y\n1,"a\nb"\n2,c\nbad,d\n', None, "line 5, column 'x': 'bad'"),
        ("x;y\n1,5;1\n2,5;1\n3.5;1\n", None, "line 4, column 'x': '3.5'"),
        ("x;y\n7;1\n1.234;2\n", None, "line 3, column 'x': '1.234' .*--decimal"),
        ('x,y\n"1,234",1\n', None, "line 2, column 'x': '1,234' .*--decimal"),
        (CLEAN + "1,2,a,b\n", None, "line 5 has 4 field"),
        (CLEAN + "1,2\n1,2,a,b\n", None, "line 5 has 2 field"),
        ("x,y\n1,2,3\n4,5,6\n", None, "line 2 has 3 field"),
        (CLEAN + '1,2,"a\n1,2,b\n', None, "line 5 .* quote"),
        ("x,y\n" + "1,2\n" * 9 + "9,18\n", None, "last row is the total"),
        pytest.param("1," * 100_001, None, "the limit is 100,000", id="too wide"),
        ("", None, "no rows"),
        ("x,y\n", None, "no rows"),
        ("\0\1\2\3\0", None, "not readable text"),
    ],
)
def test_a_fault_is_named_with_its_place(read, text, label, message):
    with pytest.raises(ValueError, match=f"data.csv: .*{message}"):
        read(text, label=label)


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
        start = f'<table:table-cell office:value-type="{kind}">'
        return f"{start}<text:p>{value}</text:p></table:table-cell>"

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>"
        for row in [EXPECTED, *zip(*EXPECTED.values(), strict=True)]
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml", f'<table:table table:name="S">{rows}</table:table>'
        )
    assert read_table(tmp_path / "a.ods").frame.to_dict("list") == EXPECTED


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


def test_parquet_columns_become_numbers_or_text(tmp_path):
    columns = {
        "vector": list(np.array([[1, 2], [3, 4]], dtype=np.float32)),
        "price": [Decimal("1.50"), None],
        "count": pd.array([None, 3], dtype="Int64"),
        "kind": pd.array([1, None], dtype="Int64"),
    }
    index = pd.Index(["007", "008"], name="id")
    pd.DataFrame(columns, index=index).to_parquet(tmp_path / "a.parquet")
    frame = read_table(tmp_path / "a.parquet", label="KIND").frame
    assert list(frame) == ["id", "vector_1", "vector_2", "price", "count", "kind"]
    assert frame["vector_1"].dtype == np.float32
    assert_array_equal(frame.iloc[:, 1:5], [[1, 2, 1.5, np.nan], [3, 4, np.nan, 3]])
    assert (frame["id"][0], frame["kind"][0]) == ("007", "1")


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
    with pytest.raises(ValueError, match=f"{name}: cannot"):
        read_table(tmp_path / name)


def test_a_missing_package_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    (tmp_path / "a.xlsx").touch()
    with pytest.raises(ValueError, match=r'pip install "\.\[excel\]"'):
        read_table(tmp_path / "a.xlsx")
