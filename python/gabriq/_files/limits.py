"""Sizes that no real table has, refused before they take the time or the memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO
from zipfile import ZipFile, is_zipfile

MAX_COLUMNS = 1_000_000
MAX_TEXT_COLUMNS = 100_000
MAX_EMPTY_CELLS = 20_000_000
MAX_EXPANSION = 200
"""The ratio of unpacked to packed size, for a file that unpacks past the next limit."""
ALWAYS_UNPACKED = 256_000_000

NO_ROWS = "there are no rows of data; check that this is the right file"


class RefusalError(ValueError):
    """An error of ours, which must not be mistaken for a library's."""


@contextmanager
def unreadable_as(expected: str) -> Iterator[None]:
    """Put one message in place of each library's own errors for a damaged file."""
    try:
        yield
    except (MemoryError, PermissionError, RefusalError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in a Rust library is no Exception.
        raise RefusalError(
            f"cannot be read as {expected}; check that the suffix matches the "
            "contents, or export the file again"
        ) from error


def check_width(width: int, limit: int = MAX_COLUMNS) -> None:
    if width > limit:
        raise RefusalError(
            f"there are {width:,} columns, and the limit is {limit:,}; put one sample "
            "in each row, or pass an array to the Python functions"
        )


def check_unpacked(size: int, packed_size: int) -> None:
    if size > max(ALWAYS_UNPACKED, MAX_EXPANSION * packed_size):
        raise RefusalError(
            f"this unpacks to {size / 1e6:,.0f} MB or more, over {MAX_EXPANSION} times "
            "its size; if that is right, save it without compression"
        )


def check_archive(file: BinaryIO) -> None:
    """Look inside a file that may be a zip archive, as workbooks and .npz files are."""
    if is_zipfile(file):
        with ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_unpacked(size, packed_size=file.seek(0, 2))
    file.seek(0)
