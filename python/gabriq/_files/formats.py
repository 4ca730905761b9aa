"""Which suffix means which format, and which package a format needs."""

from importlib.util import find_spec
from pathlib import Path

READABLE = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".tab", ".dat", ".data", ""], "text"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".npy", ".npz"], "numpy"),
}
WRITABLE = {".csv": "text", ".tsv": "text", ".parquet": "parquet", ".xlsx": "excel"}


def input_format(path: Path) -> str:
    needs = {"parquet": "pyarrow", "excel": "python_calamine"}
    return _format(path, "read", READABLE, needs)


def output_format(path: Path) -> str:
    return _format(path, "write", WRITABLE, {"parquet": "pyarrow", "excel": "openpyxl"})


def _format(path: Path, verb: str, known: dict[str, str], needs: dict[str, str]) -> str:
    name = known.get(path.suffix.lower())
    if name is None:
        suffixes = ", ".join(filter(None, known))
        raise ValueError(f"{path}: cannot {verb} this type of file; use {suffixes}")
    if name in needs and find_spec(needs[name]) is None:
        raise ValueError(
            f"{path}: the package {needs[name]} is needed to {verb} this file; "
            f'in gabriq\'s source folder, run: pip install ".[{name}]"'
        )
    return name
