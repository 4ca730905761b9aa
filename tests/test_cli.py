import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from gabriq import gabriel_graph
from gabriq.cli import main


def run(command, status=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def edges(path="edges.csv"):
    table = pd.read_csv(path)
    return list(zip(table["source"], table["target"], strict=True))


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
    run("audit 'my export.csv' --label kind --out messy.csv")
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
def test_audit_runs_on_each_example(name, n_rows):
    run(f"audit --example {name} --out rows.csv")
    quality = pd.read_csv("rows.csv")["quality"]
    assert len(quality) == n_rows
    assert quality.mean() > 0.9


def test_graph_takes_map_coordinates_as_they_are():
    # With scaled columns, the third town would not block the first two.
    Path("towns.csv").write_text(
        "id,town,east,north\n7,A,500000,4100000\n8,B,500100,4100000\n9,C,500050,4100010"
    )
    run("graph towns.csv --label town --out edges.csv")
    table = pd.read_csv("edges.csv")
    assert edges() == [(0, 2), (1, 2)]
    assert_allclose(table["length"], np.hypot(50, 10))
    assert table["source_label"].tolist() == ["A", "B"]
    run("graph towns.csv --label town --prepare --out edges.csv")
    assert edges() == [(0, 1), (0, 2), (1, 2)]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--closed", {"closed": True}),
        ("--power inf", {"power": np.inf}),
        ("--metric cosine", {"metric": "cosine"}),
        ("--max-neighbors 2 --jobs 1", {"max_neighbors": 2}),
    ],
)
def test_graph_passes_on_its_options_and_keeps_edges_between_copies(flags, options):
    X = np.random.default_rng(0).integers(1, 7, (40, 2))
    np.save("points.npy", X)
    run(f"graph points.npy --out edges.csv {flags}")
    expected = np.argwhere(np.triu(gabriel_graph(X, **options).toarray()))
    assert edges() == list(map(tuple, expected))


@pytest.mark.parametrize("index", [False, True])
def test_graph_reads_a_distance_matrix(index):
    line = [[0], [1], [2], [3]]
    pd.DataFrame(cdist(line, line), columns=list("abcd")).to_csv("d.csv", index=index)
    run("graph d.csv --metric precomputed --out edges.csv")
    assert edges() == [(0, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "node,x,y\n1,0,0\n2,5,1\n3,2,9",
            "'node' could be a coordinate or an ID",
        ),
        ("row,col\n0,0\n0,1\n1,0", "'row' could be a coordinate"),
        ("x,y\n0,0\n5,\n2,9", "'y' has no value at row 1"),
        ("a,b\nx,y\nz,w", "no numeric column"),
    ],
)
def test_graph_does_not_guess_coordinates(text, message):
    Path("points.csv").write_text(text)
    assert message in run("graph points.csv", status=1).stderr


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
        ("graph plants.csv --out plants.csv", 1, "input file"),
        ("graph plants.csv --power 1 --out edges.csv", 1, "power"),
        ("graph plants.csv --column w", 1, "no column 'w'"),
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
