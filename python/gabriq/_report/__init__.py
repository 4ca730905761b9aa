"""An audit as one self-contained HTML page, and the parts that the review shares."""

from .page import render

__all__ = ["render"]
