"""Extremely randomised trees (Geurts et al. 2006), for rules and interactions."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils.extmath import randomized_svd

from gabriq._audit.poll import Floats, Poll
from gabriq._prepare.columns import Levels
from gabriq._prepare.evidence import Rows, spread_over

from .vote import Vote, blank_vote, chunks

_ROUNDS = 24  # Each grows two trees, of which one votes on a row.
_WEIGHED_ROUNDS = 8  # those that measure the columns' importance
_FIT_ROWS = 10_000  # for one tree
_LARGER_LEAVES = 150, 1000  # rows, from which a leaf holds at least two, and three
_TRIED_COLUMNS = 48
_MOST_CLASSES = 100
_DENSE_COMPONENTS = 16
_FEW_LEVELS = 32
_IMAGINED_ROWS = 2  # that pull a rare category's score to the mean


class _Table(NamedTuple):
    """The features as trees take them: one column for each number or category."""

    numbers: NDArray[np.float32]
    categories: list[Levels]
    coordinates: list[NDArray[np.intp]]
    """Those behind each number, and then each category."""


class _Round(NamedTuple):
    leaves: NDArray[np.uint16]
    """For each row, a node of the tree that was not grown on it."""
    shares: NDArray[np.float32]
    """(node, class)"""
    gains: NDArray[np.float64]
    """Of each column of the table."""


def vote(poll: Poll) -> Vote | None:
    """Each round halves the rows, or the groups, and each half votes on the other."""
    if poll.is_dense.all() or poll.n_classes > _MOST_CLASSES:
        return None
    table = _as_table(poll)
    units = poll.units
    with ThreadPoolExecutor(poll.n_threads) as pool:
        try:
            rounds = list(
                pool.map(lambda seed: _grow(poll, table, units, seed), range(_ROUNDS))
            )
        finally:
            pool.shutdown(cancel_futures=True)
    found = blank_vote(poll)
    for part in chunks(len(units), poll.n_classes):
        total = sum(one.shares.take(one.leaves[part], axis=0) for one in rounds)
        found.put(part, np.asarray(total) / _ROUNDS)
    importances = np.zeros(len(poll.is_dense))
    for coordinates, gain in zip(
        table.coordinates, np.sum([one.gains for one in rounds], axis=0), strict=True
    ):
        importances[coordinates] += gain / len(coordinates)
    return found._replace(importances=importances)


def _as_table(poll: Poll) -> _Table:
    features, is_number = poll.features, ~poll.is_dense
    categories, of_categories = [], []
    for position, cells in sorted(features.cells.items()):
        if cells.levels is not None and features.columns[position].used:
            categories.append(cells.levels)
            of_categories.append(features.coordinates(position))
            is_number[of_categories[-1]] = False
    numbers, owners = poll.ranks.compress(is_number, axis=1), features.owners[is_number]
    for position, cells in features.cells.items():
        if (
            cells.gaps is not None
        ):  # Below all values, so that a split can single them out.
            for at in np.flatnonzero(owners == position):
                numbers[cells.gaps, at] = numbers[:, at].min() - 1
    coordinates = list(np.flatnonzero(is_number)[:, None])
    if len(dense := np.flatnonzero(poll.is_dense)):
        sample = poll.ranks[np.ix_(spread_over(poll.order, 2000), dense)]
        axes = randomized_svd(
            sample - sample.mean(axis=0), _DENSE_COMPONENTS, random_state=0
        )[2]
        components = np.einsum("ij,kj->ik", poll.ranks[:, dense], axes)
        numbers = np.hstack([numbers, components])
        coordinates += [dense] * len(axes)
    return _Table(
        numbers.astype(np.float32, copy=False), categories, coordinates + of_categories
    )


def _grow(poll: Poll, table: _Table, units: NDArray[np.intp], seed: int) -> _Round:
    rng = np.random.default_rng(seed)
    side = (rng.permutation(units.max() + 1) % 2 == 0)[units]
    leaves, shares = np.zeros(len(units), np.uint16), [poll.priors[None]]
    gains = np.zeros(len(table.coordinates))
    for is_train in (side, ~side):
        train = spread_over(poll.labelled[is_train[poll.labelled]], _FIT_ROWS)
        test = np.flatnonzero(~is_train)
        # With under two rows for a class, the usual shares are as good as a tree.
        n_present = np.count_nonzero(np.bincount(poll.codes[train]))
        if not n_present or len(train) < 2 * n_present or not len(test):
            continue
        known, new = _encoded(table, poll, train, test, rng)
        tree = _new_tree(len(train), known.shape[1], seed, rng)
        with config_context(skip_parameter_validation=True, assume_finite=True):
            tree.fit(known, poll.codes[train], check_input=False)
        nodes = np.zeros((tree.tree_.node_count, poll.n_classes))
        nodes[:, tree.classes_] = tree.tree_.value[:, 0]
        leaves[test] = sum(map(len, shares)) + tree.tree_.apply(new)
        shares.append(nodes)
        if seed < _WEIGHED_ROUNDS:
            checked = spread_over(poll.labelled[~is_train[poll.labelled]], _FIT_ROWS)
            reached = leaves[checked] - sum(map(len, shares[:-1]))
            gains += _held_out_gains(tree.tree_, nodes, reached, poll.codes[checked])
    return _Round(leaves, np.vstack(shares, dtype=np.float32), gains)


def _new_tree(n_rows: int, width: int, seed: int, rng: np.random.Generator) -> Any:
    """Random cuts are quick and smooth. Sharp rules need some trees with the best."""
    seeks_best = seed % 3 == 0
    tried = min(max(int(width**0.5), width // 3), _TRIED_COLUMNS // 3)
    return ExtraTreeClassifier(
        splitter="best" if seeks_best else "random",
        min_samples_leaf=1 + int(np.searchsorted(_LARGER_LEAVES, n_rows)),
        max_features=tried if seeks_best else min(width, _TRIED_COLUMNS),
        random_state=np.random.RandomState(np.random.PCG64(rng.integers(2**31))),
    )


def _encoded(
    table: _Table, poll: Poll, train: Rows, test: Rows, rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The training and the test rows, with each category as one number.

    That is the mean, over its training rows, of a random score for each class
    (Micci-Barreca 2001). Among many values, a training row would give its own label
    away through it, so it gets the mean over two other thirds of those rows.
    """
    if not table.categories:
        return table.numbers.take(train, axis=0), table.numbers.take(test, axis=0)
    n_numbers, width = table.numbers.shape[1], len(table.coordinates)
    known, new = (np.empty((len(rows), width), np.float32) for rows in (train, test))
    known[:, :n_numbers], new[:, :n_numbers] = table.numbers[train], table.numbers[test]
    thirds = np.arange(len(train)) % 3
    labels = np.argsort(np.argsort(poll.priors))[poll.codes[train]]  # by size, not name
    for at, levels in enumerate(table.categories, n_numbers):
        scores = rng.normal(size=poll.n_classes)[labels]
        scores -= scores.mean()
        n_levels, own = levels.max() + 1, levels[train]
        cells = 3 * own + thirds
        sums = np.bincount(cells, scores, 3 * n_levels).reshape(-1, 3)
        sizes = np.bincount(cells, minlength=3 * n_levels).reshape(-1, 3)
        total, size = sums.sum(axis=1), sizes.sum(axis=1) + _IMAGINED_ROWS
        new[:, at], known[:, at] = (total / size)[levels[test]], (total / size)[own]
        if n_levels > _FEW_LEVELS:
            known[:, at] = ((total[:, None] - sums) / (size[:, None] - sizes)).ravel()[
                cells
            ]
    return known, new


