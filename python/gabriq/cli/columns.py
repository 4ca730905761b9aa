"""The options that say what a table's columns are."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

import click

if TYPE_CHECKING:
    from gabriq._prepare.columns import Kind

Kinds = Mapping[str, "Kind"]

_KINDS = click.Choice(
    ["number", "category", "date", "text", "id"], case_sensitive=False
)


def _as_kinds(
    ctx: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> Kinds:
    kinds = {}
    for pair in pairs:
        name, has_sign, kind = pair.rpartition("=")
        if not has_sign:
            raise click.BadParameter(f"{pair!r} is not of the form zip=category")
        kinds[name] = cast("Kind", _KINDS.convert(kind.strip(), option, ctx))
    return kinds


kind_option = click.option(
    "--kind",
    "kinds",
    metavar="COLUMN=KIND",
    multiple=True,
    callback=_as_kinds,
    help="A column's kind: number, category, date, text or id; repeat for several.",
)
group_option = click.option(
    "--group",
    metavar="COLUMN",
    help="The column of subjects, whose rows are no evidence for each other.",
)
embed_option = click.option(
    "--embed",
    metavar="MODEL",
    help="A language model's name or folder, for columns of text.",
)


def kept_as_text(
    ignore: tuple[str, ...], kinds: Kinds, group: str | None = None
) -> list[str]:
    """The columns in which the reader must not look for numbers."""
    words = [name for name, kind in kinds.items() if kind != "number"]
    return [*ignore, *words, *filter(None, [group])]
