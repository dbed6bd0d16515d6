"""`outboard.Array`, and the table of NumPy's functions that it shares with `jit`."""

from typing import Any

from outboard import _runtime

# The compiled module takes and gives values whose types are settled only as they are met.
core: Any = _runtime.core
