"""What a check is given, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from gabriq._audit.election import Outcome
from gabriq._audit.electorate import Question
from gabriq._prepare.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Evidence:
    dataset: Dataset
    question: Question
    outcome: Outcome
    classes: pd.DataFrame
    """As `Audit.classes`."""


@dataclass(frozen=True, eq=False)
class Finding:
    sentences: Sequence[str] = ()
    """For the verdict."""
    notes: Sequence[str] = ()
    rows: Mapping[str, Any] = field(default_factory=dict)
    """Columns for `Audit.rows`: scores, flags and related rows."""
    figures: Mapping[str, Any] = field(default_factory=dict)
    """The facts behind the sentences, for programs."""
