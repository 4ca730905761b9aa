"""The one door through which every function and command takes a user's data."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._inputs.labels import NO_LABEL, Labels
from gabriq._inputs.points import Points

from .arguments import Arguments, split_arguments, stored_kind
from .candidates import close_columns
from .classes import check_classes, refuse_quantity, settle_classes
from .columns import GROUP, Kind, notes_on, unused
from .copies import find_originals
from .encoders.categories import ranked
from .encoding import Encoding
from .evidence import Rows
from .features import Features
from .findings import FINDINGS, lone_findings, own_findings
from .frames import Table
from .language_model import Embed
from .leaks import exact_copies, find_leaks
from .subjects import find_subjects


@dataclass(frozen=True, eq=False)
class Groups:
    """Rows that belong to one subject, and so are no evidence for each other."""

    codes: NDArray[np.intp]
    """Numbered in an order that no name or row order changes."""
    name: Hashable | None
    is_guess: bool


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features, a target, groups and row names. Nothing gives the target away."""

    table: Table
    """As given, but for the column of labels."""
    index: pd.Index
    encoding: Encoding
    features: Features
    order: Rows
    """The rows in an order that their values set. Any sample is drawn from it."""
    declared: frozenset[int]
    """The positions of the columns whose kind was given, and no guess."""
    labels: Labels | None = None
    label_notes: tuple[str, ...] = ()
    groups: Groups | None = None
    disputed: tuple[int, ...] = ()
    """The positions of the columns that may or may not be made from the label."""
    other_reading: Features | None = None
    """With those columns if `features` lacks them, and otherwise without them."""

    @property
    def points(self) -> Points:
        if len(self.index) == 1:
            raise ValueError("X has 1 sample, in which nothing varies; pass more rows")
        if not self.features.used:
            raise ValueError(
                f"X has no usable feature. {' '.join(self.notes)} Add measurements, "
                "categories or text, or declare a column's kind"
            )
        return self.features.points

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.label_notes, *notes_on(self.features.columns))


def load_dataset(
    X: Any,
    y: Any = None,
    *,
    ignore: Hashable | Iterable[Hashable] = (),
    kinds: Mapping[Any, Kind] | None = None,
    groups: Any = None,
    embed: Embed | None = None,
    n_threads: int = 1,
) -> Dataset:
    """Check and prepare the arguments of `gabriq.audit`. ``X`` is not changed."""
    given = split_arguments(X, y, ignore, kinds, groups)
    if given.labels is not None and not given.keeps_labels:
        refuse_quantity(given.labels)
    if isinstance(given.table, pd.DataFrame):
        for at in (
            set(own_findings(given.table)) - given.left_out.keys() - given.kinds.keys()
        ):
            name, kind = given.table.columns[at], stored_kind(given.table, at)
            given.left_out[at] = unused(name, kind, FINDINGS, leak=True)

    dataset = _encoded(given, {}, Encoding(embed, n_threads))
    if embed is not None and not any(
        c.kind == "text" and c.used for c in dataset.features.columns
    ):
        raise ValueError(
            "a model is named to embed text, but no column was read as text; declare "
            "one to be of the kind text"
        )
    if dataset.labels is None:
        return dataset
    if not given.keeps_labels:
        dataset = _with_classes_settled(dataset, dataset.labels)
    labels = dataset.labels
    assert labels is not None
    check_classes(labels)

    declared = set(given.kinds)
    independent = _independent(dataset)
    subjects = find_subjects(dataset.features, *independent, declared)
    if subjects.telling and dataset.groups is None:
        as_categories: dict[int, Kind] = dict.fromkeys(subjects.telling, "category")
        again = _encoded(given, as_categories, Encoding(embed, n_threads))
        dataset = replace(again, labels=labels, label_notes=dataset.label_notes)
        independent = _independent(dataset)
    elif subjects.group is not None and dataset.groups is None:
        dataset = _grouped_by(dataset, subjects.group)
    return _without_leaks(dataset, independent, declared)


