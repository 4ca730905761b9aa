"""Matching answers to rows and classes, and putting them into the labels."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._audit.poll import Codes
from gabriq._inputs.labels import NO_LABEL
from gabriq._prepare.frames import as_frame, as_table
from gabriq._text.names import find_column, listed, quoted
from gabriq._text.spelling import label_key


def labels_as_given(X: Any, y: Any, index: pd.Index) -> pd.Series:
    """A copy of the labels that `audit` accepted, in their own type and spelling."""
    # pandas would make floats of the integers around a gap.
    if np.ma.is_masked(y):
        y = y.tolist()
    elif hasattr(y, "to_pylist") and y.null_count:  # Arrow
        y = y.to_pylist()
    if np.isscalar(y):
        table = as_table(X)
        assert isinstance(table, pd.DataFrame)
        names = [str(name) for name in table.columns]
        y = table.iloc[:, names.index(str(find_column(names, str(y))))]
    elif isinstance(y, np.ndarray):
        y = np.asarray(y).ravel()
        y = y.astype(object if y.dtype.kind in "SUT" else y.dtype.newbyteorder("="))
    elif isinstance(y, list | tuple):
        y = _narrowed(np.array(y, object).ravel())
    elif not isinstance(y, pd.Series) and (frame := as_frame(y)) is not None:
        y = frame.iloc[:, 0]
    dtype = object if getattr(y, "dtype", None) == np.dtype(object) else None
    return pd.Series(y, dtype=dtype, copy=True).set_axis(index)


def by_position(answers: Any, index: pd.Index) -> dict[int, Any]:
    if not isinstance(answers, Mapping | pd.Series):
        raise TypeError(
            "answers must be a dict or a Series from index values to labels, such as "
            f"{{{quoted(index[:1].tolist()[0])}: label}}, got {type(answers).__name__}"
        )
    found: dict[int, Any] = {}
    for row, label in answers.items():
        position = _position(row, index)
        if position in found:
            raise ValueError(f"row {quoted(row)} is answered twice; keep one answer")
        found[position] = label
    return found


def _position(row: Hashable, index: pd.Index) -> int:
    try:
        place = index.get_loc(row)
    except (KeyError, TypeError, pd.errors.InvalidIndexError):
        raise ValueError(
            f"no row has the index value {quoted(row)}; name rows as the index of "
            f"rows does, as in {quoted(index[:1].tolist()[0])}"
        ) from None
    if isinstance(place, int | np.integer):
        return int(place)
    positions = np.arange(len(index))[place]
    if len(positions) != 1:
        raise ValueError(
            f"{len(positions):,} rows have the index value {quoted(row)}; audit a "
            "table with a unique index, as reset_index() gives"
        )
    return int(positions[0])


class Spellings:
    """The class that an answer names, however it is written."""

    def __init__(self, classes: pd.Index, given: pd.Series, codes: Codes) -> None:
        self._classes = classes.tolist()
        self._exact = {name: code for code, name in enumerate(self._classes)}
        self._loose: dict[str, list[int]] = {}
        for code, name in enumerate(self._classes):
            self._loose.setdefault(_key(name), []).append(code)
        is_first = ~given.duplicated().to_numpy() & given.notna().to_numpy()
        for spelling, code in zip(given[is_first], codes[is_first], strict=True):
            self._exact.setdefault(spelling, int(code))
        self._placeholders = {_key(s) for s, c in self._exact.items() if c == NO_LABEL}

    def read(self, answer: Any, row: Hashable) -> tuple[int, Any]:
        """The class's code and name. All new classes share the next free code."""
        subject = f"the answer for row {quoted(row)}"
        if not pd.api.types.is_hashable(answer):
            raise ValueError(f"{subject} must be one label, got {quoted(answer)}")
        is_gap = pd.isna(answer) is True or answer in (np.inf, -np.inf)
        if is_gap or not _key(answer) or _key(answer) in self._placeholders:
            raise ValueError(
                f"{subject} is {quoted(answer)}, which is no label; give the row's own "
                "label to keep it, or leave the row out"
            )
        codes = (
            [self._exact[answer]]
            if answer in self._exact
            else self._loose.get(_key(answer), [])
        )
        if len(codes) > 1:
            alike = listed([self._classes[code] for code in codes], "label")
            raise ValueError(f"{subject} may mean the {alike}; spell it as one of them")
        if codes:
            return codes[0], self._classes[codes[0]]
        return len(self._classes), self._like_the_classes(answer)

    def _like_the_classes(self, answer: Any) -> Any:
        """A new "7" among numbers is 7, and a new 7 among texts is "7"."""
        if all(isinstance(name, str) for name in self._classes):
            return str(answer)
        if isinstance(answer, str) and pd.api.types.is_number(self._classes[0]):
            with suppress(ValueError):
                if np.isfinite(number := pd.to_numeric(answer)):
                    return number
        return answer


def _key(label: Any) -> str:
    return str(label_key(str(label)))


def with_answers(given: pd.Series, rows: NDArray[np.intp], labels: list[Any]) -> Any:
    """The labels' type is widened only if it cannot hold a new class."""
    result = given.copy()
    if isinstance(given.dtype, pd.CategoricalDtype):
        new = {label for label in labels if label not in given.dtype.categories}
        result = result.cat.add_categories(sorted(new, key=str))
    if not labels:
        return result
    with suppress(TypeError, ValueError, OverflowError):
        typed = pd.Series(labels, dtype=result.dtype)
        if typed.tolist() == labels:
            result.iloc[rows] = typed.array
            return result
    values = given.to_numpy(object, copy=True)
    values[rows] = np.fromiter(labels, object, len(labels))
    result = _narrowed(values).set_axis(given.index)
    result.name = given.name
    return result


def _narrowed(values: NDArray[np.object_]) -> pd.Series:
    """Numbers get their own type, unless a gap would make floats of integers."""
    labels = pd.Series(values, dtype=object)
    kind = pd.api.types.infer_dtype(values, skipna=False)
    is_plain = kind in ("integer", "floating", "boolean")
    return labels.infer_objects() if is_plain else labels
