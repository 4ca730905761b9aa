"""The one file reader and the one file writer behind every command."""

from .output import atomic_output, check_output
from .read import read_table
from .table import Table
from .write import write_table

__all__ = ["Table", "atomic_output", "check_output", "read_table", "write_table"]
