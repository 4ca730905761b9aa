"""From a path to bytes, and from bytes to text."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any, BinaryIO, NamedTuple
from zipfile import ZipFile

from gabriq._text.names import listed

from .limits import RefusalError, check_archive, check_unpacked, unreadable_as

STANDARD_INPUT = Path("-")

_UNPACKERS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_ENCODINGS = (
    "name the file's encoding with --encoding: cp1252 for Excel's CSV on Western "
    'Windows, utf-16 for its "Unicode Text", or another such as gbk or shift_jis'
)


@contextmanager
def opened(path: Path) -> Iterator[tuple[PurePath, BinaryIO]]:
    """The contents, unpacked, and the name whose suffix gives their format."""
    if path == STANDARD_INPUT:
        yield path, io.BytesIO(sys.stdin.buffer.read())
        return
    suffix = path.suffix.lower()
    with path.open("rb") as raw:
        file = raw if raw.seekable() else io.BytesIO(raw.read())
        if suffix == ".zip":
            yield _only_member(file)
        elif suffix in _UNPACKERS:
            yield PurePath(path.stem), _unpacked(file, suffix)
        else:
            yield path, file


def _only_member(file: BinaryIO) -> tuple[PurePath, BinaryIO]:
    with unreadable_as("a zip archive without a password"), ZipFile(file) as archive:
        check_archive(file)
        names = [
            name
            for name in archive.namelist()
            # Folders, and what macOS adds to every archive
            if not (name.endswith("/") or PurePath(name).name.startswith("."))
        ]
        if len(names) != 1:
            found = listed(names, "file") if names else "no file"
            raise RefusalError(f"this holds {found}; unpack it and name the table")
        return PurePath(names[0]), io.BytesIO(archive.read(names[0]))


def _unpacked(file: BinaryIO, suffix: str) -> BinaryIO:
    packed_size, contents = file.seek(0, 2), io.BytesIO()
    file.seek(0)
    with unreadable_as(f"a {suffix} file"), _UNPACKERS[suffix](file) as stream:
        while block := stream.read(2**24):
            contents.write(block)
            check_unpacked(contents.tell(), packed_size)
    contents.seek(0)
    return contents


class Encoding(NamedTuple):
    name: str
    mark: str
    """The byte order mark, if the text had one that the codec leaves to us."""

    @property
    def is_plain_utf8(self) -> bool:
        return codecs.lookup(self.name).name == "utf-8" and not self.mark

    def encode(self, text: str) -> bytes:
        try:
            return (self.mark + text).encode(self.name)
        except UnicodeEncodeError as error:
            raise ValueError(
                f"the encoding {self.name} has no {error.object[error.start]!r}; save "
                "the input in UTF-8, or write another format"
            ) from None


def decoded(data: bytes, encoding: str | None) -> tuple[str, Encoding]:
    name = encoding or "UTF-8"
    try:
        text = data.decode(name)
    except LookupError:
        raise ValueError(f"there is no encoding {name!r}; {_ENCODINGS}") from None
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(name, "replace").encode()
        raise ValueError(
            f"line {n_breaks(before) + 1} is not readable text in {name} (byte "
            f"{data[error.start]:#04x}); correct it, or {_ENCODINGS}"
        ) from None
    if "\0" in text:
        line = n_breaks(text[: text.index("\0")].encode()) + 1
        raise ValueError(
            f"line {line} is not readable text (it has a zero byte); give a file that "
            "is no text its own suffix, or for UTF-16 pass --encoding utf-16"
        )
    mark = "\ufeff" * text.startswith("\ufeff")
    return text.removeprefix(mark), Encoding(name, mark)


def n_breaks(data: bytes) -> int:
    """How many lines end in `data`, whichever system wrote them."""
    count = data.count(b"\n")
    return count + data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else count
