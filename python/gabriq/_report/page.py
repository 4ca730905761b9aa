"""Filling in the report's template."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from gabriq._audit import Audit
from gabriq._core import __version__
from gabriq.plot._style import short

from .figures import draw_figures

# These bound the page's size, whatever the data's.
MAX_SUSPECTS = 2000
MAX_CLASSES = 500
_LOWEST = 20  # rows that are listed when there is no suspect


def render(audit: Audit) -> str:
    """The report: the verdict, the plots, the suspects, the classes and the notes."""
    templates = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        text=lambda value, width=120: short(value, width),
        number="{:,}".format,
        percent="{:.1%}".format,
    )
    suspects, classes = audit.suspects, audit.classes
    listed = audit._shown_rows(_LOWEST)
    weakest = classes.sort_values("quality", kind="stable")
    headline, *rest = audit._sentences
    return templates.get_template("report.html").render(
        audit=audit,
        headline=headline,
        rest=" ".join(rest),
        figures=draw_figures(audit),
        n_suspects=len(suspects),
        rows=list(listed.iloc[:MAX_SUSPECTS].itertuples()),
        classes=list(weakest.iloc[:MAX_CLASSES].itertuples()),
        version=__version__,
    )
