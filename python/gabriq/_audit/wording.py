"""The findings of an audit as sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._prepare.columns import listed

from .judge import MIN_CLASS_SIZE


def verdict(
    rows: pd.DataFrame,
    classes: pd.DataFrame,
    accuracy: float,
    baseline: float,
    informative: bool,
) -> Iterator[str]:
    n, n_suspects = classes["size"].sum(), rows["suspect"].sum()
    if not informative:
        yield (
            f"The features do not predict these {n:,} labels better than chance, so "
            "no label can be checked."
        )
    elif n_suspects:
        verb = "looks" if n_suspects == 1 else "look"
        yield f"{n_suspects:,} of {n:,} labels ({n_suspects / n:.1%}) {verb} wrong."
        if accuracy < 0.8:
            yield "With this much overlap, many of them may only be hard rows."
    else:
        yield f"None of the {n:,} labels looks wrong."
    yield (
        f"A model can expect about {accuracy:.1%} accuracy on these labels, against "
        f"{baseline:.1%} for always choosing the largest class."
    )
    large = classes[classes["size"] >= MIN_CLASS_SIZE]
    if informative and len(large):
        worst = large.nlargest(1, "overlap").reset_index().to_dict("records")[0]
        if worst["overlap"] < 0.05:
            yield "The classes are well separated."
        else:
            yield (
                f"Class {worst['label']!r} overlaps most: {worst['overlap']:.0%} of "
                f"its vote goes to {worst['confused_with']!r}."
            )
    if n_conflicts := rows["conflict"].sum():
        yield f"{n_conflicts:,} rows have an identical row with another label."


def caveats(classes: pd.DataFrame, point: NDArray[Any]) -> Iterator[str]:
    if n_unlabelled := len(point) - classes["size"].sum():
        yield f"Rows without a label, which get only a suggestion: {n_unlabelled:,}."
    if tiny := classes.index[classes["size"] < MIN_CLASS_SIZE].tolist():
        yield (
            f"Never flagged, having fewer than {MIN_CLASS_SIZE} rows (check the "
            f"spelling): {listed(tiny, 'label')}."
        )
    n_repeats = len(point) - np.count_nonzero(np.bincount(point))
    if n_repeats > len(point) / 20:
        yield (
            f"{n_repeats:,} rows repeat the features of another. Copies vote for each "
            "other, so the accuracy holds only for new data that repeats as often."
        )
