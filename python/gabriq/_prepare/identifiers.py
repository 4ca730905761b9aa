"""Telling columns that name or count rows from columns that measure them."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

IDS = "IDs or row numbers"

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|hash|checksum|md5|sha\d*)|id[\W_].*"
    r"|unnamed: \d+(\.\d+)?|idx|level_0|_*index(_level_\d+_*)?|nr\.?|no\.|#"
    r"|row([\W_]?(id|n[or]|num|number|names?))?"
    r"|(sample|serial|record|case|order|invoice)[\W_]?(n[or]\.?|number)"
    r"|(subject|patient|participant|speaker|user|customer|client|person|donor)"
    r"([\W_]?(id|code|n[or]\.?|num|number))?)"
    r"|.*[a-z](Id|ID|Hash)|id[A-Z].*|"
)
_SWEPT_NAME = re.compile(
    r"(?i)(?<![a-z])(temp(erature)?|time|year|age|day|week|month|hour|minute|second"
    r"|angle|level|step|score|setting|depth|height|distance|speed|pressure|dose|voltage|frequency|wavelength)s?"
    r"(?![a-z])"
)
_MOST_FEW_VALUES = 32
_ROWS_PER_FEW_VALUE = 5


def is_id_name(name: Hashable) -> bool:
    return isinstance(name, str) and bool(_ID_NAME.fullmatch(name.strip()))


def is_swept_name(name: Hashable) -> bool:
    """Whether it names a quantity that an experiment may step through."""
    return bool(_SWEPT_NAME.search(str(name)))


def has_few_values(n_values: int, n_rows: int) -> bool:
    """Whether an ID is as good as a category, as the numbers of eight shops are."""
    return n_values <= min(_MOST_FEW_VALUES, n_rows / _ROWS_PER_FEW_VALUE)


def is_serial(name: Hashable, values: NDArray[Any]) -> bool:
    """Whether whole numbers count the rows, though their name does not say so."""
    n = len(values)
    if n < 10 or is_swept_name(name):
        return False
    first, span = values.min(), float(values.max()) - float(values.min()) + 1
    if span < 0.9 * n:
        return False
    steps = np.diff(np.sort(values))
    if steps.min() == steps.max():
        # A measurement that was swept starts anywhere and takes any step.
        return bool(steps[0] == 1 and (first in (0, 1, 100, 101) or first >= 1000))
    # Measurements in so narrow a range would repeat by chance; serial numbers do not.
    repeats_by_chance = n + span * np.expm1(-n / span)
    return bool(repeats_by_chance > 10 + 5 * np.count_nonzero(steps == 0))


def naming_column(frame: pd.DataFrame) -> Hashable | None:
    """The first column of IDs that gives every row a name of its own."""
    ids = (column for name, column in frame.items() if is_id_name(name))
    return next((c.name for c in ids if c.notna().all() and c.is_unique), None)
