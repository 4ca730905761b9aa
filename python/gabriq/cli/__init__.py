"""The ``gabriq`` command. Each subcommand is a thin front on one function.

Subcommands import what they need inside their bodies, so that ``--help`` is quick.
"""

import io
import sys
from typing import Any

import click

from gabriq import __version__
from gabriq.cli import apply, audit, clusters, graph, reproduce, review, study


class _Commands(click.Group):
    """Reports a fault in the user's input as one line, with no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except (ValueError, OSError, MemoryError) as error:
            raise click.ClickException(str(error) or "out of memory") from error


@click.group(
    cls=_Commands,
    commands=[
        audit.audit,
        review.review,
        apply.apply,
        graph.graph,
        clusters.clusters,
        study.study,
        reproduce.reproduce,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="gabriq")
def main() -> None:
    """Find wrong labels and overlapping classes with the Gabriel graph."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack some letters.
        sys.stdout.reconfigure(errors="backslashreplace")
