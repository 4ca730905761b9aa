"""``gabriq audit``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gabriq.cli import auditing, options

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
@auditing.audit_options
@auditing.answers_option
@click.option("--no-answers", is_flag=True, help="Audit as if nothing were reviewed.")
@click.option(
    "--out",
    type=options.OUTPUT_PATH,
    help="Write every row with its findings (.csv, .tsv, .parquet or .xlsx).",
)
@click.option("--report", type=options.OUTPUT_PATH, help="Write an HTML report.")
@click.option(
    "--no-contents", is_flag=True, help="Leave the rows' cells out of the report."
)
@options.json_option
def audit(
    file: Path | None,
    label: str | None,
    example: str | None,
    answers: Path | None,
    no_answers: bool,
    out: Path | None,
    report: Path | None,
    no_contents: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Find wrong labels and overlapping classes in a table.

    Rows are numbered from 0, not counting the header. If the table has a column of
    IDs, the summary and the report name rows by it. Answers from `gabriq review` are
    taken into account.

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
    if answers and no_answers:
        raise click.UsageError("give either --answers or --no-answers")
    if no_contents and not report:
        raise click.UsageError("--no-contents is about the report; add --report FILE")

    from gabriq._answers import AnswerBook
    from gabriq._files import check_output

    if out:
        check_output(out, source=file, table=True)
    if report:
        check_output(report, source=file)
    stored = auditing.existing_answers(file, answers)
    auditing.spare_answers(stored, out, report)
    request = auditing.Request.of(**given)
    table = request.load(file, label) if file else _load_example(str(example))
    for source in table.sources if report else ():
        check_output(str(report), source=source)
    book = AnswerBook(table, stored) if stored and not no_answers else None

    result, id_column = request.run(table)
    if book:
        result, warnings = book.reviewed(result)
        auditing.say(*warnings, auditing.answers_read(book))
    if out:
        table.write(out, _findings(result))
        auditing.say(f"Wrote {out}")
    if report:
        result.to_html(report, contents=not no_contents)
        holds = ", which holds cells of your data; --no-contents leaves them out"
        auditing.say(f"Wrote {report}{'' if no_contents else holds}")
    click.echo(_as_json(result) if as_json else result)
    if id_column is not None and not as_json:
        click.echo(f"Rows are named by column {id_column!r}.", err=True)
    elif not (as_json or out):
        hint = "--out FILE writes each beside its findings"
        click.echo(f"Rows count from 0, below the header; {hint}.", err=True)


def _load_example(name: str) -> "Table":
    from sklearn import datasets

    from gabriq._files import Table

    data = getattr(datasets, f"load_{name.replace('-', '_')}")(as_frame=True)
    frame = data.data.assign(label=data.target_names[data.target])
    return Table(frame, "label", lambda: frame)


def _numbered(result: "Audit") -> "pd.DataFrame":
    """`Audit.rows`, with rows and neighbours by number, as programs want them."""
    rows = result.rows.reset_index(drop=True)
    if not result.rows.index.equals(rows.index):
        near = rows["neighbors"].to_numpy(copy=True)
        for row in rows["neighbors"].astype(bool).to_numpy().nonzero()[0]:
            near[row] = tuple(result.neighbor_positions[row, : len(near[row])].tolist())
        rows["neighbors"] = near
    return rows


def _findings(result: "Audit") -> "pd.DataFrame":
    rows = _numbered(result).drop(columns="label").reset_index(names="row")
    # Without spaces, a spreadsheet may read a list such as 12,345 as one number.
    lists = [
        str(near).strip("(,)") if near else "" for near in rows["neighbors"].tolist()
    ]
    return rows.assign(neighbors=lists)


def _as_json(result: "Audit") -> str:
    def records(frame: "pd.DataFrame", index: str) -> object:
        return json.loads(frame.reset_index(names=index).to_json(orient="records"))

    rows = _numbered(result)
    suspects = rows[rows.pop("suspect")].sort_values(
        "doubt", ascending=False, kind="stable"
    )
    summary = {
        "verdict": result.verdict,
        "n_rows": len(rows),
        "accuracy": result.accuracy,
        "baseline": result.baseline,
        "findings": {
            name: {"sentences": found.sentences, **found.figures}
            for name, found in result._findings.items()
        },
        "columns": records(result.columns, "column"),
        "classes": records(result.classes, "label"),
        "suspects": records(suspects, "row"),
        "notes": result.notes,
    }
    return json.dumps(summary, indent=2)
