"""A table that was read, and the way to write its rows back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

import pandas as pd

from gabriq._text.names import unique_names

from .columns import to_pandas
from .output import StrPath, check_output
from .stored import Stored, with_labels
from .write import frame_columns


@dataclass(frozen=True, eq=False)
class Table:
    """The contents of a file.

    Attributes
    ----------
    frame : DataFrame
        The columns with their stored types, and with text read as numbers, vectors
        or booleans where it spells them. A vector is an array in a cell. The index is
        a RangeIndex.
    label : str or None
        The name of the label column in `frame`.
    original : callable
        Returns the same rows as the file has them. A function, so that commands
        that do not need them never pay for a second copy.
    notes : tuple of str
        What the reader decided or left out, for showing to the user.
    stored : Stored or None
        What `write` writes; by default, `original()`.
    sources : tuple of Path
        The files that were read, which `write` refuses to replace.
    """

    frame: pd.DataFrame
    label: str | None
    original: Callable[[], pd.DataFrame] = field(repr=False)
    notes: tuple[str, ...] = ()
    stored: Stored | None = field(default=None, repr=False)
    sources: tuple[Path, ...] = ()

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        label: str | None,
        stored: Stored,
        notes: Iterable[str] = (),
    ) -> Self:
        @cache
        def original() -> pd.DataFrame:
            return pd.DataFrame({k: to_pandas(v) for k, v in stored.columns.items()})

        return cls(frame, label, original, tuple(notes), stored)

    def as_stored(self) -> Stored:
        return self.stored or Stored(frame_columns(self.original()))

    def write(
        self,
        path: StrPath,
        extra: pd.DataFrame | None = None,
        *,
        labels: Mapping[int, object] | None = None,
    ) -> None:
        """Write every input row unchanged, followed by the same row of `extra`.

        A column of `extra` whose name is taken becomes `name_2`. `labels` maps the
        positions of some rows to new labels, given as `frame` has them.
        """
        for source in self.sources:
            check_output(path, source=source)
        stored = self.as_stored()
        changed, added = {}, {}
        if labels:
            if self.label is None:
                raise ValueError("the table has no label column to change")
            changed[self.label] = with_labels(stored.columns[self.label], labels)
        if extra is not None:
            if len(extra) != len(self.frame):
                needed = len(self.frame)
                raise ValueError(f"extra has {len(extra)} rows; it needs {needed}")
            new, taken = frame_columns(extra), stored.taken_names()
            names = unique_names([*taken, *new])[len(taken) :]
            added = dict(zip(names, new.values(), strict=True))
        stored.write(Path(path), changed, added)
