import errno

import openpyxl
import pandas as pd
import pytest

from gabriq._files import atomic_output, check_output, read_table, write_table

QUALITY = pd.DataFrame({"quality": [0.5, 0.25]}, index=[7, 3])
FRAGILE = (
    "id,serial,quality,kind\n"
    "007,12345678901234567890,1.50,1.0\n"
    ",,,\n"
    "008,99999999999999999999,NA,-1\n"
)


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text(FRAGILE)
    return path


def test_rows_come_back_unchanged_beside_the_new_columns(source, tmp_path):
    read_table(source, label="kind").write(tmp_path / "out.csv", QUALITY)
    assert (tmp_path / "out.csv").read_text() == (
        "id,serial,quality,kind,quality_2\n"
        "007,12345678901234567890,1.50,1.0,0.5\n"
        "008,99999999999999999999,NA,-1,0.25\n"
    )


def test_new_columns_follow_the_conventions_of_the_input(source, tmp_path):
    source.write_text("x;y\n-1,5;a\n2,5;b\n")
    read_table(source).write(tmp_path / "out.csv", QUALITY)
    assert (tmp_path / "out.csv").read_text() == "x;y;quality\n-1,5;a;0,5\n2,5;b;0,25\n"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_text_from_excel_comes_back_with_the_mark_that_excel_needs(source, encoding):
    source.write_text("x,y\n1,Käfer\n2,b\n", encoding=encoding)
    read_table(source, encoding=encoding).write(
        out := source.with_name("out.csv"), QUALITY
    )
    assert out.read_text("utf-8").startswith("\ufeffx,y,quality\n1,Käfer,")


def test_text_is_not_cut_to_fit_excel(tmp_path):
    with pytest.raises(ValueError, match="column 'note' has text too long"):
        write_table(pd.DataFrame({"note": ["a" * 40_000]}), tmp_path / "out.xlsx")


def test_a_full_disk_is_named_with_the_file(source):
    def fill():
        with atomic_output(source):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match=r"in\.csv: not written \(No space left"):
        fill()
    assert source.read_text() == FRAGILE


@pytest.mark.parametrize("middle", ["a.parquet", "a.xlsx"])
@pytest.mark.parametrize("last", ["b.tsv", "b.parquet", "b.xlsx"])
def test_values_survive_a_chain_of_formats(source, tmp_path, middle, last):
    read_table(source, label="kind").write(tmp_path / middle, QUALITY)
    read_table(tmp_path / middle, label="kind").write(tmp_path / last, QUALITY)
    first_row = read_table(tmp_path / last).original().iloc[0].tolist()
    assert first_row[:2] == ["007", "12345678901234567890"]
    assert list(map(str, first_row[2:])) == ["1.5", "1.0", "0.5", "0.5"]


@pytest.mark.parametrize("dtype", [str, object, "category"])
def test_formulas_are_defused_and_numbers_are_not(tmp_path, dtype):
    cells = ["=1+1", "@x", "+cmd", "-x", "-1+1", "-1", "+1", "-", "a=b"]
    write_table(pd.DataFrame({"=head": cells}, dtype=dtype), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == [
        *("'=head", "'=1+1", "'@x", "'+cmd", "'-x", "'-1+1"),
        *("-1", "+1", "-", "a=b"),
    ]


def test_excel_stores_formulas_as_text(tmp_path):
    write_table(pd.DataFrame({"=head": ["=1+1"]}), tmp_path / "out.xlsx")
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(c.value, c.data_type) for c in column] == [("=head", "s"), ("=1+1", "s")]


def test_dates_go_from_parquet_to_excel(tmp_path):
    times = pd.to_datetime(["2024-01-02 03:00Z"] * 2)
    pd.DataFrame({"day": times.date, "time": times}).to_parquet(tmp_path / "a.parquet")
    read_table(tmp_path / "a.parquet").write(tmp_path / "b.xlsx", QUALITY)
    day, time, _ = openpyxl.load_workbook(tmp_path / "b.xlsx").active[2]
    assert (day.value.date(), time.value) == (times.date[0], str(times[0]))


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_table_without_rows_can_be_written(tmp_path, name):
    write_table(QUALITY[:0], tmp_path / name)
    assert (tmp_path / name).stat().st_size > 0


def test_a_failed_write_leaves_the_old_file_and_nothing_else(source, tmp_path):
    def interrupted():
        with atomic_output(source) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert source.read_text() == FRAGILE
    assert list(tmp_path.iterdir()) == [source]


def test_output_has_normal_permissions(source, tmp_path):
    with atomic_output(tmp_path / "report.html") as draft:
        draft.write_text("done")
    assert (tmp_path / "report.html").stat().st_mode == source.stat().st_mode


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("in.csv", "is the input file"),
        ("soft.csv", "is the input file"),
        ("hard.csv", "is the input file"),
        ("absent/out.csv", "no folder"),
        (".", "is a folder"),
        ("out.json", "use .csv, .tsv, .parquet, .xlsx"),
    ],
)
def test_unusable_outputs_are_refused_in_advance(source, tmp_path, name, message):
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    with pytest.raises((ValueError, OSError), match=message):
        check_output(tmp_path / name, source=source, table=True)
