"""What numpy does slowly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """`np.unique` by sorting, which for many whole numbers is several times quicker than its hash table."""
    ordered, is_first = np.sort(values), np.ones(len(values), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first]
