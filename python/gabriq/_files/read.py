"""The entry point for reading a file of any supported format."""

from os import PathLike
from pathlib import Path

from .binary import read_excel, read_numpy, read_parquet
from .formats import input_format
from .table import Table
from .text import read_text


def read_table(
    path: str | PathLike[str], *, label: str | None = None, decimal: str | None = None
) -> Table:
    """Read a CSV, TSV, Parquet, Excel or NumPy file.

    Parameters
    ----------
    path : path-like
        The file; its suffix gives the format.
    label : str, optional
        The column of labels, in any letter case. It is never parsed as numbers.
    decimal : {".", ","}, optional
        The decimal mark of numbers written as text, if the file leaves it in doubt.

    Raises
    ------
    ValueError, OSError
        With a message for the user that names the file, the cause and the remedy.
    """
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    if not path.exists():
        raise FileNotFoundError(f"{path}: there is no such file; check the path")
    if path.is_dir():
        raise IsADirectoryError(f"{path}: this is a folder; name a file in it")
    file_format = input_format(path)
    try:
        match file_format:
            case "excel":
                return read_excel(path, label, decimal)
            case "parquet":
                return read_parquet(path, label)
            case "numpy":
                return read_numpy(path, label)
            case _:
                return read_text(path, label, decimal)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    except MemoryError as error:
        problem = "the table does not fit in memory, or the file is damaged"
        raise ValueError(f"{path}: {problem}; try fewer rows") from error
