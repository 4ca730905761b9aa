"""The templates, in which every value is escaped."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from gabriq._audit.doubt import NEAR_CERTAIN
from gabriq.plot._style import short


def environment(*packages: str) -> Environment:
    """The report's templates, and those of further packages."""
    loaders = [PackageLoader(name) for name in (*packages, "gabriq._report")]
    templates = Environment(
        loader=ChoiceLoader(loaders),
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
    templates.globals["NEAR_CERTAIN"] = NEAR_CERTAIN
    return templates
