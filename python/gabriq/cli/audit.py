"""``gabriq audit``."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from gabriq.cli import options

if TYPE_CHECKING:
    import pandas as pd

    from gabriq._audit import Audit
    from gabriq._files import Table


@click.command()
@click.argument("file", type=options.INPUT_FILE, required=False)
@click.option("--label", metavar="COLUMN", help="The column of labels.")
@click.option(
    "--example",
    type=click.Choice(["digits", "iris", "wine", "breast-cancer"]),
    help="Audit one of scikit-learn's data sets instead of a file.",
)
@options.ignore_option
@click.option(
    "--out",
    type=options.OUTPUT_PATH,
    help="Write every row with its findings (.csv, .tsv, .parquet or .xlsx).",
)
@click.option("--report", type=options.OUTPUT_PATH, help="Write an HTML report.")
@options.json_option
@options.reading_options
@options.jobs_option
def audit(
    file: Path | None,
    label: str | None,
    example: str | None,
    ignore: tuple[str, ...],
    out: Path | None,
    report: Path | None,
    as_json: bool,
    n_jobs: int,
    **reading: Unpack[options.Reading],
) -> None:
    """Find wrong labels and overlapping classes in a table.

    Rows are numbered from 0, not counting the header. If the table has a column of
    IDs, the summary and the report name rows by it.

    \b
    gabriq audit plants.csv --label species --out rows.csv --report report.html
    gabriq audit --example digits
    """
    if (file is None) == (example is None):
        raise click.UsageError("give either a FILE or --example")
    if file and label is None:
        raise click.UsageError("name the column of labels with --label COLUMN")
    if example and label is not None:
        raise click.UsageError("an example has its own labels; leave out --label")
    if out and report and out.resolve() == report.resolve():
        raise click.UsageError("--out and --report need different files")

    from gabriq import _audit
    from gabriq._files import check_output
    from gabriq._text.names import find_column

    if out:
        check_output(out, source=file, table=True)
    if report:
        check_output(report, source=file)
    if file:
        table = options.load(file, label=label, **reading)
    else:
        table = _load_example(str(example))

    frame = table.frame
    ignored = [find_column(list(frame.columns), name) for name in ignore]
    labels = frame[str(table.label)]
    result = _audit.audit(frame.drop(columns=ignored), labels, n_jobs=n_jobs)
    if out:
        table.write(out, _findings(result))
    shown, id_column = result, None
    if report or not as_json:  # JSON keeps the row numbers.
        shown, id_column = _named_by_id(result, table)
    if report:
        shown.to_html(report)
    for path in filter(None, (out, report)):
        click.echo(f"Wrote {path}", err=True)
    click.echo(_as_json(result) if as_json else shown)
    if id_column is not None and not as_json:
        click.echo(f"Rows are named by column {id_column!r}.", err=True)
    elif not (as_json or out):
        hint = "--out FILE writes each beside its findings"
        click.echo(f"Rows count from 0, below the header; {hint}.", err=True)


def _named_by_id(result: "Audit", table: "Table") -> tuple["Audit", str | None]:
    """The result with rows named as the file names them, if it has a column of IDs."""
    from gabriq._prepare.columns import is_id_name

    ids = (c for name, c in table.frame.items() if is_id_name(name))
    column = next((c for c in ids if c.is_unique and c.notna().all()), None)
    if column is None:
        return result, None
    names = table.original()[column.name].tolist()
    neighbors = result.rows["neighbors"].map(lambda near: tuple(names[r] for r in near))
    rows = result.rows.assign(neighbors=neighbors).set_axis(names)
    return replace(result, rows=rows), str(column.name)


def _load_example(name: str) -> "Table":
    from sklearn import datasets

    from gabriq._files import Table

    data = getattr(datasets, f"load_{name.replace('-', '_')}")(as_frame=True)
    frame = data.data.assign(label=data.target_names[data.target])
    return Table(frame, "label", lambda: frame)


def _findings(result: "Audit") -> "pd.DataFrame":
    rows = result.rows.drop(columns="label").reset_index(names="row")
    # Without spaces, a spreadsheet may read a list such as 12,345 as one number.
    listed = rows["neighbors"].map(lambda found: ", ".join(map(str, found)))
    return rows.assign(neighbors=listed)


def _as_json(result: "Audit") -> str:
    def records(frame: "pd.DataFrame", index: str) -> object:
        return json.loads(frame.reset_index(names=index).to_json(orient="records"))

    summary = {
        "verdict": result.verdict,
        "n_rows": len(result.rows),
        "accuracy": result.accuracy,
        "baseline": result.baseline,
        "classes": records(result.classes, "label"),
        "suspects": records(result.suspects.drop(columns="suspect"), "row"),
        "notes": result.notes,
    }
    return json.dumps(summary, indent=2)
