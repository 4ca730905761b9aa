"""``gabriq clusters``."""

from pathlib import Path
from typing import Unpack

import click

from gabriq.cli import columns, experiments, options

_LEGEND = (
    "Higher is better, except for davies_bouldin. Quality also rises as clusters\n"
    "merge or rows become noise, so it cannot choose a clustering alone."
)


@click.command()
@click.argument("file", type=options.INPUT_FILE)
@click.option(
    "--label", metavar="COLUMN", help="A column of true classes to compare with."
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    type=click.Choice(["kmeans", "spectral", "dbscan", "spectral-gabriel"]),
    help="A clusterer; repeat for more.  [default: kmeans, spectral and dbscan]",
)
@click.option(
    "-k",
    "--clusters",
    "n_clusters",
    type=click.IntRange(2),
    help="Number of clusters.  [default: that of the classes, or chosen by silhouette]",
)
@options.ignore_option
@columns.kind_option
@experiments.seed_option
@click.option(
    "--out",
    type=options.OUTPUT_PATH,
    help="Write each row's clusters to this table; -1 is noise.",
)
@options.reading_options
@options.jobs_option
@options.json_option
def clusters(
    file: Path,
    label: str | None,
    methods: tuple[str, ...],
    n_clusters: int | None,
    ignore: tuple[str, ...],
    kinds: columns.Kinds,
    seed: int,
    out: Path | None,
    n_jobs: int,
    as_json: bool,
    **reading: Unpack[options.Reading],
) -> None:
    """Cluster the rows of FILE in several ways, and score each."""
    from gabriq._experiments.clusterings import compare_clusterings
    from gabriq._files import check_output

    if out:
        check_output(out, source=file, table=True)
    as_text = columns.kept_as_text(ignore, kinds)
    table = options.load(file, label=label, as_text=as_text, **reading)
    scores, labels = compare_clusterings(
        experiments.prepared(table, ignore, kinds),
        list(dict.fromkeys(methods)) or None,
        n_clusters=n_clusters,
        return_labels=True,
        random_state=seed,
        n_jobs=n_jobs,
    )
    if as_json:
        click.echo(scores.reset_index().to_json(orient="records", indent=2))
    else:
        numbers = scores.drop(columns=["settings", "note"]).astype(float)
        cells = numbers.map("{:.3f}".format).where(numbers.notna(), "-")
        cells["clusters"] = cells["clusters"].str.removesuffix(".000")
        click.echo(f"{cells.rename_axis(None).T.to_string()}\n\n{_LEGEND}\n")
        for name, remarks in scores[["settings", "note"]].iterrows():
            click.echo(f"{name}: {'; '.join(filter(None, remarks))}")
    if labels.empty:
        raise ValueError("every clusterer failed, for the reasons above")
    if out:
        table.write(out, labels.add_prefix("cluster_"))