def _held_out_gains(
    tree: Any, shares: Floats, leaves: NDArray[Any], labels: NDArray[Any]
) -> NDArray[np.float64]:
    """How much each column's splits raise the shares of held-out rows' own labels.

    Unlike the gain on the training rows, it is zero on average for a useless column,
    however many values that has (Li, Wang, Basu, Kumbier and Yu 2019).
    """
    n_nodes, n_classes = shares.shape
    left, right = tree.children_left, tree.children_right
    # Nodes are numbered depth first, so a subtree runs from its root to its last leaf.
    last = np.where(right < 0, np.arange(n_nodes), right)
    for _ in range(int(tree.max_depth).bit_length()):
        last = last[last]
    cells = (leaves.astype(np.intp) + 1) * n_classes + labels
    before = (
        np.bincount(cells, minlength=(n_nodes + 1) * n_classes)
        .reshape(-1, n_classes)
        .cumsum(axis=0)
    )
    counts = before[last + 1] - before[:-1]
    # Less the usual shares, so that a split earns nothing by favouring a common class.
    excess = counts - counts.sum(axis=1, keepdims=True) * shares[0]
    forks = np.flatnonzero(left >= 0)
    gains = sum(
        np.einsum("nc,nc->n", shares[child] - shares[forks], excess[child])
        for child in (left[forks], right[forks])
    )
    return np.bincount(tree.feature[forks], gains, tree.n_features).astype(float)
