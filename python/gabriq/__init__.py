"""Exact Gabriel graphs in any dimension, and label quality scores built on them."""

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use, with scipy,
# pandas or whatever else it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
