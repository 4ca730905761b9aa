"""A review in progress: the audit, its answers, and the rows that were skipped."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import pandas as pd
from filelock import FileLock, Timeout

from gabriq._answers import AnswerBook, answers_path
from gabriq._answers.book import names_a_class
from gabriq._answers.labels import spelt_labels
from gabriq._audit import Audit
from gabriq._files import Table
from gabriq._files.source import STANDARD_INPUT
from gabriq._report.contents import Limits, RowContents
from gabriq._text.names import quoted

from .pictures import Pictures

_LIMITS = Limits(columns=100, text=20_000)
_LONGEST_LABEL = 10_000
_PATIENCE = 10  # seconds


class Session:
    """Every method but `turn` is for use inside a turn."""

    def __init__(self, audit: Audit, table: Table, book: AnswerBook) -> None:
        self.book, self.file, self._base = book, table.sources[0], audit
        cells = table.original()[table.frame.columns.drop(book.column)]
        self.pictures = Pictures(cells, self.file.parent)
        self.contents = RowContents(audit, _LIMITS, cells, self.pictures.columns)
        self.classes = spelt_labels(pd.Series(audit.classes.index))
        self.skipped: dict[int, int] = {}
        """Each row with the last step before it was skipped, oldest first."""
        self._threads = Lock()
        target = book.path.resolve()
        self._processes = FileLock(target.with_name(f".{target.name}.lock"), _PATIENCE)
        self._learn()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Alone among tabs and processes, and with all that the others answered."""
        try:
            with self._threads, self._processes:
                if self.book.refresh():
                    self._learn()
                yield
        except Timeout:
            raise OSError(f"another process holds {self.book.path}") from None

    def next_row(self) -> int | None:
        queue = self.audit._queue_positions(1, [*self.skipped, *self.book.found])
        return int(queue[0]) if len(queue) else None

    def last_row(self) -> int | None:
        """The row that was answered or skipped last."""
        answered = next(reversed(self.book.found), None)
        skipped = next(reversed(self.skipped), None)
        if answered is None or skipped is None:
            return skipped if answered is None else answered
        is_later = self.skipped[skipped] >= self.book.found[answered].step
        return skipped if is_later else answered

    def answer(self, position: int, label: str | None) -> str | None:
        """None keeps the row's label. Returns a notice if the row had its answer."""
        label = self.book.labels.texts[position] if label is None else label.strip()
        if len(label) > _LONGEST_LABEL or not names_a_class(self._base, label):
            raise ValueError(f"{quoted(label)} cannot be a class; choose another label")
        if (earlier := self.book.found.get(position)) is not None:
            notice = f"That row already had the answer {quoted(earlier.label)}."
            return None if earlier.label == label else notice
        self.book.record(position, self._as_in_the_table(label))
        self._learn()
        return None

    def skip(self, position: int) -> None:
        if position not in self.book.found:
            self.skipped[position] = self.book.last_step

    def undo(self, position: int) -> None:
        if position in self.book.found:
            self.book.take_back(position)
            self._learn()
        self.skipped.pop(position, None)

    def all_classes(self) -> list[str]:
        """The table's, and then those that answers brought in."""
        answers = (answer.label for answer in self.book.found.values())
        new = (label for label in answers if not self.book.labels.has(label))
        return list(dict.fromkeys([*self.classes, *new]))

    @property
    def apply_command(self) -> str:
        kept = self.file.suffix.lower() in (".tsv", ".jsonl", ".parquet", ".xlsx")
        out = Path("fixed").with_suffix(self.file.suffix if kept else ".csv")
        words = ["gabriq", "apply", str(self.file), "--out", str(out)]
        if self.file == STANDARD_INPUT or self.book.path != answers_path(self.file):
            words += ["--answers", str(self.book.path)]
        return shlex.join(words)

    def _as_in_the_table(self, label: str) -> str:
        """A class that is typed in another case must not become a second one."""
        if self.book.labels.has(label):
            return self.book.labels.spelling(label)
        code = self._base._review.basis.spellings.read(label, None)[0]
        return self.classes[code] if code < len(self.classes) else label

    def _learn(self) -> None:
        self.audit, self.warnings = self.book.reviewed(self._base)
        for position in self.skipped.keys() & self.book.found.keys():
            del self.skipped[position]