def _encoded(
    given: Arguments, more_kinds: dict[int, Kind], encoding: Encoding
) -> Dataset:
    keys = []
    if given.labels is not None:
        codes = np.minimum(given.labels.codes, len(given.labels.classes))
        # Classes are ranked by size, so that their names change as little as can be.
        keys = [ranked(codes.astype(np.intp), len(given.labels.classes) + 1, [])[0]]
    tie_breaks = np.square(keys[0], dtype=np.int64) if keys else None
    features = encoding.fit_transform(
        given.table, given.left_out, given.kinds | more_kinds, tie_breaks
    )
    groups = None
    if given.groups is not None:
        if not given.groups.any():
            raise ValueError(
                "all rows are in one group, so none can vote; name a column of subjects"
            )
        whole = (features.fingerprints * 1e4).round().astype(np.int64)
        codes = ranked(given.groups, given.groups.max() + 1, [whole, *keys])[0]
        groups = Groups(codes, given.group_name, is_guess=False)
        keys.insert(0, codes)
    ids = [
        c.levels
        for at, c in features.cells.items()
        if c.levels is not None and not features.columns[at].used
    ]
    order = _order(features.fingerprints, [*ids, *keys])
    return Dataset(
        given.table,
        given.row_names,
        encoding,
        features,
        order,
        frozenset(given.kinds),
        given.labels,
        groups=groups,
    )


def _order(
    fingerprints: NDArray[np.float64], tie_breaks: list[NDArray[np.intp]]
) -> Rows:
    order = np.argsort(fingerprints)
    has_ties = not np.diff(fingerprints[order]).all()
    return np.lexsort((*tie_breaks, fingerprints)) if has_ties else order


def _labelled(dataset: Dataset) -> tuple[Rows, NDArray[np.uint32], int]:
    """The rows that have a label, in order; every row's code; and how many classes."""
    assert dataset.labels is not None
    codes, classes = dataset.labels
    return dataset.order[codes[dataset.order] != NO_LABEL], codes, len(classes)


def _independent(dataset: Dataset) -> tuple[Rows, NDArray[np.uint32], int]:
    """As `_labelled`, without copies, among which any column goes with the label."""
    rows, codes, n_classes = _labelled(dataset)
    originals = find_originals(dataset.features, codes, dataset.order)
    kept = rows[originals[rows] == rows]
    return kept if len(kept) > n_classes else rows, codes, n_classes


def _with_classes_settled(dataset: Dataset, labels: Labels) -> Dataset:
    @cache
    def points() -> Points:
        # A copy of the label would set every spelling and placeholder apart.
        close = close_columns(dataset.features, *_labelled(dataset))
        return dataset.features.without(list(exact_copies(close))).points

    labels, notes = settle_classes(labels, points, dataset.order)
    return replace(dataset, labels=labels, label_notes=notes)


def _grouped_by(dataset: Dataset, position: int) -> Dataset:
    column, features = dataset.features.columns[position], dataset.features
    # Numbered as they first come in the order of the rows, which no name changes.
    codes = np.empty(len(dataset.order), np.intp)
    codes[dataset.order] = pd.factorize(features.levels(position)[dataset.order])[0]
    record = replace(column, kind="id").left_out(GROUP)
    groups = Groups(codes, column.name, is_guess=True)
    return replace(
        dataset, features=features.with_columns({position: record}), groups=groups
    )


def _without_leaks(
    dataset: Dataset, labelled: tuple[Rows, NDArray[np.uint32], int], declared: set[int]
) -> Dataset:
    def without(features: Features, leaks: Mapping[int, str]) -> Features:
        return features.with_columns(
            {
                at: features.columns[at].left_out(what, leak=True)
                for at, what in leaks.items()
            }
        )

    groups = None if dataset.groups is None else dataset.groups.codes
    lone = set(lone_findings(dataset.features, *labelled)) - declared
    features = without(dataset.features, dict.fromkeys(lone, FINDINGS))
    copies, disputed = find_leaks(features, *labelled, declared, groups)
    kept = without(features, copies)
    other_reading = None
    if removed := [at for at in disputed if at in copies]:
        disputed = removed
        other_reading = without(
            features, {at: copies[at] for at in copies.keys() - removed}
        )
    elif disputed:
        other_reading = kept.without(disputed)
    if kept.points.shape != dataset.features.points.shape:
        # Sorted as if the table never had those columns, it gives the same result.
        places = np.argsort(dataset.order)
        dataset = replace(dataset, order=_order(kept.fingerprints, [places]))
    return replace(
        dataset, features=kept, disputed=tuple(disputed), other_reading=other_reading
    )
