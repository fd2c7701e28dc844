"""Policy-gradient learning on CartPole, over many seeds. `__init__.pyi` lists the public names.

Each name is imported on first use, so that `--help` does not wait for Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
