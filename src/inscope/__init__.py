"""An intent classifier that knows when a message is out of scope.

The names in `_public.py` are the public interface. The modules behind them may change.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# ONNX Runtime reports to Microsoft unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from inscope._public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """Import the public names on first use, so that the command line can handle Ctrl-C from its start."""
        public = import_module("inscope._public")
        for each in ("__all__", *public.__all__):
            globals().setdefault(each, getattr(public, each))
        if name not in globals():
            raise AttributeError(f"module 'inscope' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return list({*__getattr__("__all__"), *globals()})
