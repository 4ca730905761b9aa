"""The findings of an audit as sentences."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._text.names import listed, quoted
from gabriq._text.spelling import tidy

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
    sizes, overlaps = classes["size"].to_numpy(), classes["overlap"].to_numpy()
    worst = int(np.argmax(overlaps * (sizes >= MIN_CLASS_SIZE)))
    if informative and overlaps[worst] < 0.05:
        yield "The classes are well separated."
    elif informative:
        labels, rivals = classes.index.tolist(), classes["confused_with"].tolist()
        yield (
            f"Class {quoted(labels[worst])} overlaps most: {overlaps[worst]:.0%} of "
            f"its vote goes to {quoted(rivals[worst])}."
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
    spellings = defaultdict(list)
    for label in (name for name in classes.index.tolist() if isinstance(name, str)):
        spellings[tidy(label).casefold()].append(label)
    if twins := [label for same in spellings.values() if same[1:] for label in same]:
        yield f"Kept apart, though spelt almost alike: {listed(twins, 'label')}."
    n_repeats = len(point) - np.count_nonzero(np.bincount(point))
    if n_repeats > len(point) / 20:
        yield (
            f"{n_repeats:,} rows repeat the features of another. Copies vote for each "
            "other, so the accuracy holds only for new data that repeats as often."
        )
