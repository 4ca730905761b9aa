import csv
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from gabriq._answers import AnswerBook, answers_path, read_answers
from gabriq._files import read_table
from gabriq.cli import main

SAMPLE = Path(__file__).parent / "answers_v1"
ANSWERS = Path("t.answers.csv")
AWKWARD = [
    *("=1+1", "@x", "-x", "a;=b", "01", "1.0", "1-2", "TRUE", "5%", "%41", "'q"),
    *('say "a, b"', "two\nlines", "橡", "Jan 5", "12345678901234567890"),
]


def run(command, status=0, **options):
    result = CliRunner().invoke(main, command, catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def book(name="t.csv", label="kind"):
    return AnswerBook(read_table(name, label=label), ANSWERS)


def answer(labels, **options):
    opened = book(**options)
    for position, label in labels.items():
        opened.record(position, label)


def found(name="t.csv", **options):
    return {at: one.label for at, one in book(name, **options).found.items()}


def save(frame):
    frame.to_csv("t.csv", index=False)


def resave(path, suffix):
    """Open and save a file in LibreOffice, which makes numbers and dates of text."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    profile = f"-env:UserInstallation={Path('profile').resolve().as_uri()}"
    target = "csv:Text - txt - csv (StarCalc):59,34,76" if suffix == "csv" else suffix
    command = ["soffice", profile, "--infilter=CSV:44,34,76,1,,1033,false,true"]
    command += ["--convert-to", target, "--outdir", "saved", path]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    return Path("saved", path).with_suffix(f".{suffix}")


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    """Two kinds far apart, with wrong labels in rows 3 and 5."""
    monkeypatch.chdir(tmp_path)
    rng, is_elm = np.random.default_rng(0), np.arange(60) >= 30
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=60) + 20 * is_elm,
            "n": rng.integers(5, size=60) + 20.0 * is_elm,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(range(60), "D"),
            "wet": rng.random(60) < 0.5,
            "kind": np.where(is_elm, "elm", "oak"),
        }
    )
    frame["day"] = rng.permutation(frame["day"])
    frame.loc[[3, 5], "kind"] = "elm"
    save(frame)
    return frame


def test_the_sample_of_the_first_format_still_opens():
    """Never change these files: users have their like."""
    table = read_table(SAMPLE / "plants.csv", label="kind", only=())
    opened = AnswerBook(table, SAMPLE / "plants.answers.csv")
    changes = {1: "elm", 2: "1", 3: "01", 5: "oak", 6: "橡; 5%ab", 7: "oak"}
    assert opened.changes() == changes
    assert list(opened.found) == [*changes, 8]
    assert opened.warnings() == []


def test_answers_lie_beside_the_data_whatever_its_format():
    for name in ("a/t.v2.csv", "a/t.v2.xlsx", "a/t.v2.csv.gz", "a/t.v2"):
        assert answers_path(Path(name)) == Path("a/t.v2.answers.csv")


@pytest.mark.parametrize("seed", range(5))
def test_answers_follow_their_rows_through_sorting_and_new_rows_and_columns(
    frame, seed
):
    rng = np.random.default_rng(seed)
    given = {int(at): f"class {at}" for at in rng.choice(60, 20, replace=False)}
    answer(given)
    more = frame.assign(x=frame["x"] + 1).set_axis(range(60, 120))
    moved = pd.concat([frame, more]).sample(frac=1, random_state=seed)
    save(moved.assign(note=rng.random(120)).iloc[:, ::-1])
    assert {moved.index[at]: label for at, label in found().items()} == given


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.parquet", lambda f, p: f.astype({"x": "f4", "n": int}).to_parquet(p)),
        ("t.xlsx", lambda f, p: f.to_excel(p, index=False)),
        ("t.csv", lambda f, p: f.to_csv(p, index=False, sep=";", decimal=",")),
        ("t.csv", lambda f, p: f.to_csv(p, float_format="%.12g")),
        ("t.csv", lambda f, p: f.to_csv(p, index=False, date_format="%d.%m.%Y")),
        ("t.csv", lambda f, p: f.to_csv(p, date_format="%m/%d/%Y %I:%M %p")),
        (
            "t.jsonl",
            lambda f, p: f.to_json(
                p, orient="records", lines=True, date_format="iso", double_precision=15
            ),
        ),
    ],
)
def test_answers_survive_another_format(frame, name, write):
    given = dict.fromkeys(range(60), "ash")
    answer(given)
    write(frame, name)
    assert found(name) == given


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_answers_survive_a_table_that_a_spreadsheet_saved(suffix):
    given = dict.fromkeys(range(60), "ash")
    answer(given)
    assert found(resave("t.csv", suffix)) == given


def test_labels_that_another_format_respells_keep_their_type(frame):
    save(frame.assign(kind=(frame["kind"] == "elm") * 1.0))
    answer({3: "0.0", 4: "0.0"})
    frame.assign(kind=(frame["kind"] == "elm") * 1).to_parquet("t.parquet")
    assert book("t.parquet").changes() == {3: 0}
    run("apply t.parquet --out fixed.parquet")
    assert pd.read_parquet("fixed.parquet")["kind"][2:6].tolist() == [0, 0, 0, 1]
    with pytest.raises(ValueError, match="cannot hold"):
        book("t.parquet").record(7, "ash")
    assert 7 not in found("t.parquet")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda f: f.drop(3), "it has changed or is gone"),
        (lambda f: f.assign(x=f["x"] + 1e-4 * (f.index == 3)), "it has changed"),
        (lambda f: f.assign(wet=f["wet"] ^ (f.index == 3)), "it has changed"),
        (lambda f: f.assign(kind=f["kind"].mask(f.index == 3, "ash")), "its label"),
        (lambda f: f.drop(columns="n"), "lost the column 'n'"),
    ],
)
def test_an_answer_on_a_changed_row_is_reported_and_not_used(frame, change, reason):
    answer({3: "oak"})
    save(change(frame))
    (warning,) = book().warnings()
    assert found() == {}
    assert "row 3" in warning
    assert reason in warning


def test_a_row_that_is_answered_anew_is_reported_no_more(frame):
    answer({3: "oak"})
    save(frame.assign(kind=frame["kind"].mask(frame.index == 3, "ash")))
    answer({3: "ash"})
    assert (found(), book().warnings()) == ({3: "ash"}, [])


def test_rows_that_differ_only_in_a_late_digit_are_told_apart():
    rows = ["1.00000001,a,oak", "1.00000002,a,oak", "2,007,oak", "2,7,oak"]
    Path("t.csv").write_text("\n".join(["x,code,kind", *rows]))
    answer({0: "elm", 3: "ash"})
    Path("t.csv").write_text("\n".join(["x,code,kind", *rows[::-1]]))
    assert found() == {3: "elm", 0: "ash"}
    Path("t.csv").write_text("\n".join(["x,code,kind", *rows[1:3]]))
    assert found() == {}


def test_codes_that_look_like_huge_numbers_are_told_apart():
    codes = ["12e999", "13e999", "1.7976931348623157e308"]
    table = pd.DataFrame({"code": codes, "kind": "oak"})
    table.to_parquet("t.parquet")
    answer({0: "elm"}, name="t.parquet")
    table[::-1].to_parquet("t.parquet", index=False)
    assert found("t.parquet") == {2: "elm"}


def test_an_answer_is_on_one_of_several_identical_rows(frame):
    copies = frame.iloc[[3, 3, 3, 0, 40]]
    save(copies)
    answer({1: "oak", 2: "elm"})
    assert found() == {1: "oak", 2: "elm"}
    run("apply t.csv --out fixed.csv")
    assert pd.read_csv("fixed.csv")["kind"][:3].tolist() == ["elm", "oak", "elm"]
    assert (book("fixed.csv").changes(), book("fixed.csv").warnings()) == ({}, [])
    for changed in copies[1:], copies.assign(kind=["elm", "ash", "elm", "oak", "elm"]):
        save(changed)
        assert (found(), len(book().warnings())) == ({}, 2)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.slow
def test_applying_twice_changes_nothing_more_among_many_copies(seed):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(["oak", "elm"], 30)
    save(pd.DataFrame({"x": rng.integers(4, size=30), "z": 0.5, "kind": kinds}))
    given = {
        int(at): str(rng.choice([kinds[at], "oak", "ash"]))
        for at in rng.choice(30, 15, replace=False)
    }
    answer(given)
    assert found() == given
    run("apply t.csv --out fixed.csv")
    again = book("fixed.csv")
    assert (again.changes(), again.warnings(), len(again.found)) == ({}, [], 15)


def test_two_columns_of_labels_share_a_file():
    answer({3: "oak"})
    answer({4: "True"}, label="wet")
    assert (found(), found(label="wet")) == ({3: "oak"}, {4: "True"})
    assert "--label" in run("apply t.csv --out f.csv", 2).output


def test_awkward_labels_come_back_and_no_cell_is_a_formula():
    answer(dict(enumerate(AWKWARD)))
    assert list(found().values()) == AWKWARD
    with ANSWERS.open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for line in csv.reader(file) for cell in line]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.slow
def test_an_answers_file_survives_a_spreadsheet():
    answer(dict(enumerate(AWKWARD)))
    resave(ANSWERS, "csv").replace(ANSWERS)
    answer({50: "a;b"})
    assert list(found().values()) == [*AWKWARD, "a;b"]


def test_a_person_may_sort_the_answers_add_notes_and_delete_lines():
    answer({0: "ash", 3: "oak", 5: "oak"})
    book().take_back(3)
    lines = pd.read_csv(ANSWERS)[1:][::-1].assign(note="two\nlines").iloc[:, ::-1]
    ANSWERS.write_bytes(lines.to_csv(index=False, sep=";").rstrip().encode())
    answer({7: "ash"})
    assert found() == {5: "oak", 7: "ash"}
    assert pd.read_csv(ANSWERS, sep=";")["note"].count() == 3


@pytest.mark.slow
def test_a_file_that_is_cut_anywhere_keeps_its_whole_lines_and_takes_more():
    answer({3: "橡", 5: "a,b"})
    data, table = ANSWERS.read_bytes(), read_table("t.csv", label="kind")
    for size in range(len(data)):
        ANSWERS.write_bytes(data[:size])
        n_whole = data[:size].count(b"gabriq-answers-1")
        AnswerBook(table, ANSWERS).record(9, "ash")
        labels = [line.label for line in read_answers(ANSWERS).standing()]
        assert labels == [*["橡", "a,b"][:n_whole], "ash"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.replace(b"answers-1", b"answers-2"), "upgrade gabriq"),
        (lambda data: data[:-3] + b"2", "upgrade gabriq"),
        (lambda data: data.replace(b",gabriq-answers-1", b"", 1), "line 2: it is inc"),
        (lambda data: data.replace(b"-1-1-1", b"-2-1-1", 1), "line 2: its key"),
        (lambda data: data.replace(b"oak", b"\xe9"), "not UTF-8"),
        (lambda data: b"my,own\n1,2\n", "no answers file"),
        (lambda data: b"a note", "no answers file"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_and_left_alone(damage, message):
    answer({3: "oak", 5: "oak"})
    ANSWERS.write_bytes(data := damage(ANSWERS.read_bytes()))
    for command in ("apply t.csv --out f.csv", "review t.csv --label kind"):
        assert message in run(command, 1).output
    assert ANSWERS.read_bytes() == data


def test_apply_changes_only_the_answered_labels():
    text = (
        'Trees\r\nx;Kind;note\r\n1,50;"elm";=A1\r\n007; elm ;b\r\n3;oak;"c"\r\n4;;d\r\n'
    )
    Path("t.csv").write_bytes(text.encode())
    answer({0: "oak", 1: "elm", 3: "ash"})
    assert "2 label(s) changed" in run("apply t.csv --out fixed.csv").stdout
    expected = text.replace('"elm"', '"oak"').replace(";;", ";ash;")
    assert Path("fixed.csv").read_bytes() == expected.encode()
    assert Path("t.csv").read_bytes() == text.encode()


def test_apply_spells_a_signed_class_as_the_file_does(frame):
    save(frame.assign(kind=frame["kind"].map({"oak": "+ve", "elm": "-ve"})))
    answer({3: "+ve", 5: "=1+1"})
    run("apply t.csv --out fixed.csv")
    assert pd.read_csv("fixed.csv")["kind"][3:6].tolist() == ["+ve", "+ve", "'=1+1"]


def test_apply_says_what_a_workbook_loses(frame):
    answer({3: "oak"})
    frame.to_excel("t.xlsx", index=False)
    assert "no formatting, formulas" in run("apply t.xlsx --out fixed.xlsx").stderr
    fixed = pd.read_excel("fixed.xlsx", engine="openpyxl")
    assert fixed["kind"][3:6].tolist() == ["oak", "oak", "elm"]


def test_apply_writes_nothing_without_answers_that_fit(frame):
    assert "no answers" in run("apply t.csv --out f.csv", 1).output
    answer({3: "oak"})
    save(frame.drop(3))
    assert "nothing was written" in run("apply t.csv --out f.csv", 1).output
    assert not Path("f.csv").exists()


@pytest.mark.parametrize("command", ["apply", "audit --no-answers --label kind"])
def test_no_output_replaces_the_answers(command):
    answer({3: "oak"})
    assert "answers file" in run(f"{command} t.csv --out {ANSWERS}", 1).output
    assert found() == {3: "oak"}


def test_standard_input_needs_its_answers_named():
    answer({3: "oak"})
    data = Path("t.csv").read_bytes()
    assert "--answers" in run("review - --label kind", 2, input=data).output
    run(f"apply - --answers {ANSWERS} --out fixed.csv", input=data)
    assert pd.read_csv("fixed.csv")["kind"][3] == "oak"


def test_audit_takes_the_answers_into_account():
    def suspects(options=""):
        result = run(f"audit t.csv --label kind --json {options}")
        return sorted(row["row"] for row in json.loads(result.stdout)["suspects"])

    answer({3: "oak", 8: "unheard of"})
    assert (suspects(), suspects("--no-answers")) == ([5], [3, 5])


def test_answers_pass_between_a_table_and_its_findings():
    answer({3: "oak"})
    run("audit t.csv --label kind --out rows.csv")
    assert pd.read_csv("rows.csv")["reviewed"].tolist() == [at == 3 for at in range(60)]
    answer({5: "oak"}, name="rows.csv")
    assert found() == found("rows.csv") == {3: "oak", 5: "oak"}


def test_an_answer_that_is_no_class_does_not_stop_the_audit(frame):
    save(frame.assign(kind=frame["kind"].mask(frame.index == 9, "n/a")))
    answer({3: "n/a", 5: "oak"})
    result = run("audit t.csv --label kind")
    assert "cannot read it as one class" in result.stderr
    assert "1 of 59 labels was reviewed" in result.stdout
