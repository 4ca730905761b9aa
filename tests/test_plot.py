import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from scipy.stats import binomtest
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.decomposition import PCA
from sklearn.naive_bayes import GaussianNB

import gabriq
from gabriq import plot

AUDIT_PLOTS = [plot.graph, plot.class_quality, plot.overlap, plot.suspect]


def blank():
    return Figure(layout="constrained").subplots()


def texts(ax):
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return [text.get_text() for text in ax.figure.findobj(Text)]


def names(labels):
    return [label.get_text() for label in labels]


def dots(ax):
    return np.asarray(ax.collections[1].get_offsets())


@pytest.fixture(scope="module")
def wine():
    X, y = load_wine(return_X_y=True, as_frame=True)
    y = np.array(["_first", r"$\bad{$", "<b>&\n"], dtype=object)[y]
    y[10], y[20] = y[-1], None
    return gabriq.audit(X.rename(index="${}^$".format), y)


@pytest.fixture(scope="module")
def crowd():
    X, y = make_blobs(1540, 6, centers=77, cluster_std=2.5, random_state=0)
    return gabriq.audit(X, [f"a_rather_long_name_for_the_class_{c}" for c in y])


@pytest.mark.parametrize("draw", AUDIT_PLOTS)
def test_plots_use_the_given_axes_and_keep_names_as_text(wine, draw):
    ax = blank()
    assert draw(wine, ax=ax) is ax
    assert {"_first", r"<b>&\n"} <= {text.removeprefix("Class ") for text in texts(ax)}


@pytest.mark.parametrize("draw", AUDIT_PLOTS)
def test_without_axes_a_new_pyplot_figure_is_made(wine, draw):
    matplotlib.use("agg")
    from matplotlib import pyplot

    before = pyplot.get_fignums()
    figure = draw(wine).figure
    assert pyplot.get_fignums() == [*before, figure.number]
    pyplot.close(figure)


def test_a_plane_is_drawn_as_it_is_with_exactly_the_gabriel_edges():
    rng = np.random.default_rng(0)
    X, quality = rng.random((40, 2)), rng.random(40)
    arms = X[None] - X[:, None]
    joined = np.triu((np.einsum("wpd,wqd->wpq", arms, arms) >= 0).all(axis=0), 1)

    ax = plot.graph(X, quality, ax=blank())

    drawn = {frozenset(map(tuple, ends)) for ends in ax.collections[0].get_segments()}
    assert drawn == {frozenset(map(tuple, X[pair])) for pair in np.argwhere(joined)}
    worst_last = np.argsort(-quality)
    assert_array_equal(dots(ax), X[worst_last])
    assert_array_equal(ax.collections[1].get_array(), quality[worst_last])


def test_the_principal_plane_matches_scikit_learn():
    X = np.random.default_rng(0).normal(size=(50, 5)) * [5, 3, 1, 1, 1]
    ax = plot.graph(X, np.linspace(1, 0, 50), projection="pca", ax=blank())
    pca = PCA(2).fit(X)
    assert_allclose(pdist(dots(ax)), pdist(pca.transform(X)))
    assert f"1 of 5 ({pca.explained_variance_ratio_[0]:.0%}" in ax.get_xlabel()


def test_the_layout_keeps_clusters_apart_in_any_row_order():
    X, y = make_blobs(600, 30, centers=20, cluster_std=4, random_state=0)
    quality = np.linspace(1, 0, 600)
    ax = plot.graph(X, quality, ax=blank())
    nearest = cdist(dots(ax), dots(ax)).argsort(axis=1)[:, 1]
    assert np.mean(y[nearest] == y) > 0.95
    assert "30 dimensions laid out in 2" in ax.get_xlabel()
    assert_array_equal(dots(plot.graph(X[::-1], quality[::-1], ax=blank())), dots(ax))


def test_a_sample_keeps_the_worst_rows_and_says_so():
    rng = np.random.default_rng(0)
    X, quality = rng.random((100_000, 2)), rng.random(100_000)
    ax = plot.graph(X, quality, ax=blank())
    assert len(dots(ax)) == 3000
    assert_array_equal(dots(ax)[::-1][:10], X[quality.argsort()[:10]])
    assert "3,000 of 100,000 rows" in ax.get_xlabel()


def test_the_sample_does_not_depend_on_the_row_order():
    rng = np.random.default_rng(0)
    X, quality = rng.integers(0, 9, (500, 3)), rng.choice([0, 1, np.nan], 500)
    first, second = (
        dots(plot.graph(X[order], quality[order], max_rows=50, ax=blank()))
        for order in (np.arange(500), rng.permutation(500))
    )
    assert_array_equal(first, second)


@pytest.mark.parametrize(
    "X",
    [np.ones((1, 3)), np.ones((500, 4)), np.eye(3)[:2], np.c_[:5], np.eye(4) * 1e200],
    ids=["one row", "copies", "two rows", "one column", "huge"],
)
def test_degenerate_points_are_all_drawn(X):
    ax = plot.graph(X, np.ones(len(X)), ax=blank())
    assert "Quality" in texts(ax)
    assert np.isfinite(dots(ax)).sum() == 2 * len(X)


def test_suspects_are_ringed_and_unlabelled_rows_are_kept(wine):
    ax = plot.graph(wine, ax=blank())
    assert len(dots(ax)) == len(wine.rows)
    assert len(ax.collections[2].get_offsets()) == len(wine.suspects) > 0


