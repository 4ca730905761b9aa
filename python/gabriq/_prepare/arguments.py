"""Separating a call's arguments into a table, labels, groups and row names."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._inputs.labels import NO_LABEL, Labels, encode_labels
from gabriq._inputs.options import check_choice
from gabriq._inputs.points import check_one_per_row
from gabriq._text.names import find_column

from .columns import ASKED, GROUP, Column, FoundKind, Kind, unused
from .frames import Table, as_frame, as_table


class Arguments(NamedTuple):
    table: Table
    """Without the column of labels."""
    row_names: pd.Index
    labels: Labels | None
    keeps_labels: bool
    """Whether the labels were declared categories, and so are taken as they are."""
    groups: NDArray[np.intp] | None
    group_name: Hashable | None
    left_out: dict[int, Column]
    kinds: dict[int, Kind]


def split_arguments(
    X: Any,
    y: Any,
    ignore: Hashable | Iterable[Hashable],
    kinds: Mapping[Any, Kind] | None,
    groups: Any,
) -> Arguments:
    table = as_table(X)
    names = (
        table.columns.tolist()
        if isinstance(table, pd.DataFrame)
        else range(table.shape[1])
    )
    index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
    if kinds is not None and not isinstance(kinds, Mapping):
        raise ValueError(
            f'kinds must be a dict such as {{"zip": "category"}}, got {kinds!r}'
        )
    for name, kind in (kinds or {}).items():
        check_choice(f"the kind of column {name!r}", kind, get_args(Kind))
    declared = {_position(names, name): kind for name, kind in (kinds or {}).items()}
    ignored = (
        [ignore]
        if isinstance(ignore, str) or not isinstance(ignore, Iterable)
        else ignore
    )
    left_out = {
        at: unused(names[at], declared.get(at) or stored_kind(table, at), ASKED)
        for at in (_position(names, name) for name in ignored if name is not None)
    }

    labels = label_column = None
    if y is not None:
        y, label_column = _vector(table, index, y, "y")
        labels = _encoded(y, "y", table.shape[0])
        if label_column is None and isinstance(table, pd.DataFrame):
            label_column, source = _column_behind(table, y, labels)
            for at in source:
                left_out[at] = unused(
                    names[at], stored_kind(table, at), "the source of y", leak=True
                )
        if index is None and isinstance(y, pd.Series) and label_column is None:
            index = y.index

    group_codes = group_name = None
    if groups is not None:
        groups, column = _vector(table, index, groups, "groups")
        group_name = getattr(groups, "name", None)
        if column is None and isinstance(group_name, str) and group_name in names:
            column = _position(names, group_name)
        if column is not None:
            if column == label_column:
                raise ValueError("the groups are the labels; name a column of subjects")
            left_out[column] = unused(names[column], "id", GROUP)
        group_codes = _each_gap_alone(_encoded(groups, "groups", table.shape[0]))

    keeps_labels = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    if label_column is not None:
        assert isinstance(table, pd.DataFrame)
        keeps_labels |= declared.get(label_column) == "category"
        kept = [at for at in range(len(names)) if at != label_column]
        table = table.iloc[:, kept]
        left_out = {
            new: left_out[old] for new, old in enumerate(kept) if old in left_out
        }
        declared = {
            new: declared[old] for new, old in enumerate(kept) if old in declared
        }
    index = pd.RangeIndex(table.shape[0]) if index is None else index
    return Arguments(
        table, index, labels, keeps_labels, group_codes, group_name, left_out, declared
    )


def stored_kind(table: Table, position: int) -> FoundKind:
    """The kind that a column's type suggests, without a look at its cells."""
    dtype = (
        table.dtypes.iloc[position] if isinstance(table, pd.DataFrame) else table.dtype
    )
    if isinstance(dtype, pd.CategoricalDtype):
        return "category"
    return (
        "date" if dtype.kind == "M" else "number" if dtype.kind in "biufm" else "text"
    )


def _position(names: Sequence[Hashable], name: Any) -> int:
    texts = [str(known) for known in names]
    found = str(find_column(texts, str(name)))
    if texts.count(found) > 1:
        raise ValueError(f"several columns are called {found!r}; rename all but one")
    return texts.index(found)


def _vector(
    table: Table, index: pd.Index | None, values: Any, argument: str
) -> tuple[Any, int | None]:
    """The values, or those of the column that they name, with its position."""
    if np.isscalar(values):
        if not isinstance(table, pd.DataFrame):
            raise ValueError(
                f"{argument} is {values!r}, but X has no column names; pass its values"
            )
        position = _position(table.columns.tolist(), values)
        return table.iloc[:, position], position
    frame = None if isinstance(values, np.ndarray | list) else as_frame(values)
    if frame is None or frame.shape[1] != 1:
        return values, None
    column = frame.iloc[:, 0]
    if isinstance(values, pd.Series):
        column.name = values.name
    if index is not None and isinstance(values, pd.Series | pd.DataFrame):
        check_same_order(index, column.index, argument)
    return column, None


def check_same_order(index: pd.Index, other: pd.Index, argument: str) -> None:
    """Rows are matched by position, which two indexes may contradict."""
    if len(other) == len(index) and not other.equals(index) and other.isin(index).all():
        raise ValueError(
            f"X and {argument} have the same index in different orders; pass "
            f"{argument}.loc[X.index] to match them by index, or {argument}.to_numpy() "
            "to match them by position"
        )


def _encoded(values: Any, argument: str, n_rows: int) -> Labels:
    labels = encode_labels(values, name=argument, allow_missing=True)
    check_one_per_row(argument, len(labels.codes), n_rows)
    return labels


def _column_behind(
    table: pd.DataFrame, y: Any, labels: Labels
) -> tuple[int | None, list[int]]:
    """The column that ``y`` is, or else the one that it is made from and named for."""
    name = getattr(y, "name", None)
    if name is None or table.columns.tolist().count(name) != 1:
        return None, []
    position = table.columns.tolist().index(name)
    column = encode_labels(table.iloc[:, position], allow_missing=True)
    if np.array_equal(column.codes, labels.codes):
        return position, []
    return None, [position] if isinstance(name, str) else []  # A number proves nothing.


def _each_gap_alone(groups: Labels) -> NDArray[np.intp]:
    gaps = groups.codes == NO_LABEL
    return np.where(gaps, len(groups.classes) + np.cumsum(gaps) - 1, groups.codes)
