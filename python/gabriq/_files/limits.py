"""Sizes that no real table has, refused before they take the time or the memory."""

import re
from pathlib import Path
from zipfile import ZipFile, is_zipfile

MAX_COLUMNS = 1_000_000
MAX_TEXT_COLUMNS = 100_000
MAX_EMPTY_CELLS = 20_000_000
MAX_EXPANSION = 200
"""The ratio of unpacked to packed size, for an archive that unpacks to over 256 MB."""

_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^<>/]*>')


class TooLargeError(ValueError):
    pass


def check_width(width: int, limit: int = MAX_COLUMNS) -> None:
    if width > limit:
        raise TooLargeError(
            f"there are {width:,} columns, and the limit is {limit:,}; put one sample "
            "in each row, or pass an array to the Python functions"
        )


def check_archive(path: Path) -> None:
    """Look inside a workbook or an .npz file, which are zip archives."""
    if not is_zipfile(path):
        return
    with ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > max(256e6, MAX_EXPANSION * path.stat().st_size):
            raise TooLargeError(
                f"this unpacks to {size / 1e6:,.0f} MB, over {MAX_EXPANSION} times its "
                "size; if that is right, save it as CSV or with numpy.savez"
            )
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                _check_extent(archive.read(name))


def _check_extent(sheet: bytes) -> None:
    """calamine allocates the whole rectangle, and ends the process if it cannot."""
    n_filled, last_row, columns = 0, 0, {b"A"}
    for cell in _FILLED_CELL.finditer(sheet):
        n_filled += 1
        columns.add(cell[1])
        last_row = max(last_row, int(cell[2]))
    last_column = max(columns, key=lambda letters: (len(letters), letters))
    width = sum((c - 64) * 26**i for i, c in enumerate(reversed(last_column)))
    if width * last_row - n_filled > MAX_EMPTY_CELLS:
        raise TooLargeError(
            f"a sheet reaches to column {last_column.decode()} and row {last_row}, "
            f"with over {MAX_EMPTY_CELLS:,} empty cells; delete any stray cell, or "
            "save it as CSV"
        )