def test_bars_are_the_weakest_classes(crowd):
    ax = plot.class_quality(crowd, ax=blank())
    groups = crowd.rows.groupby("label")
    weakest = groups["quality"].mean().nsmallest(20)
    assert_allclose([bar.get_width() for bar in ax.patches], weakest)
    counts = [f"{n} of 20" for n in groups["suspect"].sum()[weakest.index]]
    assert names(ax.child_axes[0].get_yticklabels()) == counts
    assert "20 weakest of 77" in ax.get_xlabel()


def test_the_matrix_starts_at_the_worst_pair_and_matches_the_audit(crowd):
    ax = plot.overlap(crowd, ax=blank())
    numbers = [name.split("_")[-1].split()[0] for name in names(ax.get_yticklabels())]
    shown = [f"a_rather_long_name_for_the_class_{number}" for number in numbers]
    cells = ax.collections[0].get_array()
    assert_allclose(cells.data, crowd.overlap.loc[shown, shown])
    assert cells[0, 1] == (crowd.overlap - np.eye(77)).max(axis=None)
    assert "16 most confused of 77" in ax.get_xlabel()


@pytest.mark.parametrize("draw", [plot.class_quality, plot.overlap])
@pytest.mark.parametrize("options", [{}, {"max_classes": 77}])
@pytest.mark.slow
def test_class_names_do_not_collide(crowd, draw, options):
    matplotlib.use("agg")
    from matplotlib import pyplot

    ax = draw(crowd, **options)
    ax.figure.draw_without_rendering()
    for labels in ax.get_xticklabels(), ax.get_yticklabels():
        boxes = [label.get_window_extent() for label in labels]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    pyplot.close(ax.figure)


def test_a_suspects_neighbours_stand_at_their_true_distances(wine):
    ax = plot.suspect(wine, ax=blank())
    assert ax.get_title().startswith("Row $10^$")
    around = wine.rows.index.get_indexer(names(ax.texts))
    distances = np.linalg.norm(wine.points - wine.points[10], axis=1)
    assert_array_equal(around[:12], distances.argsort()[1:13])
    assert set(wine.rows["neighbors"].iloc[10]) <= set(names(ax.texts))
    xy = np.vstack([marks.get_offsets() for marks in ax.collections])
    radii = np.sort(np.hypot(*xy.T))[1:]
    assert_allclose(radii, distances[around] / distances[around].max())


def test_a_row_is_chosen_by_index_or_by_position(wine):
    assert "Row $20^$: no label" in plot.suspect(wine, "$20^$", ax=blank()).get_title()
    X, y = load_wine(return_X_y=True)
    repeated = gabriq.audit(pd.DataFrame(X, index=np.arange(178) // 2), y)
    assert "Row 3:" in plot.suspect(repeated, position=7, ax=blank()).get_title()
    with pytest.raises(ValueError, match=r"2 rows have .* position="):
        plot.suspect(repeated, 3)


def test_error_rates_have_wilson_intervals():
    quality = [0.0] * 10 + [1.0] * 20 + [np.nan]
    errors = [1] * 7 + [0] * 22 + [1, 1]
    ax = plot.quality_vs_error(quality, errors, ax=blank())
    assert_allclose(ax.lines[0].get_xydata(), [[0, 0.7], [1, 0.05]])
    band = ax.collections[0].get_paths()[0].vertices
    for x, wrong, n in (0, 7, 10), (1, 1, 20):
        expected = binomtest(wrong, n).proportion_ci(method="wilson")
        assert_allclose(np.unique(band[band[:, 0] == x, 1]), expected, rtol=1e-6)


def test_a_study_gives_a_line_for_each_model():
    models = {"_bayes": GaussianNB(), "$blunt^$": GaussianNB(var_smoothing=1)}
    study = gabriq.correlation_study(
        *load_iris(return_X_y=True), models, cv=3, n_jobs=1
    )
    ax = plot.quality_vs_error(study, index="count", bins=1, ax=blank())
    means = study.rows.groupby("model", sort=False)[["count", "error"]].mean()
    assert_allclose([line.get_xydata()[0] for line in ax.lines], means)
    assert set(models) <= set(texts(ax))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: plot.graph(a.points), "audit alone"),
        (lambda a: plot.graph(a.points, [0.5]), "each of the 178 rows"),
        (lambda a: plot.graph(a.points, np.arange(178)), "from 0 to 1"),
        (lambda a: plot.graph(a, projection="umap"), "projection"),
        (lambda a: plot.graph(a, max_rows=0), "max_rows"),
        (lambda a: plot.overlap(a.overlap), "gabriq.audit"),
        (lambda a: plot.class_quality(a, max_classes=None), "max_classes"),
        (lambda a: plot.suspect(a, "nowhere"), "0 rows have"),
        (lambda a: plot.suspect(a, position=178), "0 to 177"),
        (lambda a: plot.quality_vs_error(a), "study alone"),
        (lambda a: plot.quality_vs_error([0.5], [0, 1]), "one of each"),
        (lambda a: plot.quality_vs_error([0.5], [2]), "true or false"),
        (lambda a: plot.quality_vs_error([np.nan], [1]), "no row has"),
    ],
)
def test_bad_arguments_name_the_remedy(wine, call, message):
    with pytest.raises(ValueError, match=message):
        call(wine)
