import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal
from sklearn import metrics
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_blobs, make_circles
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gabriq import compare_clusterings, gabriel_graph, quality_score
from gabriq._experiments.clusterings import builtin
from gabriq.cli import main

X, Y = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)
NAMES = ["kmeans", "spectral", "dbscan", "spectral-gabriel"]


def test_scores_match_scikit_learn():
    model = KMeans(3, random_state=1)
    row = compare_clusterings(X, model, Y).loc["KMeans"]
    assert not hasattr(model, "labels_")

    labels = model.fit_predict(X)
    expected = {
        "clusters": 3,
        "noise": 0,
        "purity": pd.crosstab(labels, Y).max(axis=1).sum() / len(X),
        "nmi": metrics.normalized_mutual_info_score(Y, labels),
        "adjusted_rand": metrics.adjusted_rand_score(Y, labels),
        "silhouette": metrics.silhouette_score(X, labels),
        "davies_bouldin": metrics.davies_bouldin_score(X, labels),
        "calinski_harabasz": metrics.calinski_harabasz_score(X, labels),
        "quality": quality_score(X, labels),
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("unit", "offset"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1e9)]
)
@pytest.mark.slow
def test_defaults_find_blobs_in_any_units_without_the_classes(unit, offset):
    table, labels = compare_clusterings(X * unit + offset, NAMES, return_labels=True)
    assert table["clusters"].tolist() == [4] * 4
    assert "purity" not in table
    assert all(metrics.adjusted_rand_score(Y, labels[name]) > 0.95 for name in NAMES)


@pytest.mark.parametrize("n_rows", [600, 2500])
def test_graph_and_density_defaults_find_rings(n_rows):
    X, y = make_circles(n_rows, noise=0.04, factor=0.4, random_state=0)
    agreement = compare_clusterings(X, y=y)["adjusted_rand"]
    assert agreement["kmeans"] < 0.1
    assert (agreement[["spectral", "dbscan"]] > 0.9).all()


def test_the_gabriel_affinity_works_where_nearly_every_pair_is_an_edge():
    X, y = make_blobs(200, 300, centers=5, cluster_std=15, random_state=0)
    assert gabriel_graph(X).mean() > 0.95
    assert compare_clusterings(X, "spectral-gabriel", y)["nmi"].item() > 0.95


def test_defaults_do_not_depend_on_the_row_order():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((150, 3)))
    first, second = (
        compare_clusterings(rows, NAMES, return_labels=True)[1]
        for rows in (frame, frame.sample(frac=1, random_state=0))
    )
    assert_frame_equal(first, second.sort_index())


def test_minus_one_is_noise_from_an_estimator_or_on_request():
    X, labels = np.c_[[0, 1, 10, 11, -50, 60]], [0, 0, 1, 1, -1, -1]
    clusterers = {"given": labels, "fitted": DBSCAN(2, min_samples=2)}
    table = compare_clusterings(X, clusterers)
    assert table["silhouette"].tolist() == pytest.approx([0.418015, 0.899749], abs=1e-6)
    assert table["noise"].tolist() == pytest.approx([0, 1 / 3])
    assert compare_clusterings(X, clusterers, noise=-1)["clusters"].tolist() == [2, 2]


def test_a_degenerate_clustering_gives_its_reason_and_the_run_goes_on():
    clusterers = {
        "every row is noise": DBSCAN(0.1, min_samples=2),
        "only one cluster": DBSCAN(100, min_samples=2),
        "every cluster is a single row": [0, 1, 2, 3],
        "failed with ValueError": KMeans(9),
        "two clusters have the same centroid": [0, 1, 1, 0],
        "": KMeans(2),
    }
    table = compare_clusterings(np.c_[[0, 10, 20, 30]], clusterers, list("aabb"))
    assert [note.split(":")[0] for note in table["note"]] == list(clusterers)
    assert table["quality"].isna().tolist() == [True] * 4 + [False] * 2


@pytest.mark.parametrize("X", [np.ones((20, 2)), np.ones((1, 2))])
def test_rows_that_are_all_equal_are_one_cluster(X):
    table = compare_clusterings(X)
    assert table["silhouette"].isna().all()
    assert (table["note"] != "").all()


