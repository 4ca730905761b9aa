"""From a raw table or embeddings to coordinates in which distance means something."""

from .frames import as_frame, as_table
from .inputs import split_inputs
from .points import Prepared, prepare

__all__ = ["Prepared", "as_frame", "as_table", "prepare", "split_inputs"]
