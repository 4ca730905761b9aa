"""A table that was read, and the way to write its rows back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from gabriq._text.names import unique_names

from .formats import output_format
from .output import write_table


@dataclass(frozen=True, eq=False)
class Table:
    """The contents of a file.

    Attributes
    ----------
    frame : DataFrame
        Numeric and text columns, with NaN for missing cells and a RangeIndex.
    label : str or None
        The name of the label column in `frame`.
    original : callable
        Returns the same rows as the file has them. A function, so that commands
        that write no rows back never pay for a second copy.
    notes : tuple of str
        What the reader decided or left out, for showing to the user.
    separator, decimal, encoding : str
        The conventions of a text file, which a CSV written from it follows.
    """

    frame: pd.DataFrame
    label: str | None
    original: Callable[[], pd.DataFrame] = field(repr=False)
    notes: tuple[str, ...] = ()
    separator: str | None = None
    decimal: str = "."
    encoding: str = "utf-8"

    def write(self, path: str | PathLike[str], extra: pd.DataFrame) -> None:
        """Write every input row unchanged, followed by the same row of `extra`.

        A column of `extra` whose name is taken becomes `name_2`.
        """
        rows = self.original()
        if len(extra) != len(rows):
            raise ValueError(f"extra has {len(extra)} rows; it needs {len(rows)}")
        if self.separator and output_format(Path(path)) != "text":
            rows = pd.DataFrame({name: self._with_type(rows[name]) for name in rows})
        joined = pd.concat([rows, extra.reset_index(drop=True)], axis=1)
        joined.columns = pd.Index(unique_names(map(str, joined.columns)))
        separator = ";" if self.separator == ";" else ","
        write_table(
            joined,
            path,
            separator=separator,
            decimal=self.decimal,
            encoding=self.encoding,
        )

    def _with_type(self, text: "pd.Series[str]") -> pd.Series:
        """Numbers for a typed format, unless that loses zeros, digits or a unit."""
        column = self.frame[str(text.name)]
        fragile = r"^\+?0[0-9]|^-?[0-9]{16}|[$€£¥%]"
        if is_numeric_dtype(column) and not text.str.contains(fragile, na=False).any():
            return column
        return text
