"""Deciding which labels are classes: not placeholders, and not other spellings."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gabriq._inputs.labels import NO_LABEL, Labels
from gabriq._text.names import listed
from gabriq._text.numbers import NA_MARKERS
from gabriq._text.spelling import encodable, is_symbol, label_key

from .evidence import Rows, cohesion, separation

# These may name a class, as "none" does among "mild" and "severe".
_MAYBE_A_CLASS = {"none", "missing", "-1", "-9", "-99", "-100", "-999", "-9999"}
_UNKNOWN = {
    "unknown",
    "unk",
    "unlabeled",
    "unlabelled",
    "unclassified",
    "undefined",
    "tbd",
}
_SCATTERED = 0.3  # of the classes' cohesion, below which a label is no class
_FAINT = 0.05  # cohesion that says nothing
_APART, _SURELY = 0.2, 4  # the cohesion and the z-score that tell two spellings apart
_RARE_SPELLING = 0.1


def settle_classes(
    labels: Labels, points: Callable[[], NDArray[Any]], order: Rows
) -> tuple[Labels, tuple[str, ...]]:
    """The labels as they were meant, and notes on each change.

    ``points`` is called only if a label is in doubt.
    """
    codes, classes = labels
    names = [encodable(name) for name in classes.tolist()]
    keys = [label_key(name) for name in names]
    spellings: defaultdict[Any, list[int]] = defaultdict(list)
    sizes = np.bincount(codes[codes != NO_LABEL], minlength=len(names))
    for code in np.argsort(-sizes, kind="stable").tolist():
        spellings[keys[code]].append(code)
    labelled = order[codes[order] != NO_LABEL]

    def rows_of(wanted: list[int]) -> Rows:
        rows: Rows = labelled[np.isin(codes[labelled], wanted)]
        return rows

    target, notes = np.arange(len(names), dtype=np.uint32), []
    target[spellings.pop("", [])] = NO_LABEL
    doubtful = {
        key for key in spellings if _is_marker(key) or key in _MAYBE_A_CLASS | _UNKNOWN
    }
    real = [code for key in spellings.keys() - doubtful for code in spellings[key]]
    for key in sorted(doubtful) if len(spellings) - len(doubtful) >= 2 else ():
        if _is_marker(key):
            means_nothing = not _is_like(
                names[spellings[key][0]], [names[c] for c in real]
            )
        else:
            means_nothing = _is_scattered(
                key, points(), rows_of(spellings[key]), rows_of(real), codes
            )
        if means_nothing:
            target[spellings.pop(key)] = NO_LABEL
    placeholders = [
        n
        for n, t, k in zip(names, target, keys, strict=True)
        if t == NO_LABEL and k != ""
    ]
    if placeholders:
        notes.append(
            f"Read as missing, not as a class: {listed(placeholders, 'label')}. To "
            "keep every label, declare the labels a category."
        )

    merged, apart = [], []
    for usual, *others in spellings.values():
        for other in others:
            inside, outside = rows_of([other]), rows_of([usual])
            value, z = cohesion(points(), inside, outside)
            is_apart = value > _APART and z > _SURELY
            if not is_apart and is_symbol(names[other], names[usual]):
                # Case often has meaning in a symbol, so it takes evidence to merge two.
                is_common = len(inside) > _RARE_SPELLING * len(outside)
                family = np.array([spellings.get(key, [0])[0] for key in keys])
                is_apart = (
                    is_common
                    and separation(
                        points(),
                        labelled,
                        np.append(family, 0)[np.minimum(codes, len(keys))],
                    )
                    < _APART
                )
            if is_apart:
                apart += [names[usual], names[other]]
            else:
                target[other] = usual
                merged.append(other)
    if merged:
        respelt = [names[code] for code in sorted(merged)]
        notes.append(f"Read as a commoner spelling: {listed(respelt, 'label')}.")
    if apart:
        twins = list(dict.fromkeys(apart))
        notes.append(
            f"Kept apart, though spelt almost alike: {listed(twins, 'label')}."
        )

    kept = target == np.arange(len(names))
    renumbered = np.append(np.cumsum(kept) - 1, NO_LABEL)[
        np.minimum(target, len(names))
    ]
    codes = np.append(renumbered, NO_LABEL).astype(np.uint32)[
        np.minimum(codes, len(names))
    ]
    if classes.dtype.kind in "OUT":
        classes = np.fromiter(names, object, len(names))
    return Labels(codes, classes[kept]), tuple(notes)


def _is_marker(key: Any) -> bool:
    return key not in _MAYBE_A_CLASS and (
        key in NA_MARKERS or key in ("n.a", "<na>", "\\n")
    )


def _is_like(marker: str, classes: list[Any]) -> bool:
    """Whether the classes are written as the marker is: NA among EU, or - among +."""
    words = [name.strip() for name in classes if isinstance(name, str)]
    if not marker.strip().isalpha():
        return any(word and not any(map(str.isalnum, word)) for word in words)
    shape = len(marker.strip()), marker.isupper(), marker.islower()
    alike = [w.isalpha() and (len(w), w.isupper(), w.islower()) == shape for w in words]
    # Na is an element and na a language, but nan and null are never among their like.
    return shape[0] == 2 and 2 * sum(alike) > len(classes)


def _is_scattered(
    key: str, points: NDArray[Any], rows: Rows, others: Rows, codes: NDArray[np.uint32]
) -> bool:
    """Whether a label's rows lie among the classes, and form none of their own."""
    own, usual = cohesion(points, rows, others)[0], separation(points, others, codes)
    if key in _UNKNOWN:
        return own < max(_SCATTERED * usual, _FAINT)
    return usual > _FAINT and own < _SCATTERED * usual


def check_classes(labels: Labels) -> None:
    """Refuse labels that are too few, too many or a quantity."""
    sizes = np.bincount(labels.codes[labels.codes != NO_LABEL])
    n_classes, n_labelled = len(labels.classes), sizes.sum()
    if n_classes < 2:
        raise ValueError(
            f"the labels hold {n_classes} class(es), but at least 2 are needed; check "
            "that this is the column of labels"
        )
    if n_classes > max(n_labelled / 2, 10):
        raise ValueError(
            f"{n_labelled:,} labels have {n_classes:,} distinct values, so they are "
            "not classes; choose another column, or bin a quantity with pandas.qcut"
        )


def refuse_quantity(labels: Labels) -> None:
    """Refuse a price or a weight, whose many values repeat only by rounding."""
    if len(labels.classes) <= 20:
        return
    try:
        values = labels.classes.astype(float)
    except (TypeError, ValueError):
        return
    sizes = np.bincount(labels.codes[labels.codes != NO_LABEL])
    is_thin = (
        len(values) > 100 and np.ptp(values) > 2 * len(values) and np.median(sizes) < 4
    )
    if is_thin or np.mean(values % 1 > 0) > 0.1:
        raise ValueError(
            f"the labels are {len(values):,} distinct numbers, so they are a quantity "
            "and not classes; bin it with pandas.qcut, or declare the labels a category"
        )
