"""``gabriq study``."""

import json
from pathlib import Path
from typing import Literal, Unpack

import click

from gabriq.cli import columns, experiments, options

_TABLES = ("accuracy", "correlations", "folds")


@click.command()
@click.argument("file", type=options.INPUT_FILE)
@click.option("--label", required=True, metavar="COLUMN", help="The column of labels.")
@click.option(
    "--model",
    "models",
    multiple=True,
    type=click.Choice(["svm", "mlp", "knn", "logistic", "forest"]),
    help="A classifier; repeat for more.  [default: svm and mlp]",
)
@click.option(
    "--folds",
    type=click.IntRange(2),
    default=10,
    show_default=True,
    help="Number of stratified folds.",
)
@click.option(
    "--against",
    type=click.Choice(["all", "train"]),
    default="all",
    show_default=True,
    help="Score a test row among all rows, or against its training fold alone.",
)
@options.ignore_option
@columns.kind_option
@columns.group_option
@experiments.seed_option
@click.option(
    "--out",
    type=options.OUTPUT_PATH,
    help="Write each row's predictions and scores to this table.",
)
@options.reading_options
@options.jobs_option
@options.json_option
def study(
    file: Path,
    label: str,
    models: tuple[str, ...],
    folds: int,
    against: Literal["all", "train"],
    ignore: tuple[str, ...],
    kinds: columns.Kinds,
    group: str | None,
    seed: int,
    out: Path | None,
    n_jobs: int,
    as_json: bool,
    **reading: Unpack[options.Reading],
) -> None:
    """Measure how well each index predicts classifiers' errors on FILE."""
    from gabriq._experiments.indices import ROW_INDICES
    from gabriq._experiments.study import correlation_study
    from gabriq._files import check_output

    if out:
        check_output(out, source=file, table=True)
    as_text = columns.kept_as_text(ignore, kinds, group)
    table = options.load(file, label=label, as_text=as_text, **reading)
    result = correlation_study(
        experiments.prepared(table, ignore, kinds, group),
        label,
        list(dict.fromkeys(models)) or None,
        folds,
        against=against,
        random_state=seed,
        n_jobs=n_jobs,
    )
    if as_json:
        records = {
            name: json.loads(getattr(result, name).to_json(orient="records"))
            for name in _TABLES
        }
        click.echo(json.dumps(records | {"notes": result.notes}, indent=2))
    else:
        click.echo(result)
    if out:
        rows = result.rows
        scores = rows.drop_duplicates("row").set_index("row")[["fold", *ROW_INDICES]]
        predicted = rows.pivot(index="row", columns="model", values="predicted")
        extra = scores.astype({"fold": "Int64"}).join(
            predicted.add_prefix("predicted_")
        )
        table.write(out, extra.reindex(table.frame.index))
