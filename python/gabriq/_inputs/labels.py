"""Turning labels of any type into class numbers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

NO_LABEL = np.iinfo(np.uint32).max
"""The code of a row without a label."""


class Labels(NamedTuple):
    """Labels as positions in ``classes``, which is sorted if its values can be."""

    codes: NDArray[np.uint32]
    classes: NDArray[Any]


def encode_labels(
    y: ArrayLike, *, name: str = "y", allow_missing: bool = False
) -> Labels:
    """Number the distinct labels of ``y``. Labels are compared, never computed with."""
    labels = _as_vector(y, name)
    if labels.dtype.kind in "iub" and (encoded := _encode_by_table(labels)):
        return encoded
    if labels.dtype.kind in "OT":
        codes, classes = _encode_by_hash(labels, name)
    else:
        classes, codes = np.unique(labels, return_inverse=True)

    if infinite := [at for at, label in enumerate(classes) if _is_infinite(label)]:
        raise ValueError(
            f"{name} has infinity at row {np.isin(codes, infinite).argmax()}, which is "
            "no label; replace it with a class, or with None if it is unknown"
        )
    known = np.array([not _is_missing(label) for label in classes], dtype=bool)
    if not known.all():
        if not allow_missing:
            row = np.argmin(known[codes])
            raise ValueError(
                f"{name} has no label at row {row}; drop that row or give it a label"
            )
        codes = np.where(known, np.cumsum(known) - 1, NO_LABEL)[codes]
    return Labels(codes.astype(np.uint32), classes[known])


def encode_together(
    y: ArrayLike, reference: ArrayLike
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Number two sets of labels so that equal labels get equal codes."""
    new, known = encode_labels(y), encode_labels(reference, name="the reference's y")
    kinds = [{isinstance(c, str) for c in side.classes} for side in (new, known)]
    if all(kinds) and kinds[0].isdisjoint(kinds[1]):
        raise ValueError(
            f"labels such as {new.classes.item(0)!r} can never equal labels such as "
            f"{known.classes.item(0)!r}; give both the same type"
        )
    classes = np.concatenate([new.classes.astype(object), known.classes.astype(object)])
    common = encode_labels(classes).codes
    return common[new.codes], common[len(new.classes) :][known.codes]


def _as_vector(y: ArrayLike, name: str) -> NDArray[Any]:
    try:
        labels = np.asarray(_with_gaps_kept(y))
    except ValueError:
        raise ValueError(
            f"{name} must hold one label per row, but some rows have a list; choose "
            "one label for each, or audit each class against the rest"
        ) from None
    if labels.dtype.kind in "SU" and isinstance(y, list | tuple):
        # numpy would turn NaN among strings into the label "nan", and 1 into "1".
        labels = np.array(y, dtype=object)
    if np.ma.is_masked(y):
        labels = np.where(np.ma.getmaskarray(np.ma.asarray(y)), np.array(None), labels)
    if labels.dtype == np.float16:  # pandas has no index of them.
        labels = labels.astype(np.float32)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(
            f"{name} must hold one label per row, but its shape is {labels.shape}; "
            "pass a single column of labels"
        )
    return labels


def _with_gaps_kept(y: Any) -> Any:
    """Around a gap, numpy makes floats of integers, and Arrow fills in a category."""
    if hasattr(y, "to_pylist"):  # Arrow
        return np.fromiter(y.to_pylist(), object) if getattr(y, "null_count", 0) else y
    if hasattr(y, "has_nulls"):  # polars
        return np.fromiter(y.to_list(), object) if y.has_nulls() else y
    is_extension = not isinstance(getattr(y, "dtype", np.dtype(int)), np.dtype)
    if is_extension and hasattr(y, "isna") and y.isna().any():  # pandas
        return y.astype(object)
    return y


def _encode_by_table(labels: NDArray[Any]) -> Labels | None:
    """Encode integers of a small range without sorting them."""
    if not len(labels):
        return None
    low, high = int(labels.min()), int(labels.max())
    if high - low > len(labels) or high > np.iinfo(np.intp).max:
        return None
    offsets = labels.astype(np.intp, copy=False) - low if low else labels
    present = np.zeros(high - low + 1, dtype=bool)
    offsets = offsets.astype(np.intp, copy=False)
    present[offsets[:: 1 + len(labels) // 4096]] = True  # Most often, this finds all.
    if not present.all():
        present[offsets] = True
    classes = (np.flatnonzero(present) + low).astype(labels.dtype)
    if present.all():
        return Labels(offsets.astype(np.uint32), classes)
    return Labels((np.cumsum(present) - 1).astype(np.uint32)[offsets], classes)


def _encode_by_hash(
    labels: NDArray[Any], name: str
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    values = labels.tolist()
    try:
        distinct = set(values)
    except TypeError as error:
        raise ValueError(
            f"{name} must hold one label per row, such as a string ({error})"
        ) from None
    missing = [label for label in distinct if _is_missing(label)]
    known = distinct.difference(missing)
    try:
        classes = sorted(known) + missing
    except TypeError:
        classes = sorted(known, key=repr) + missing
    code_of = {label: code for code, label in enumerate(classes)}
    codes = np.fromiter(map(code_of.__getitem__, values), np.intp, len(values))
    return codes, np.fromiter(classes, object, len(classes))


def _is_missing(label: Any) -> bool:
    # NaN and NaT differ from themselves, and pandas.NA answers with itself.
    differs = label != label
    return label is None or not isinstance(differs, bool | np.bool_) or bool(differs)


def _is_infinite(label: Any) -> bool:
    return isinstance(label, float | np.floating) and bool(np.isinf(label))
