"""The reproduced values as text, each beside the published one."""

import pandas as pd

from . import clustering, quality_index

_TITLES = {
    "t2": "Table 2. Accuracy and mean quality",
    "t3": "Table 3. Correlation of quality with the SVM",
    "t4": "Table 4. Correlation of quality with the MLP",
    "t5": "Table 5. Mean classic indices",
    "t6": "Table 6. Macro correlation of the classic indices with the SVM",
    "t7": "Table 7. Macro correlation of the classic indices with the MLP",
    "t8": "Table 8. Micro correlation of silhouette",
}
_LEGEND = "Cells read: computed (published); * marks a gap above {}."


def quality_index_report(tables: pd.DataFrame, variants: pd.DataFrame) -> str:
    published = quality_index.published()
    tolerance = quality_index.TOLERANCE
    sections = [
        "Fernandes, Coelho and Braga: the quality index\n"
        + _LEGEND.format(tolerance)
        + "\nThe MLP's cells depend on its seed, and are not marked."
    ]
    ours, theirs = (
        pd.concat([table, table.mean().to_frame("mean").T])
        for table in (tables, published)
    )
    close = (ours - theirs).abs() <= tolerance
    marked = ~close.assign(**dict.fromkeys(quality_index.MLP_COLUMNS, True))
    cells = _side_by_side(ours, theirs, marked)
    for prefix, title in _TITLES.items():
        part = cells.filter(regex=f"^{prefix}_").rename(columns=lambda name: name[3:])
        sections.append(f"{title}\n{part.to_string()}")

    means = variants.groupby(["model", "score"], sort=False).mean()
    sections.append(
        "Other scores on the same folds, mean over the data sets\n"
        + means.to_string(float_format="{:.3f}".format)
    )
    checked = close.drop(index="mean", columns=quality_index.MLP_COLUMNS).to_numpy()
    sections.append(
        f"{checked.sum()} of the {checked.size} cells without the MLP are within "
        f"{tolerance}. The MLP's mean micro correlation is "
        f"{tables['t4_micro'].mean():.3f} ({published['t4_micro'].mean():.2f})."
    )
    return "\n\n".join(sections)


def clustering_report(table: pd.DataFrame) -> str:
    ours = table[["purity", "nmi"]]
    theirs = table[["published_purity", "published_nmi"]].set_axis(ours.columns, axis=1)
    close = (ours - theirs).abs() <= clustering.TOLERANCE
    cells = _side_by_side(ours, theirs, ~close & theirs.notna())
    return "\n\n".join(
        [
            "Chen, Jin, Wang, Huang and Liang: clustering\n"
            + _LEGEND.format(clustering.TOLERANCE),
            "Table 1. Iris, with purity weighted by cluster size\n"
            + cells.loc["iris"].rename_axis(None).to_string(),
            "Table 2. Breast cancer, with purity as the mean over clusters\n"
            + cells.loc["breast_cancer"].rename_axis(None).to_string(),
            f"{close.sum().sum()} of the {theirs.count().sum()} published values are "
            f"within {clustering.TOLERANCE}.",
        ]
    )


def _side_by_side(
    ours: pd.DataFrame, theirs: pd.DataFrame, marked: pd.DataFrame
) -> pd.DataFrame:
    beside = theirs.map(" ({:5.2f})".format).where(theirs.notna(), " " * 8)
    marks = marked.map(lambda is_marked: "*" if is_marked else " ")
    return ours.map("{:.3f}".format) + beside + marks
