"""Filling in the report's template."""

from collections.abc import Iterator

import numpy as np
from jinja2 import Environment
from markupsafe import Markup

from gabriq._audit import Audit
from gabriq._core import __version__

from .contents import Limits, RowContents
from .figures import draw_figures
from .templating import environment

# These bound the page's size, whatever the data's.
MAX_SUSPECTS = 2000
MAX_CLASSES = 500
MAX_COLUMNS = 500
MAX_CONTENTS = 200
CONTENTS_BYTES = 1_000_000
_LIMITS = Limits(columns=20, text=1500)
_LOWEST = 20  # rows that are listed when there is no suspect


def render(audit: Audit, *, contents: bool) -> str:
    """The verdict, the plots, the suspects, the classes, the columns and the notes."""
    templates = environment()
    doubt, is_suspect = audit.rows["doubt"].to_numpy(), audit.rows["suspect"].to_numpy()
    is_open = ~np.isnan(doubt) & ~audit._review.is_answered
    listed = np.flatnonzero(is_suspect if is_suspect.any() else is_open)
    listed = listed[np.argsort(-doubt[listed], kind="stable")]
    listed = listed[: MAX_SUSPECTS if is_suspect.any() else _LOWEST]
    weakest = audit.classes.sort_values("quality", kind="stable")
    columns = audit.columns.sort_values(["leak", "importance"], ascending=False)
    headline, *rest = audit._sentences
    return templates.get_template("report.html").render(
        audit=audit,
        headline=headline,
        rest=" ".join(rest),
        figures=draw_figures(audit, int(listed[0]) if len(listed) else 0),
        n_suspects=int(is_suspect.sum()),
        rows=list(audit.rows.iloc[listed].itertuples()),
        contents=[*_contents(audit, listed.tolist(), templates)] if contents else [],
        classes=list(weakest.iloc[:MAX_CLASSES].itertuples()),
        columns=list(columns.iloc[:MAX_COLUMNS].itertuples()),
        version=__version__,
    )


def _contents(
    audit: Audit, rows: list[int], templates: Environment
) -> Iterator[Markup]:
    source, labels = RowContents(audit, _LIMITS), audit.corrected
    template, room = templates.get_template("details.html"), CONTENTS_BYTES
    for position in rows[:MAX_CONTENTS]:
        contents = source.of(audit, position, labels)
        html = template.render(contents=contents)
        room -= len(html.encode())
        if room < 0 or not (contents.fields or contents.row.passages):
            return
        yield Markup(html)
