"""An audit as one self-contained HTML page."""

from .page import render

__all__ = ["render"]
