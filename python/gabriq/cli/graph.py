"""``gabriq graph``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gabriq.cli import options

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@click.argument("file", type=options.INPUT_FILE)
@click.option(
    "--out",
    type=options.OUTPUT_PATH,
    help="Write each edge once: source, target, length.",
)
@click.option(
    "--column",
    "columns",
    metavar="COLUMN",
    multiple=True,
    help="A coordinate; repeat for each.  [default: the numeric columns, except IDs]",
)
@click.option(
    "--label",
    metavar="COLUMN",
    help="A column of names or classes, written beside both ends of each edge.",
)
@click.option(
    "--prepare",
    "is_raw",
    is_flag=True,
    help="Scale, encode and fill the columns as the audit does.",
)
@click.option(
    "--metric",
    type=click.Choice(["euclidean", "cosine", "precomputed"]),
    default="euclidean",
    show_default=True,
    help="With precomputed, the file is a square matrix of dissimilarities.",
)
@click.option(
    "--power",
    type=float,
    default=2,
    show_default=True,
    help="More keeps fewer edges; inf gives the relative neighbourhood graph.",
)
@click.option("--closed", is_flag=True, help="A row on the sphere blocks an edge too.")
@click.option(
    "--max-neighbors",
    type=click.IntRange(min=1),
    metavar="K",
    help="Keep the edges with one end among the other's K nearest.",
)
@options.json_option
@options.reading_options
@options.jobs_option
def graph(
    file: Path,
    out: Path | None,
    columns: tuple[str, ...],
    label: str | None,
    is_raw: bool,
    as_json: bool,
    decimal: str | None,
    **settings: Any,
) -> None:
    """Build the Gabriel graph of the rows of a table.

    Coordinates are taken as they are, unless --prepare is given. Rows are numbered
    from 0, not counting the header.

    \b
    gabriq graph towns.csv --column east --column north --out edges.csv
    """
    if is_raw and settings["metric"] == "precomputed":
        raise click.UsageError("--prepare does not apply to a precomputed matrix")

    import pandas as pd
    from scipy.sparse import triu

    from gabriq import gabriel_graph
    from gabriq._files import check_output, write_table
    from gabriq._prepare import prepare
    from gabriq._text.names import find_column

    if out:
        check_output(out, source=file, table=True)
    table = options.load(file, label=label, decimal=decimal)
    frame = table.frame.drop(columns=table.label or [])
    if columns:
        chosen = (find_column(list(frame.columns), name) for name in columns)
        frame = frame[list(dict.fromkeys(chosen))]
    if is_raw:
        points, notes, _ = prepare(frame)
    else:
        is_matrix = settings["metric"] == "precomputed"
        if is_matrix and frame.shape[1] == len(frame) + 1:
            frame = frame.iloc[:, 1:]  # the names of the rows
        points, notes = _coordinates(frame, guess=not columns and not is_matrix)
    for note in notes:
        click.echo(note, err=True)

    adjacency = gabriel_graph(points, mode="distance", **settings)
    if out:
        pairs = triu(adjacency, format="coo")
        ends = {"source": pairs.row, "target": pairs.col}
        edges = pd.DataFrame({**ends, "length": pairs.data})
        for end, rows in ends.items() if table.label else ():
            edges[f"{end}_label"] = table.frame[str(table.label)].array.take(rows)
        write_table(edges, out)
    n_rows, n_edges = len(points), adjacency.nnz // 2
    summary = {"n_rows": n_rows, "n_edges": n_edges, "notes": notes}
    sentence = (
        f"{n_rows:,} rows, {n_edges:,} edges, mean degree {2 * n_edges / n_rows:.1f}"
    )
    click.echo(json.dumps(summary, indent=2) if as_json else sentence)


def _coordinates(frame: "pd.DataFrame", *, guess: bool) -> tuple[Any, tuple[str, ...]]:
    """The values as they are; with ``guess``, only of the columns that measure."""
    import numpy as np

    from gabriq._prepare import columns

    notes, kept = columns.Notes(), []
    # Of two numeric columns, both are coordinates.
    is_wide = frame.select_dtypes("number").shape[1] > 2
    for name, column in frame.items():
        if guess and column.dtype.kind not in "iuf":
            notes.leave_out("not numeric", [name])
        elif guess and columns.is_id_name(name) and column.is_unique:
            notes.leave_out(columns.IDS, [name])
        elif column.isna().any():
            raise ValueError(
                f"column {name!r} has no value at row {column.isna().argmax()}; fill "
                "it in, choose the coordinates with --column, or pass --prepare"
            )
        elif guess and (
            columns.is_id_name(name)
            or (is_wide and (np.diff(np.sort(column)) == 1).all())
        ):
            raise ValueError(
                f"column {name!r} could be a coordinate or an ID; name each "
                "coordinate with --column, or this column with --label"
            )
        else:
            kept.append(name)
    if not kept:
        raise ValueError("there is no numeric column; --prepare encodes categories")
    notes.add("Used as given", kept)
    return frame[kept], notes.sentences()
