"""The answers on one table, kept in step with their file."""

from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

from gabriq._audit import Audit
from gabriq._files import Table
from gabriq._text.names import folded, quoted

from .copies import Placed
from .file import Answer, AnswerFile, append_answers, read_answers
from .labels import LabelColumn
from .rows import RowFinder, names_digest

_LOST_SHOWN = 10


class AnswerBook:
    """Whoever writes must keep other writers out from `refresh` until it is done."""

    def __init__(self, table: Table, path: Path) -> None:
        self.path, self.column = path, str(table.label)
        self.labels = LabelColumn(table.frame[self.column])
        self._finder = RowFinder(table, self.labels)
        self._file, self._placed = AnswerFile(), Placed()
        self._stamp: tuple[int, ...] = ()
        self.refresh()

    @property
    def found(self) -> dict[int, Answer]:
        """The answers by the position of their row, oldest first."""
        return self._placed.found

    @property
    def last_step(self) -> int:
        return max((line.step for line in self._file.lines), default=0)

    def refresh(self) -> bool:
        """Read the file again if someone else has changed it, and say if so."""
        if (stamp := self._current_stamp()) == self._stamp:
            return False
        file = read_answers(self.path)
        ours = [a for a in file.standing() if folded(a.column) == folded(self.column)]
        names = {
            names_digest(line.key_columns): line.key_columns
            for line in file.lines
            if line.key_columns
        }
        self._placed = self._finder.place(ours, names)
        self._file, self._stamp = file, stamp
        return True

    def record(self, position: int, label: str) -> None:
        """Store the answer on a row that has none."""
        self.labels.value(label)
        key, given = self._finder.key(position), self.labels.texts[position]
        is_named = any(
            line.key_columns and line.key.columns == key.columns
            for line in self._file.lines
        )
        names = () if is_named else self._finder.key_columns
        step = self.last_step + 1
        answer = Answer(step, str(position), self.column, given, label, key, names)
        self._append(answer)
        self.found[position] = answer

    def take_back(self, position: int) -> None:
        answer = self.found[position]
        self._append(replace(answer, step=self.last_step + 1, label="", key_columns=()))
        del self.found[position]

    def changes(self) -> dict[int, Hashable]:
        """The new label of each row that does not have it yet."""
        texts = {at: self.labels.spelling(a.label) for at, a in self.found.items()}
        values = {text: self.labels.value(text) for text in set(texts.values())}
        return {at: values[t] for at, t in texts.items() if t != self.labels.texts[at]}

    def reviewed(self, audit: Audit) -> tuple[Audit, list[str]]:
        """The table's audit with these answers, and a line for each that is not used.

        A word that was a class at the time may count as a placeholder now.
        """
        labels, lost = {}, list(self._placed.lost)
        texts = {answer.label for answer in self.found.values()}
        refused = {
            t for t in texts if not names_a_class(audit, self.labels.spelling(t))
        }
        for position, answer in self.found.items():
            if answer.label in refused:
                lost.append((answer, "the audit cannot read it as one class"))
            else:
                labels[position] = self.labels.spelling(answer.label)
        return audit._review_positions(labels), self._described(lost)

    def warnings(self) -> list[str]:
        """A line for each answer that has no row, up to a limit."""
        return self._described(self._placed.lost)

    def _described(self, lost: list[tuple[Answer, str]]) -> list[str]:
        lost = sorted(lost, key=lambda pair: pair[0].step)
        lines = [
            f"Not used: the answer {quoted(answer.label)} on what was row "
            f"{quoted(answer.row)[1:-1]} (step {answer.step}), as {why}."
            for answer, why in lost[:_LOST_SHOWN]
        ]
        if len(lost) > _LOST_SHOWN:
            lines.append(f"In all, {len(lost):,} answers in {self.path} are not used.")
        return lines

    def _append(self, answer: Answer) -> None:
        self._file = append_answers(self.path, self._file, [answer])
        self._stamp = self._current_stamp()

    def _current_stamp(self) -> tuple[int, ...]:
        if not self.path.exists():
            return ()
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns


def names_a_class(audit: Audit, label: str) -> bool:
    try:
        audit._review.basis.spellings.read(label, None)
    except ValueError:
        return False
    return True
