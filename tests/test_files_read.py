import numpy as np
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
        return read_table(path, encoding=encoding, **options)

    return read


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
        ("x;y\n1.234;1.5\n2.345;2\n", None, [1.234, 2.345]),
        ("x;y\n1,234;1\n2,345;2\n", None, [1.234, 2.345]),
        ("x\ty\n1.234\t1\n2.345\t2\n", None, [1.234, 2.345]),
        ('x,y\n"1,234",1\n987,2\n', None, [1234, 987]),
        ('x,y\n49.115,"1,2"\n48.200,"2,3"\n', None, [49.115, 48.2]),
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
        ("x;y\n1.234;1,5\n", None, "line 2, column 'x': '1.234' .*--decimal"),
        ("x;y\n1,234;1.5\n", None, "line 2, column 'x': '1,234' .*--decimal"),
        ("x\ty\n49.115\t1,2\n", None, "line 2, column 'x': '49.115' .*--decimal"),
        ("x\ty\n1,234\t1\n", None, "line 2, column 'x': '1,234' .*--decimal"),
        ('x,y\n987,"1,5"\n1.234,2\n', None, "line 3, column 'x': '1.234' .*--decimal"),
        ('x,y\n"1,234","1,5"\n', None, "line 2, column 'x': '1,234' .*--decimal"),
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


@pytest.mark.parametrize(
    ("above", "note"),
    [
        ("# Plot 4, north slope, spring\n", "line 1,"),
        ("# a\n#b,c,d\n\n", "lines 1 to 3,"),
        ("% a,b,c\n# 1,2,3\n", "lines 1 to 2,"),
        (",1,2\n", "line 1,"),
        ("0,1,2\n", "line 1,"),
        ('"Big" survey\n', "line 1,"),
    ],
)
@pytest.mark.parametrize("label", [None, "kind"])
def test_comments_and_numbering_above_the_header_are_reported(read, above, note, label):
    table = read(above + CLEAN, label=label)
    assert table.frame.to_dict("list") == EXPECTED
    assert table.notes[0].startswith(f"Skipped {note}")


@pytest.mark.parametrize("separator", ", ")
def test_a_header_may_start_with_a_hash(read, tmp_path, separator):
    np.savetxt(
        path := tmp_path / "a", np.eye(2), "%g", separator, header=f"x{separator}y"
    )
    assert read_table(path).frame.to_dict("list") == {"x": [1, 0], "y": [0, 1]}
    assert list(read("#,name\n1,a\n2,b\n").frame) == ["#", "name"]


def test_the_label_shows_which_of_two_rows_is_the_header(read):
    assert read("X1,X2,Y\n" + CLEAN, label="kind").frame.to_dict("list") == EXPECTED
    assert list(read("1,2\na,kind\nlo,x\nhi,y\n", label="kind").frame) == ["a", "kind"]


def test_a_class_may_stand_in_an_unnamed_first_column(read):
    frame = read("x,y\noak,1,2\nelm,3,4\noak,5,6\n", label="Unnamed: 0").frame
    assert frame.to_numpy().tolist() == [["oak", 1, 2], ["elm", 3, 4], ["oak", 5, 6]]


def test_a_first_row_of_words_that_recur_is_data(read):
    rows = "low,red,yes\nhigh,red,no\nlow,blue,yes\n"
    assert len(read(rows).frame) == len(read("a,b,c\n" + rows).frame) == 3


def test_options_settle_the_layout(read):
    assert len(read("a,b\nc,d\n", header=0).frame) == 2
    assert read("a,b\n7,8\n1,2\n", header=2).frame.to_dict("list") == {
        "7": [1],
        "8": [2],
    }
    assert list(read("a b:c\nd e:f\n", separator=":").frame) == ["a b", "c"]
    assert list(read("a b\nd e\n", separator="space").frame) == ["a", "b"]
    with pytest.raises(ValueError, match="no line 9"):
        read(CLEAN, header=9)


def test_every_line_is_a_row_or_is_reported(read):
    header, body = CLEAN.split("\n", 1)
    table = read(f"Title\n{header}\ncm,-,\n{body},,\n{CLEAN}Total,20,\nSource: us\n")
    assert table.frame["count"].tolist() == [2, 3, 5] * 2
    assert table.notes == (
        "Skipped line 1, above the table.",
        "Skipped line 3, a row of units.",
        "Skipped 1 blank line(s).",
        "Skipped 1 repeat(s) of the header, the first on line 8.",
        "Skipped line 12, below the table: 'Total'.",
        "Skipped line 13, below the table: 'Source: us'.",
    )


def test_a_last_text_without_a_label_is_no_footnote(read):
    text = "text,kind,n\nso good,a,1\nso bad,b,2\nnot bad,a,3\nno idea,,\n"
    assert len(read(text).frame) == 4


def test_columns_can_be_kept_as_text(read):
    text = "Zip,x,ok\n01,1,True\n02,2,false\n03,3,\n4x,4,TRUE\n"
    for options in ({"as_text": ["zip"]}, {"only": ["X", "ok"]}):
        frame = read(text, **options).frame
        assert frame["Zip"].tolist() == ["01", "02", "03", "4x"]
        assert frame["ok"].tolist() == [True, False, pd.NA, True]


@pytest.mark.parametrize(
    "spell",
    [
        lambda v: str(v.tolist()),
        lambda v: str(list(v)),
        lambda v: str(tuple(v.tolist())),
        lambda v: " ".join(map(str, v)),
        lambda v: "{" + ",".join(map(str, v)) + "}",
        str,
        repr,
    ],
)
def test_vectors_written_as_text_are_read(read, spell):
    X = np.random.default_rng(0).integers(-99, 99, (12, 40)) / 8
    frame = pd.DataFrame({"v": [*map(spell, X), None], "kind": "a"})
    *vectors, gap = read(frame.to_csv(index=False)).frame["v"]
    assert_array_equal(vectors, X)
    assert gap is None


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[1, 2]", "no vector of 3"),
        ("[1, 2, x]", "no vector"),
        ("[1 2 ... 3]", "shortened"),
    ],
)
def test_a_damaged_vector_is_named(read, cell, message):
    with pytest.raises(ValueError, match=f"line 4, column 'v': .*{message}"):
        read("v;n\n" + "[1, 2, 3];1\n" * 2 + f"{cell};2\n")


def test_lists_of_many_lengths_stay_text(read):
    cells = [str(list(range(n))) for n in range(2, 9)]
    assert read("v;n\n" + ";1\n".join([*cells, ""])).frame["v"].tolist() == cells


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_byte_that_is_no_utf8_is_named_by_its_line(tmp_path, newline):
    data = CLEAN.replace("\n", newline).encode().replace("Bä".encode(), b"B\xe4")
    (path := tmp_path / "a.csv").write_bytes(data)
    with pytest.raises(ValueError, match=r"line 3 .*0xe4.*--encoding: cp1252"):
        read_table(path)
    with pytest.raises(ValueError, match="no encoding 'klingon'"):
        read_table(path, encoding="klingon")