def test_any_estimator_or_labels_are_accepted_and_seeded():
    clusterers = [make_pipeline(StandardScaler(), GaussianMixture(7)), Y.astype(str)]
    first, second = (compare_clusterings(X, clusterers, Y) for _ in range(2))
    assert first.index.tolist() == ["GaussianMixture", "labels"]
    assert first.loc["labels", "nmi"] == pytest.approx(1)
    assert_frame_equal(first.drop(columns="seconds"), second.drop(columns="seconds"))


def test_a_plain_list_of_labels_is_one_clustering():
    assert compare_clusterings(X, Y.tolist())["clusters"].to_dict() == {"labels": 4}


def test_a_frame_of_labels_is_a_clustering_for_each_column():
    table, labels = compare_clusterings(X, y=Y, return_labels=True)
    again = compare_clusterings(X, labels, Y, noise=-1)
    assert_frame_equal(again.loc[:, :"quality"], table.loc[:, :"quality"])


def test_a_column_of_classes_is_no_feature():
    frame = pd.DataFrame({"a": X[:, 0], "kind": np.arange(300) % 4 * 100})
    for y in "kind", frame["kind"]:
        assert compare_clusterings(frame, "kmeans", y)["nmi"].item() < 0.1


def test_dbscan_skips_the_radii_that_would_not_fit_in_memory(monkeypatch):
    monkeypatch.setattr(builtin, "_MOST_PAIRS", 100_000)
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(0, 1e-3, (900, 2)), rng.normal(0, 10, (100, 2))]
    row = compare_clusterings(X, "dbscan").loc["dbscan"]
    assert "widest radii to save memory" in row["note"]
    assert row["clusters"] > 0


def test_rows_without_a_class_are_clustered_but_not_compared():
    y = np.where(np.arange(len(Y)) % 3, Y, np.nan)
    assert compare_clusterings(X, Y, y)["adjusted_rand"].item() == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": X * np.nan}, "NaN at row 0, column 0"),
        ({"X": pd.DataFrame(X), "y": pd.Series(Y)[::-1]}, "different orders"),
        ({"X": pd.DataFrame({"kind": Y}), "clusterers": "kind"}, "y='kind'"),
        ({"y": X[:, 0]}, "not classes"),
        ({"y": Y[1:]}, "299 labels in y"),
        ({"y": Y * 0}, "1 class"),
        ({"clusterers": {"short": Y[1:]}}, "'short' has 299"),
        ({"clusterers": "k-means"}, "kmeans"),
        ({"n_clusters": 301}, "n_clusters"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare_clusterings(**{"X": X} | arguments)


def test_command_prepares_a_raw_table_and_writes_its_rows(tmp_path):
    frame = pd.DataFrame(
        {"id": range(300), "a": X[:, 0] * 1e6, "b": X[:, 1], "kind": Y}
    )
    frame.to_csv(tmp_path / "in.csv", index=False)
    command = ["clusters", str(tmp_path / "in.csv"), "--label=kind"]
    result = CliRunner().invoke(main, [*command, "--json", f"--out={tmp_path}/out.csv"])

    assert result.exit_code == 0, result.output
    assert "'id'" in result.stderr
    assert [row["clusterer"] for row in json.loads(result.stdout)] == NAMES[:3]
    written = pd.read_csv(tmp_path / "out.csv")
    assert metrics.adjusted_rand_score(Y, written["cluster_kmeans"]) == 1
    other = CliRunner().invoke(main, [*command, "-k2", "--ignore=b", "--method=kmeans"])
    assert "kmeans: k=2" in other.stdout
    assert "'b'" in result.stderr
    assert "Left out as asked: column 'b'" in other.stderr


def test_command_finds_the_wholesale_channels(data_home):
    path = data_home / "tables" / "wholesale.csv"
    result = CliRunner().invoke(
        main, ["clusters", str(path), "--label=label", "--json"]
    )
    assert max(row["purity"] for row in json.loads(result.stdout)) > 0.75
