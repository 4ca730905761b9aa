import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from gabriq import gabriel_graph
from gabriq.cli import main


def run(command, status=0, **options):
    result = CliRunner().invoke(main, command, catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def edges(path="edges.csv"):
    table = pd.read_csv(path)
    return list(zip(table["source"], table["target"], strict=True))


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
    ("flags", "message"),
    [
        ("--out points.csv", "input file"),
        ("--power 1 --out edges.csv", "power"),
        ("--column w", "no column 'w'"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_written(flags, message):
    Path("points.csv").write_text(text := "x,y\n0,0\n5,1\n2,9\n")
    assert message in run(f"graph points.csv {flags}", status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["points.csv"]
    assert Path("points.csv").read_text() == text


ISLANDS = "code,{},{},people\n007,179,0,900\n008,-179,0,5\n009,170,0,70\n"


@pytest.mark.parametrize(
    ("names", "flags"),
    [
        (("longitude", "latitude"), ""),
        (("decimalLongitude", "decimalLatitude"), ""),
        (("Long (deg E)", "Lat (deg N)"), ""),
        (("LNG", "LAT"), "--column lng --column lat"),
        (("x", "y"), "--metric haversine --column y --column x"),
    ],
)
def test_degrees_give_the_graph_on_the_globe_in_kilometres(names, flags):
    Path("islands.csv").write_text(ISLANDS.format(*names))
    result = run(f"graph islands.csv --id code --out edges.csv {flags}")
    table = pd.read_csv("edges.csv", dtype={"source": str, "target": str})
    assert table.iloc[:, :2].to_numpy().tolist() == [["007", "008"], ["007", "009"]]
    assert_allclose(table["length"], [2 * 111.195, 9 * 111.195], rtol=1e-5)
    assert "great-circle kilometres" in result.stderr


def test_degrees_can_be_taken_for_a_plane():
    Path("islands.csv").write_text(ISLANDS.format("lon", "lat"))
    run(
        "graph islands.csv --column lon --column lat --metric euclidean --out edges.csv"
    )
    assert edges() == [(0, 2), (1, 2)]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("lat,lon\n0,0\n4100000,5", "", "'lat' has 4100000.0 at row 1"),
        ("a_lat,a_lon,b_lat,b_lon\n0,0,0,0", "", "several places"),
        ("x,y,z\n0.5,0.5,0.5", "--metric haversine", "two coordinates"),
        ("k,x\na,0\na,1", "--id k", "repeated ID at row 1"),
        ("k,x\na,0\nb,1", "--column k", "row 0, column 'k': 'a' is not a number"),
    ],
)
def test_unusable_places_and_ids_are_refused(text, flags, message):
    Path("points.csv").write_text(text)
    assert message in run(f"graph points.csv {flags}", status=1).stderr


def test_graph_reads_vectors_from_standard_input():
    lines = "".join(f'{{"v": [{x}, 0], "note": "n"}}\n' for x in (0, 5, 1))
    result = run("graph - --json --out edges.csv", input=lines)
    assert json.loads(result.stdout)["n_edges"] == 2
    assert edges() == [(0, 2), (1, 2)]


def test_a_fault_in_a_column_that_is_not_used_stops_nothing():
    Path("points.csv").write_text("x,w\n0,1.5\n5,2.5\n2,3.o\n")
    run("graph points.csv --column x --out edges.csv")
    assert edges() == [(0, 2), (1, 2)]
