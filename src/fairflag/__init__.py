"""Audit whom a system flags too often, and train detectors that flag groups evenly."""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi load on first use, so that `import fairflag` and `--help` stay instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
