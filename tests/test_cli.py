import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal
from sklearn.datasets import make_blobs

from gabriq.cli import main


def run(command, status=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def plants(tmp_path, monkeypatch):
    """Three separate kinds, with a wrong label in row 4 and none in row 9."""
    monkeypatch.chdir(tmp_path)
    X, y = make_blobs(
        90, centers=[[0, 0], [20, 0], [0, 20]], shuffle=False, random_state=0
    )
    frame = pd.DataFrame(
        {"id": range(90), "x": X[:, 0].round(3), "z": X[:, 1].round(3)}
    )
    frame["Kind"] = np.array(["NA", "None", "elm"])[y]
    frame.loc[[4, 9], "Kind"] = ["elm", ""]
    frame.to_csv("plants.csv", index=False)
    return frame


def test_audit_writes_every_row_in_order_with_its_findings(plants):
    result = run("audit plants.csv --label kind --out rows.csv")
    assert "1 of 89 labels" in result.stdout
    rows = pd.read_csv("rows.csv", keep_default_na=False, na_values={"quality": ""})
    assert_frame_equal(rows[plants.columns], plants)
    assert rows.index[rows["suspect"]].tolist() == [4] == [rows["quality"].idxmin()]
    assert rows["suggested"][[4, 9]].tolist() == ["NA", "NA"]
    assert rows.index[rows["quality"].isna()].tolist() == [9]
    neighbours = list(map(int, rows["neighbors"][4].split(",")))
    assert set(rows["Kind"][neighbours]) == {"NA"}


def test_a_shuffled_messy_export_gets_the_findings_of_the_clean_table(plants):
    run("audit plants.csv --label kind --out clean.csv")
    messy = plants.sample(frac=1, random_state=0)
    messy.loc[70:75, "Kind"] = " ELM"
    header, body = messy.to_csv(sep=";", decimal=",", index=False).split("\n", 1)
    text = f"Survey 2024\n\n{header}\n;cm;cm;\n{body}Total;;1,5;\nSource: Müller\n"
    Path("my export.csv").write_text(text, encoding="cp1252")
    run("audit 'my export.csv' --label kind --encoding cp1252 --out messy.csv")
    found = pd.read_csv("messy.csv", sep=";", decimal=",", index_col="id").sort_index()
    columns = ["quality", "suspect", "suggested"]
    expected = pd.read_csv("clean.csv", index_col="id")[columns]
    assert_frame_equal(found[columns], expected, atol=1e-6)


@pytest.mark.parametrize("suffix", ["tsv", "parquet", "xlsx"])
def test_audit_writes_other_formats_that_it_can_read(suffix):
    run(f"audit plants.csv --label kind --out rows.{suffix}")
    result = run(f"graph rows.{suffix} --column x --column z --json")
    assert json.loads(result.stdout)["n_rows"] == 90


def test_audit_prints_nothing_but_json_when_asked():
    result = run("audit plants.csv --label kind --json --ignore Z --out rows.csv")
    summary = json.loads(result.stdout)
    assert [c["size"] for c in summary["classes"]] == [28, 30, 31]
    assert "Scaled to unit variance: column 'x'." in summary["notes"]
    summary = json.loads(run("audit plants.csv --label kind --json").stdout)
    assert [(s["row"], s["suggested"]) for s in summary["suspects"]] == [(4, "NA")]


def test_audit_writes_a_report():
    run("audit plants.csv --label kind --report report.html")
    assert "1 of 89 labels" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "n_rows"),
    [("digits", 1797), ("iris", 150), ("wine", 178), ("breast-cancer", 569)],
)
@pytest.mark.slow
def test_audit_runs_on_each_example(name, n_rows):
    run(f"audit --example {name} --out rows.csv")
    quality = pd.read_csv("rows.csv")["quality"]
    assert len(quality) == n_rows
    assert quality.mean() > 0.9


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("audit", 2, "FILE or --example"),
        ("audit plants.csv", 2, "--label"),
        ("audit absent.csv --label kind", 2, "does not exist"),
        ("audit plants.csv --label kind --out a.csv --report a.csv", 2, "different"),
        ("audit plants.csv --label knid", 1, "did you mean 'Kind'"),
        ("audit plants.csv --label x", 1, "not classes"),
        ("audit plants.csv --label kind --out plants.csv", 1, "input file"),
        ("audit plants.csv --label kind --report plants.csv", 1, "input file"),
        ("audit plants.csv --label kind --out a.csv --report no/b", 1, "no folder"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_written(command, status, message):
    before = Path("plants.csv").read_bytes()
    assert message in run(command, status).stderr
    assert [path.name for path in Path().iterdir()] == ["plants.csv"]
    assert Path("plants.csv").read_bytes() == before


def test_a_label_that_the_terminal_cannot_show_is_escaped():
    X, y = make_blobs(40, centers=2, random_state=0)
    animals = pd.DataFrame(X, columns=["x", "y"]).assign(kind=np.where(y, "Łoś", "Elk"))
    animals.to_csv("animals.csv", index=False)
    result = CliRunner(charset="cp1252").invoke(main, "audit animals.csv --label kind")
    assert result.exit_code == 0
    assert r"\u0141o\u015b" in result.output


def test_suspects_are_shown_under_the_files_own_ids():
    X, y = make_blobs(90, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    y[7] = (y[7] + 1) % 3
    ids = [f"{number:04}" for number in range(500, 590)]
    table = pd.DataFrame(X, columns=["a", "b"]).assign(id=ids, kind=y)
    table.to_csv("named.csv", index=False)
    result = run("audit named.csv --label kind --report named.html --out rows.csv")
    assert "\n0507 " in result.stdout
    assert "0507" in Path("named.html").read_text("utf-8")
    assert pd.read_csv("rows.csv").query("suspect")["row"].tolist() == [7]
