"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
#: Named columns of equal length, as ``pandas.DataFrame`` and ``polars.DataFrame`` take them.
Table: TypeAlias = dict[str, Any]
