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
    spelt = _Spellings(labels, points, order)
    names, notes = spelt.names, []
    meant = np.arange(len(names), dtype=np.uint32)
    meant[spelt.codes_of.pop("", [])] = NO_LABEL
    placeholders = [
        code for key in spelt.placeholders() for code in spelt.codes_of.pop(key)
    ]
    meant[placeholders] = NO_LABEL
    merged, apart = [], []
    for usual, *others in spelt.codes_of.values():
        for other in others:
            if spelt.are_told_apart(usual, other):
                apart += [usual, other]
            else:
                meant[other] = usual
                merged.append(other)

    remedy = " To keep every label, declare the labels a category."
    for codes, sentence in [
        (placeholders, "Read as missing, not as a class: {}." + remedy),
        (merged, "Read as a commoner spelling: {}."),
        (apart, "Kept apart, though spelt almost alike: {}."),
    ]:
        if codes:
            notes.append(
                sentence.format(listed([names[c] for c in sorted(set(codes))], "label"))
            )
    is_kept = meant == np.arange(len(names))
    renumbered = _recoded(meant, np.cumsum(is_kept) - 1)
    is_text = labels.classes.dtype.kind in "OUT"
    classes = np.fromiter(names, object, len(names)) if is_text else labels.classes
    return Labels(_recoded(labels.codes, renumbered), classes[is_kept]), tuple(notes)


def _recoded(codes: NDArray[np.uint32], new: NDArray[Any]) -> NDArray[np.uint32]:
    """``new[codes]``, in which a row without a label stays so."""
    return np.append(new, NO_LABEL).astype(np.uint32).take(np.minimum(codes, len(new)))


class _Spellings:
    """The labels by what their spellings share, and what the features say of them."""

    def __init__(
        self, labels: Labels, points: Callable[[], NDArray[Any]], order: Rows
    ) -> None:
        self._codes, self._points = labels.codes, points
        self._labelled: Rows = order[labels.codes[order] != NO_LABEL]
        self.names = [encodable(name) for name in labels.classes.tolist()]
        self.codes_of: defaultdict[Any, list[int]] = defaultdict(list)
        """For each key, the codes of its spellings, commonest first."""
        self._usual = np.arange(len(self.names))
        sizes = np.bincount(labels.codes[self._labelled], minlength=len(self.names))
        for code in np.argsort(-sizes, kind="stable").tolist():
            spellings = self.codes_of[label_key(self.names[code])]
            spellings.append(code)
            self._usual[code] = spellings[0]

    def placeholders(self) -> list[str]:
        """The keys that mean "no label"."""
        words = _MAYBE_A_CLASS | _UNKNOWN
        doubtful = [key for key in self.codes_of if key in words or _is_marker(key)]
        if not doubtful or len(self.codes_of) - len(doubtful) < 2:
            return []
        real = [
            c
            for key, codes in self.codes_of.items()
            if key not in doubtful
            for c in codes
        ]
        return [key for key in doubtful if not self._is_class(key, real)]

    def are_told_apart(self, usual: int, other: int) -> bool:
        inside, outside = self._rows([other]), self._rows([usual])
        value, z = cohesion(self._points(), inside, outside)
        if value > _APART and z > _SURELY:
            return True
        # Case often has meaning in a symbol, so it takes telling features to merge two.
        is_common = len(inside) > _RARE_SPELLING * len(outside)
        is_in_doubt = is_common and is_symbol(self.names[other], self.names[usual])
        return is_in_doubt and self._separation(self._labelled) < _APART

    def _is_class(self, key: str, real: list[int]) -> bool:
        codes = self.codes_of[key]
        marker, classes = self.names[codes[0]], [self.names[code] for code in real]
        if _is_marker(key) and _is_like(marker, classes):
            return True
        # Among EMEA and APAC, NA may be a region too. Among ash and elm it is not.
        are_capitals = marker == "NA" and all(str(name).isupper() for name in classes)
        if _is_marker(key) and not are_capitals:
            return False
        own = cohesion(self._points(), self._rows(codes), self._rows(real))[0]
        usual = self._separation(self._rows(real))
        if key not in _MAYBE_A_CLASS:
            return own >= max(_SCATTERED * usual, _FAINT)
        return usual <= _FAINT or own >= _SCATTERED * usual

    def _rows(self, codes: list[int]) -> Rows:
        rows: Rows = self._labelled[np.isin(self._codes[self._labelled], codes)]
        return rows

    def _separation(self, rows: Rows) -> float:
        return separation(self._points(), rows, _recoded(self._codes, self._usual))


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
