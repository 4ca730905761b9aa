"""The classes that the vote confuses."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from gabriq._audit.doubt import MIN_CLASS_SIZE
from gabriq._audit.election import Outcome
from gabriq._audit.poll import Codes
from gabriq._inputs.labels import NO_LABEL
from gabriq._text.names import quoted

from .finding import Evidence, Finding

_SEPARATE = 0.05  # of a class's vote


def check(evidence: Evidence) -> Finding:
    classes = evidence.classes
    if not evidence.outcome.is_informative:
        return Finding()
    sizes, overlaps = classes["size"].to_numpy(), classes["overlap"].to_numpy()
    worst = int(np.argmax(overlaps * (sizes >= MIN_CLASS_SIZE)))
    if overlaps[worst] < _SEPARATE:
        return Finding(["The classes are well separated."])
    label, rival = (
        classes.index.tolist()[worst],
        classes["confused_with"].tolist()[worst],
    )
    share = f"{overlaps[worst]:.0%} of its vote"
    return Finding(
        [f"Class {quoted(label)} overlaps most: {share} goes to {quoted(rival)}."]
    )


def summarise_classes(
    outcome: Outcome, codes: Codes, names: pd.Index
) -> tuple[pd.DataFrame, "csr_array[Any]"]:
    """`Audit.classes`, and the mean vote of each label's rows for each class."""
    known = np.flatnonzero(codes != NO_LABEL)
    labels = codes[known]
    sizes = np.bincount(labels)
    mean = csr_array((1 / sizes[labels], (labels, known)), (len(names), len(codes)))
    overlap = mean @ outcome.probabilities
    pairs = overlap.tocoo()
    lost = np.where(pairs.row == pairs.col, -1, pairs.data)
    rival = np.lexsort((pairs.col, -lost.round(9), pairs.row))[overlap.indptr[:-1]]
    columns = {
        "size": sizes,
        "quality": mean @ outcome.quality,
        "flag_rate": np.bincount(labels, outcome.is_suspect[known]) / sizes,
        "confused_with": names.array.take(pairs.col[rival]),
        "overlap": pairs.data[rival],
    }
    return pd.DataFrame(columns, index=names), overlap
