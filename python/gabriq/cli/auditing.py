"""What the commands that audit a file, or read its answers, have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

import click

from gabriq.cli import columns, options

if TYPE_CHECKING:
    import pandas as pd

    from gabriq._answers import AnswerBook
    from gabriq._audit import Audit
    from gabriq._files import Table

_Command = TypeVar("_Command", bound=Callable[..., Any])

answers_option = click.option(
    "--answers",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file of answers.  [default: NAME.answers.csv beside FILE]",
)


def audit_options(command: _Command) -> _Command:
    """The options whose values make a `Request`."""
    command = options.reading_options(options.jobs_option(command))
    command = columns.group_option(columns.embed_option(command))
    return options.ignore_option(columns.kind_option(command))


@dataclass(frozen=True)
class Request:
    """How to read a table and audit it."""

    ignore: tuple[str, ...]
    kinds: columns.Kinds
    group: str | None
    embed: str | None
    n_jobs: int
    reading: options.Reading

    @classmethod
    def of(
        cls,
        ignore: tuple[str, ...],
        kinds: columns.Kinds,
        group: str | None,
        embed: str | None,
        n_jobs: int,
        **reading: Unpack[options.Reading],
    ) -> Self:
        return cls(ignore, kinds, group, embed, n_jobs, reading)

    def load(self, file: Path, label: str | None) -> "Table":
        as_text = columns.kept_as_text(self.ignore, self.kinds, self.group)
        return options.load(file, label=label, as_text=as_text, **self.reading)

    def run(self, table: "Table") -> tuple["Audit", str | None]:
        """The audit, and the column that names its rows."""
        from gabriq._audit import audit

        frame, id_column = named_rows(table)
        result = audit(
            frame,
            table.label,
            ignore=self.ignore,
            kinds=self.kinds,
            groups=self.group,
            embed=self.embed,
            n_jobs=self.n_jobs,
        )
        return result, id_column


def named_rows(table: "Table") -> tuple["pd.DataFrame", str | None]:
    """The frame with its rows named by the file's IDs, if it has any."""
    from gabriq._files.columns import to_pandas
    from gabriq._prepare.identifiers import naming_column

    name = naming_column(table.frame)
    if name is None:
        return table.frame, None
    names = to_pandas(table.as_stored().columns[str(name)])
    return table.frame.set_axis(names).rename_axis(None), str(name)


def answers_for(file: Path | None, named: Path | None) -> Path | None:
    """Standard input and pipes have no place of their own for answers."""
    from gabriq._answers import answers_path

    has_place = file is not None and str(file) != "-" and file.is_file()
    return named or (answers_path(file) if file and has_place else None)


def existing_answers(file: Path | None, named: Path | None) -> Path | None:
    if named and not named.exists():
        raise FileNotFoundError(f"{named}: there is no such file; check --answers")
    path = answers_for(file, named)
    return path if path and path.exists() else None


def spare_answers(answers: Path | None, *outputs: Path | None) -> None:
    for path in filter(None, outputs):
        if answers and path.exists() and path.samefile(answers):
            raise ValueError(f"{path}: this is the answers file; choose another name")


def answered_column(answers: Path) -> str | None:
    """The column of labels, if the answers are all about one."""
    from gabriq._answers import read_answers

    names = {answer.column for answer in read_answers(answers).standing()}
    return names.pop() if len(names) == 1 else None


def answers_read(book: "AnswerBook") -> str:
    return f"Found the rows of {len(book.found):,} answer(s) in {book.path}."


def say(*lines: str) -> None:
    for line in lines:
        click.echo(line, err=True)
