"""Which suffix means which format."""

from pathlib import PurePath

_READABLE = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    ".arff": "arff",
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".npy", ".npz"], "numpy"),
}
_WRITABLE = {
    **dict.fromkeys([".csv", ".tsv"], "text"),
    ".parquet": "parquet",
    ".xlsx": "excel",
    **dict.fromkeys([".jsonl", ".ndjson"], "json"),
}


def input_format(name: PurePath) -> str:
    return _READABLE.get(name.suffix.lower(), "text")


def output_format(path: PurePath) -> str:
    if path.suffix.lower() not in _WRITABLE:
        suffixes = ", ".join(_WRITABLE)
        raise ValueError(f"{path}: cannot write this type of file; use {suffixes}")
    return _WRITABLE[path.suffix.lower()]
