import json

import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.image import imread

from gabriq.cli import main


def reproduce(data_home, out, *options):
    arguments = ["reproduce", f"--data-home={data_home}", f"--out={out}", *options]
    return CliRunner().invoke(main, arguments)


@pytest.mark.slow
def test_the_clustering_paper_is_reproduced_without_the_study_files(tmp_path):
    result = reproduce(tmp_path / "absent", tmp_path / "out", "--json")

    assert result.exit_code == 1
    assert "exportBase_australian_folds_10_exec_1.mat is missing" in result.stderr
    assert str(tmp_path / "absent") in result.stderr
    assert list(json.loads(result.stdout)) == ["clustering"]
    table = pd.read_csv(tmp_path / "out" / "clustering.csv", index_col=[0, 1])
    for dataset, clusterer, score, published in [
        ("iris", "DBSCAN", "nmi", 0.69),
        ("iris", "K-Means", "purity", 0.89),
        ("iris", "K-Means", "nmi", 0.76),
        ("iris", "Spectral", "purity", 0.90),
        ("iris", "Spectral", "nmi", 0.79),
        ("breast_cancer", "K-Means", "purity", 0.90),
        ("breast_cancer", "K-Means", "nmi", 0.46),
        ("breast_cancer", "Spectral", "purity", 0.83),
        ("breast_cancer", "Spectral", "nmi", 0.42),
    ]:
        assert table[score][dataset, clusterer] == pytest.approx(published, abs=0.01)
    for name in ("iris", "breast-cancer", "gabriel-graph"):
        assert imread(tmp_path / "out" / f"{name}.png").std() > 0


def test_an_output_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    (tmp_path / "quality-index.csv").mkdir()
    result = reproduce(tmp_path, tmp_path)
    assert "quality-index.csv: this is a folder" in result.stderr
    assert not (tmp_path / "clustering.csv").exists()


@pytest.mark.slow
def test_the_quality_index_paper_is_reproduced(data_home, tmp_path):
    result = reproduce(data_home / "study", tmp_path)

    assert result.exit_code == 0, result.output
    ours = pd.read_csv(tmp_path / "quality-index.csv", index_col="dataset")
    theirs = pd.read_csv(data_home / "published-tables.csv", index_col="dataset")
    assert ours.index.equals(theirs.index)
    assert ours.columns.equals(theirs.columns)
    gaps = (ours - theirs).filter(regex="^(?!t4|t7|.*mlp)").abs().to_numpy()
    assert gaps.size == 132
    assert (gaps <= 0.006).sum() >= 130
    assert f"{(gaps <= 0.006).sum()} of the 132 cells" in result.stdout
    assert ours["t4_micro"].mean() == pytest.approx(-0.62, abs=0.04)

    others = pd.read_csv(tmp_path / "other-scores.csv").query("model == 'svm'")
    micro = others.groupby("score")["micro"].mean()
    assert micro["Eq. 3, Gabriel graph"] == pytest.approx(-0.72, abs=0.01)
