"""``gabriq graph``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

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
    "--id",
    "id_column",
    metavar="COLUMN",
    help="A column that names the ends of the edges, in place of row numbers.",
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
    type=click.Choice(["euclidean", "cosine", "haversine", "precomputed"]),
    help="With precomputed, the file is a square matrix of dissimilarities.  "
    "[default: haversine for latitude and longitude, otherwise euclidean]",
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
    id_column: str | None,
    label: str | None,
    is_raw: bool,
    metric: str | None,
    power: float,
    closed: bool,
    max_neighbors: int | None,
    as_json: bool,
    n_jobs: int,
    **reading: Unpack[options.Reading],
) -> None:
    """Build the Gabriel graph of the rows of a table.

    Coordinates are taken as they are, unless --prepare is given. Columns named as
    latitude and longitude give the graph on the globe, with lengths in kilometres.
    Without --id, rows are numbered from 0, not counting the header.

    \b
    gabriq graph towns.csv --column east --column north --out edges.csv
    """
    if is_raw and metric in ("precomputed", "haversine"):
        raise click.UsageError(f"--prepare does not apply to --metric {metric}")

    from gabriq import gabriel_graph
    from gabriq._files import check_output, write_table
    from gabriq._text.names import find_column
    from gabriq.cli.coordinates import EARTH_RADIUS

    for source in (file, reading.get("label_file")) if out else ():
        check_output(str(out), source=source, table=True)
    as_text = [id_column] if id_column else []
    table = options.load(
        file, label=label, as_text=as_text, only=columns or None, **reading
    )
    id_column = find_column(list(table.frame.columns), id_column)
    ids = None if id_column is None else _ids(table.frame[id_column])
    frame = table.frame.drop(columns=[c for c in (table.label, id_column) if c])
    if columns:
        chosen = (find_column(list(frame.columns), name) for name in columns)
        frame = frame[list(dict.fromkeys(chosen))]
    points, used_metric, notes = _points(frame, metric, is_raw, bool(columns))
    for note in notes:
        click.echo(note, err=True)

    adjacency = gabriel_graph(
        points,
        metric=used_metric,
        power=power,
        closed=closed,
        max_neighbors=max_neighbors,
        mode="distance" if out else "connectivity",
        n_jobs=n_jobs,
    )
    if out:
        edges = _edges(
            adjacency, ids, table.frame[table.label] if table.label else None
        )
        if used_metric == "haversine":
            edges["length"] *= EARTH_RADIUS
        write_table(edges, out)
    n_rows, n_edges = len(points), adjacency.nnz // 2
    summary = {
        "n_rows": n_rows,
        "n_edges": n_edges,
        "metric": used_metric,
        "notes": notes,
    }
    sentence = (
        f"{n_rows:,} rows, {n_edges:,} edges, mean degree {2 * n_edges / n_rows:.1f}"
    )
    click.echo(json.dumps(summary, indent=2) if as_json else sentence)


def _points(
    frame: "pd.DataFrame", metric: str | None, is_raw: bool, is_chosen: bool
) -> tuple[Any, Any, list[str]]:
    """The coordinates, the metric that suits them, and notes."""
    from gabriq._text.names import listed
    from gabriq.cli import coordinates

    if is_raw:
        from gabriq._prepare.dataset import load_dataset  # It loads scikit-learn.

        dataset = load_dataset(frame)
        return dataset.points, metric or "euclidean", list(dataset.notes)
    may_be_globe = metric == "haversine" or (
        metric is None and (not is_chosen or frame.shape[1] == 2)
    )
    names, notes = list(frame.columns), []
    if may_be_globe and (degrees := coordinates.find_degrees(frame)):
        if others := [name for name in names if name not in degrees]:
            notes.append(f"Left out as no coordinates: {listed(others, 'column')}.")
        names, metric = degrees, "haversine"
    elif metric == "precomputed":
        names = names[len(names) == len(frame) + 1 :]  # The first may name the rows.
    elif not is_chosen:
        names, notes = coordinates.measuring_columns(frame)
    if metric != "haversine":
        notes.append(f"Used as given: {listed(names, 'column')}.")
        return coordinates.as_points(frame[names]), metric or "euclidean", notes
    notes.append(
        f"Took {listed(names, 'column')} for latitude and longitude in degrees: the "
        "graph is on the sphere, and lengths are great-circle kilometres."
    )
    return coordinates.in_radians(frame[names]), metric, notes


def _ids(column: "pd.Series") -> "pd.Series":
    if (is_unfit := column.isna() | column.astype(str).duplicated()).any():
        raise ValueError(
            f"column {column.name!r} has an empty or repeated ID at row "
            f"{is_unfit.argmax()}; correct it, or name the column with --label instead"
        )
    return column


def _edges(
    adjacency: Any, ids: "pd.Series | None", labels: "pd.Series | None"
) -> "pd.DataFrame":
    import pandas as pd
    from scipy.sparse import triu

    pairs = triu(adjacency, format="coo")
    ends = {"source": pairs.row, "target": pairs.col}
    columns = {
        k: rows if ids is None else ids.array.take(rows) for k, rows in ends.items()
    }
    columns["length"] = pairs.data
    if labels is not None:
        columns |= {
            f"{end}_label": labels.array.take(rows) for end, rows in ends.items()
        }
    return pd.DataFrame(columns, copy=False)
