"""The audit's mathematics, against slow and obvious references."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import check_grad
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn.datasets import make_blobs
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.tree import DecisionTreeClassifier

from gabriq import audit
from gabriq._audit import doubt, electorate, pooling
from gabriq._audit.near_copies import intrinsic_dimension
from gabriq._audit.voters import VOTERS, Vote, discriminant, forest, kernel
from gabriq._prepare.association import Association
from gabriq._prepare.dataset import load_dataset

RNG = np.random.default_rng(0)
X, Y = make_blobs(90, 4, centers=3, cluster_std=5, random_state=0)
CODES, EVERYONE, ALL_FITTED = Y.astype(np.uint32), np.arange(90), np.ones(90, bool)


def poll_of(table, y, **options):
    data = load_dataset(table, y, **options)
    codes, classes = data.labels
    groups = data.groups and data.groups.codes
    question = electorate.Question(
        data.features, codes, len(classes), data.order, groups, None, None, 1
    )
    return electorate.electorate(question).poll


def mixed_table(n=240):
    rng = np.random.default_rng(1)
    shop = rng.integers(40, size=n)
    y = np.where(rng.random(n) < 0.3, rng.integers(3, size=n), shop % 3)
    words = [" ".join(map("w{}".format, rng.integers(9 * k, 9 * k + 30, 9))) for k in y]
    return pd.DataFrame(
        {"x": y + rng.normal(size=n), "shop": [f"s{s}" for s in shop], "note": words}
    ), y


@pytest.mark.parametrize(
    "voter", ["neighbors", "discriminant", "kernel", "forest", "lookup", "terms"]
)
@pytest.mark.parametrize("n_alike", [1, 4])
def test_no_voter_sees_a_rows_own_label_or_its_groups(voter, n_alike):
    table, y = mixed_table()
    groups = None if n_alike == 1 else np.arange(len(y)) // n_alike
    poll = poll_of(table, y, groups=groups)
    before = VOTERS[voter](poll).shares
    for first in (0, 100):
        rows = slice(first, first + n_alike)
        codes = poll.codes.copy()
        codes[rows] = (codes[rows] + 1) % 3
        changed = type(poll)(
            **{**{f: getattr(poll, f) for f in poll.__match_args__}, "codes": codes}
        )
        changed.__dict__["priors"] = poll.priors
        after = VOTERS[voter](changed).shares
        assert_allclose(after[rows], before[rows], atol=2e-3)
        assert np.abs(after - before).max() > 0.01


def test_ranks_are_standardised_mean_ranks():
    values = RNG.integers(9, size=(90, 3)) ** 3 + 0.5
    ranks = rankdata(values, axis=0)
    expected = (ranks - ranks.mean(axis=0)) / ranks.std(axis=0)
    poll = poll_of(np.column_stack([values, X[:, 0]]), Y)
    assert_allclose(poll.ranks[:, :3], expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(50, 4), (5, 12)])
def test_whitening_gives_mahalanobis_distances(shape):
    sample, rows = RNG.normal(size=shape), RNG.normal(size=(7, shape[1]))
    ridge = (0.01 + shape[1] / shape[0]) * 2
    inverse = np.linalg.inv(sample.T @ sample / shape[0] + ridge * np.eye(shape[1]))
    whitened = discriminant.Whitener(sample, 2)(rows)
    assert_allclose(whitened @ whitened.T, rows @ inverse @ rows.T, atol=1e-10)


def test_the_discriminant_equals_a_refit_without_each_row():
    ridge, expected = (0.01 + 4 / 90) * X.var(axis=0).mean(), []
    for row in EVERYONE:
        others, labels = np.delete(X, row, 0), np.delete(Y, row)
        means, n = (
            np.array([others[labels == c].mean(axis=0) for c in range(3)]),
            np.bincount(labels),
        )
        residuals, arms = others - means[labels], X[row] - means
        inverse = np.linalg.inv(residuals.T @ residuals / 90 + ridge * np.eye(4))
        squares = np.einsum("ci,ij,cj->c", arms, inverse, arms)
        expected.append(softmax(np.log(n) - n / (n + 1) * squares / 2))
    model = discriminant.Discriminant(X, CODES, EVERYONE, 3)
    assert_allclose(model(EVERYONE, ALL_FITTED), expected, atol=1e-9)


def test_the_kernel_voter_equals_scikit_learns_leave_one_out_ridge():
    gamma = 1 / (2 * X[::9].var(axis=0).sum())
    features = Nystroem(gamma=gamma, n_components=10).fit(X[::9]).transform(X)
    ridge = RidgeCV(kernel._PENALTIES).fit(features, np.eye(3)[Y])
    expected = [
        RidgeCV([ridge.alpha_])
        .fit(np.delete(features, row, 0), np.eye(3)[np.delete(Y, row)])
        .predict(features[[row]])[0]
        for row in EVERYONE
    ]
    model = kernel.KernelRidge(X, np.full(4, np.inf), CODES, 3, 10, EVERYONE)
    assert_allclose(model(EVERYONE, ALL_FITTED), np.clip(expected, 0, None), atol=1e-7)


def test_a_trees_gains_equal_a_walk_down_each_rows_path():
    model = DecisionTreeClassifier(random_state=0).fit(X[::2], Y[::2])
    tree, rows, labels = model.tree_, X[1::2], Y[1::2]
    shares, expected = tree.value[:, 0], np.zeros(4)
    for path, label in zip(model.decision_path(rows).tolil().rows, labels, strict=True):
        for fork, child in pairwise(path):
            expected[tree.feature[fork]] += (shares[child] - shares[fork]) @ (
                np.eye(3)[label] - shares[0]
            )
    assert_allclose(
        forest._held_out_gains(tree, shares, model.apply(rows), labels), expected
    )


def random_ballots(n_classes, n=200):
    shares = RNG.dirichlet(np.ones(min(n_classes, 16)), (2, n)).astype(np.float32)
    classes = RNG.random((2, n, n_classes)).argsort()[..., :16].astype(np.int32)
    votes = [
        Vote(s, c if n_classes > 16 else None)
        for s, c in zip(shares, classes, strict=True)
    ]
    return votes, pooling.ballots(
        votes, RNG.dirichlet(np.full(n_classes, 9)), slice(None)
    )


@pytest.mark.parametrize("n_classes", [2, 5, 20, 150])
def test_the_pools_gradient_is_that_of_its_loss(n_classes):
    loss = pooling.PoolLoss(
        random_ballots(n_classes)[1], RNG.integers(n_classes, size=200), n_classes
    )
    at = loss.start + RNG.normal(0, 0.3, len(loss.start))
    assert (
        check_grad(lambda x: loss(x)[0], lambda x: loss(x)[1], at, epsilon=1e-6) < 0.01
    )


def test_among_many_classes_the_most_voted_are_weighed():
    votes, found = random_ballots(40)
    dense = np.zeros((2, 200, 40))
    for table, vote in zip(dense, votes, strict=True):
        np.put_along_axis(table, vote.classes, vote.shares, axis=1)
    assert_array_equal(found.classes.T, np.argsort(-dense.sum(axis=0))[:, :16])
    expected = np.take_along_axis(dense, found.classes.T[None], axis=2)
    assert_allclose(
        found.log_shares[:2], np.log(expected + 0.1 / 40).transpose(0, 2, 1), atol=1e-6
    )


def test_the_fit_recovers_one_sided_noise():
    rng = np.random.default_rng(0)
    p = rng.dirichlet([0.1] * 3, 20_000)
    true = (rng.random((20_000, 1)) > p.cumsum(axis=1)).sum(axis=1)
    labels = np.where((true == 0) & (rng.random(20_000) < 0.3), 2, true)
    sample = pooling.ballots(
        [Vote(p.astype(np.float32))], np.full(3, 1 / 3), slice(None)
    )
    noise = pooling.fit_pool(sample, labels, 3).noise
    transition = noise.table[noise.cells(np.arange(3)[:, None], np.arange(3))]
    assert_allclose(transition, [[0.7, 0, 0.3], [0, 1, 0], [0, 0, 1]], atol=0.03)


def test_doubt_is_the_posterior_of_a_wrong_label_with_the_allowance_added():
    labels = np.arange(300) % 3
    p = 0.8 * RNG.dirichlet(np.ones(3), 300) + 0.2 * np.eye(3)[labels]
    noise = pooling.Noise(RNG.uniform(0, 0.2, (3, 3)), 3)
    transition = np.where(np.eye(3), 1, noise.odds)
    transition /= transition.sum(axis=1, keepdims=True)
    rows = doubt.standing(p.T, np.repeat(np.arange(3)[:, None], 300, 1), labels, noise)
    joint, is_own = p * transition[:, labels].T, np.eye(3, dtype=bool)[labels]
    # Half of the votes are lost, which leaves the least allowance.
    wrong = (joint * ~is_own).sum(axis=1) + 0.2 * (p * ~is_own).max(axis=1)
    expected, is_lost = wrong / (wrong + joint[is_own]), p.argmax(axis=1) != labels
    found = doubt.DoubtModel(rows, labels, noise).doubt(rows, labels)
    assert_allclose(found, np.where(is_lost, expected, expected.clip(max=0.5)))


@pytest.mark.parametrize("expected", [False, True])
def test_the_test_against_chance_turns_at_four_standard_errors_of_shuffles(expected):
    rng = np.random.default_rng(0)
    p, labels = rng.dirichlet([3, 1, 1], 400), rng.choice(3, 400, p=[0.6, 0.3, 0.1])
    classes = np.repeat(np.arange(3)[:, None], 400, 1)
    shuffled = [p[np.arange(400), rng.permutation(labels)].sum() for _ in range(3000)]
    # Swapping labels between rows raises their vote step by step.
    z, goal = -np.inf, 4.2 if expected else 3.7
    while z < goal:
        a, b = rng.integers(400, size=2)
        if (
            0
            < p[a, labels[b]] + p[b, labels[a]] - p[a, labels[a]] - p[b, labels[b]]
            < 0.3
        ):
            labels[[a, b]] = labels[[b, a]]
        z = (p[np.arange(400), labels].sum() - np.mean(shuffled)) / np.std(shuffled)
    assert doubt.beats_chance(p.T, classes, labels, 3, 1) == expected


def test_kappa_is_the_agreement_of_pairs_beyond_chance():
    levels = RNG.integers(30, size=90)
    labels = np.where(RNG.random(90) < 0.7, levels % 3, Y)
    same_level, same_label = (
        (v[:, None] == v) & ~np.eye(90, dtype=bool) for v in (levels, labels)
    )
    paired = same_level.any(axis=1)
    agreement = np.mean(
        (same_level & same_label).sum(axis=1)[paired] / same_level.sum(axis=1)[paired]
    )
    chance = same_label.sum() / (90 * 89)
    found = Association((0,), EVERYONE, levels, labels, 3).decides
    assert found == pytest.approx((agreement - chance) / (1 - chance))


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_the_intrinsic_dimension_of_a_flat_in_many_columns(dimension):
    sample = (
        RNG.random((300, dimension))
        @ np.linalg.qr(RNG.normal(size=(20, 20)))[0][:dimension]
    )
    assert intrinsic_dimension(sample) == pytest.approx(dimension, rel=0.3)


@pytest.mark.slow
def test_beyond_every_sample_the_errors_are_found_in_any_row_order():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60_000, 3))
    wrong = rng.random(60_000) < 0.05
    y = (points[:, 0] * points[:, 1] > 0) ^ wrong
    rows, order = audit(points, y).rows, rng.permutation(60_000)
    assert rows["suspect"][wrong].mean() > 0.93
    assert rows["suspect"][~wrong].mean() < 0.01
    shuffled = audit(points[order], y[order], n_jobs=1).rows
    assert_allclose(shuffled["doubt"], rows["doubt"].iloc[order], atol=1e-9)
