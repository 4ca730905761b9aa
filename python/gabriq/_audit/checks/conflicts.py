"""Rows that match in every column used, but not in their label."""

import pandas as pd

from gabriq._prepare.columns import CONSTANT
from gabriq._prepare.copies import has_rival_label
from gabriq._text.names import listed

from .finding import Evidence, Finding


def check(evidence: Evidence) -> Finding:
    features = evidence.dataset.features
    sets = pd.factorize(features.fingerprints)[0]
    is_conflict = has_rival_label(sets, evidence.question.codes) & ~features.is_blank
    sentences, n = [], int(is_conflict.sum())
    if n:
        used = [column.name for column in features.columns if column.used]
        rest = [
            c.name
            for c in features.columns
            if not c.used and not c.reason.endswith(CONSTANT)
        ]
        where = (
            f"in all but the {listed(rest, 'column')}" if rest else "in every column"
        )
        if rest and len(used) <= len(rest):
            where = f"in the {listed(used, 'column')}"
        sentences.append(f"{n:,} rows match a row of another label {where}.")
    return Finding(sentences, rows={"conflict": is_conflict}, figures={"n_rows": n})
