"""The page on which a person reviews labels, and its local server."""

from .server import Server
from .session import Session

__all__ = ["Server", "Session"]
