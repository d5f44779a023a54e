"""Probabilistic digital twins of bridges, from measured natural frequencies."""

import lazy_loader

# The public names stand in __init__.pyi, and are imported on first use: PyMC and torch take seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
