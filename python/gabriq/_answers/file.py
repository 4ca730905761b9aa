"""The answers file: a CSV to which lines are only ever added.

docs/review.md describes the format. Every release must open the earlier versions.
"""

import csv
import io
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from gabriq._files.columns import text_array
from gabriq._files.formats import input_format
from gabriq._files.write import protected
from gabriq._text.names import folded

FORMAT = "gabriq-answers-1"
_HEADER = (
    *("step", "time", "row", "column", "given", "answer"),
    *("key", "key_columns", "format"),
)
_PACKED = (".gz", ".bz2", ".xz", ".zip")
_KEY = re.compile(r"k([0-9a-f]{8})-([0-9a-f]{16})-([0-9a-f]{16})-(\d+)-(\d+)-(\d+)")
_LEFT_ALONE = re.compile(r"(?!(?i:true|false)$)[^\W\d_][^\d\x00-\x1f]*|0|[1-9]\d{0,8}|")
_LONGEST_CELL = 30_000  # A spreadsheet cuts a cell at 32,767 characters.


class Key(NamedTuple):
    """What finds a row again."""

    columns: int
    """A digest of the names of the columns that were digested."""
    loose: int
    exact: int
    copy: int
    """The row's place, from 1, among its `n_copies`."""
    n_copies: int
    """The rows with its exact digest and its label, itself included."""
    n_alike: int
    """The rows with its loose digest, itself included."""

    def __str__(self) -> str:
        return "k{:08x}-{:016x}-{:016x}-{}-{}-{}".format(*self)

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _KEY.fullmatch(text.strip())):
            raise ValueError("its key is damaged")
        parts = found.groups()
        key = cls(*(int(p, 16) for p in parts[:3]), *map(int, parts[3:]))
        if not 1 <= key.copy <= key.n_copies:
            raise ValueError("its key is damaged")
        return key


@dataclass(frozen=True)
class Answer:
    step: int
    row: str
    """Where the row was at the time, for people to read."""
    column: str
    given: str
    label: str
    """Empty where an earlier answer is taken back."""
    key: Key
    key_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class AnswerFile:
    """What a file held when it was read."""

    lines: tuple[Answer, ...] = ()
    header: tuple[str, ...] = _HEADER
    separator: str = ","
    size: int = 0
    """In bytes, without a last line that was cut short."""

    def standing(self) -> list[Answer]:
        """The answers that were neither replaced nor taken back, oldest first."""
        latest: dict[tuple[str, Key, str], Answer] = {}
        for line in sorted(self.lines, key=lambda line: line.step):
            subject = folded(line.column), line.key, line.given
            latest.pop(subject, None)
            latest[subject] = line
        return [line for line in latest.values() if line.label]


def answers_path(data: Path) -> Path:
    """Without the data's suffix, so that it serves a copy in another format too."""
    unpacked = data.with_suffix("") if data.suffix.lower() in _PACKED else data
    is_text = unpacked.suffix.lower() in (".csv", ".tsv", ".txt")
    # Any other suffix may tell two tables apart, as .train and .test do.
    names_format = is_text or input_format(unpacked) != "text"
    name = unpacked.stem if names_format else unpacked.name
    return data.with_name(f"{name}.answers.csv")


def read_answers(path: Path) -> AnswerFile:
    data = path.read_bytes() if path.exists() else b""
    try:
        try:
            return _parsed(data)
        except ValueError:
            # A kill may cut the last line short. That answer was never confirmed.
            whole = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
            if not whole and _header_line().startswith(data):
                return AnswerFile()
            if not whole or FORMAT[:-1].encode() in data[len(whole) : -1]:
                raise
            return _parsed(whole)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _parsed(data: bytes) -> AnswerFile:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("this is not UTF-8; save it again as CSV in UTF-8") from None
    if not text:
        return AnswerFile()
    # A spreadsheet saves with the separator of its country.
    separator = max(",;\t", key=text.partition("\n")[0].count)
    records = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    lines = []
    try:
        header = tuple(next(records))
        if not set(_HEADER) <= set(header):
            raise ValueError(
                f"this is no answers file, whose columns are {', '.join(_HEADER)}; "
                "name another with --answers"
            )
        for record in filter(any, records):
            try:
                lines.append(_answer(dict(zip(header, record, strict=False))))
            except ValueError as error:
                raise ValueError(f"line {records.line_num}: {error}") from None
    except csv.Error as error:
        raise ValueError(f"line {records.line_num}: {error}; correct it") from None
    return AnswerFile(tuple(lines), header, separator, len(data))


def _answer(cells: Mapping[str, str]) -> Answer:
    version = cells.get("format", "")
    if version != FORMAT and re.fullmatch(r"gabriq-answers-\d+", version):
        raise ValueError(f"it is in the format {version}; upgrade gabriq to read it")
    try:
        if version != FORMAT or not cells.keys() >= set(_HEADER):
            raise ValueError("it is incomplete")
        names = json.loads(cells["key_columns"] or "[]")
        if not isinstance(names, list):
            raise ValueError("its key_columns are no list")
        return Answer(
            int(cells["step"]),
            cells["row"],
            column=_unguarded(cells["column"]),
            given=_unguarded(cells["given"]),
            label=_unguarded(cells["answer"]),
            key=Key.parse(cells["key"]),
            key_columns=tuple(map(str, names)),
        )
    except ValueError as error:
        raise ValueError(f"{error}; restore the line or delete it") from None


def append_answers(path: Path, file: AnswerFile, new: Sequence[Answer]) -> AnswerFile:
    """Returns once the lines are on the disk. The caller keeps other writers out."""
    with path.open("a+b", buffering=0) as stream:
        stream.truncate(file.size)
        stream.seek(max(file.size - 1, 0))
        last = stream.read(1)
        data = b"" if last == b"\n" else b"\r\n" if last else _header_line()
        data += b"".join(_line(answer, file) for answer in new)
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[stream.write(rest) :]
            os.fsync(stream.fileno())
        except OSError:
            stream.truncate(file.size)
            raise
    if not file.size and os.name == "posix":  # A new file's name is in its folder.
        folder = os.open(path.resolve().parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    size = file.size + len(data)
    return AnswerFile((*file.lines, *new), file.header, file.separator, size)


def _header_line() -> bytes:
    return f"{','.join(_HEADER)}\r\n".encode("utf-8-sig")


def _line(answer: Answer, file: AnswerFile) -> bytes:
    names = json.dumps(answer.key_columns) if answer.key_columns else ""
    cells = {
        "step": str(answer.step),
        "time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "row": answer.row,
        "column": _guarded(answer.column),
        "given": _guarded(answer.given),
        "answer": _guarded(answer.label),
        "key": str(answer.key),
        "key_columns": names if len(names) <= _LONGEST_CELL else "",
        "format": FORMAT,
    }
    ordered = text_array([cells.get(name, "") for name in file.header])
    fields = protected(ordered, file.separator).to_pylist()
    return f"{file.separator.join(fields)}\r\n".encode()


def _guarded(text: str) -> str:
    """On one line, and so that a spreadsheet makes no formula, number or date of it."""
    if _LEFT_ALONE.fullmatch(text):
        return text
    return "'" + re.sub(r"[\x00-\x1f]|%(?=\w\w)", lambda c: quote(c[0]), text)


def _unguarded(cell: str) -> str:
    return unquote(cell[1:]) if cell.startswith("'") else cell.strip()
