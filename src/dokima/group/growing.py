"""An array that is filled a piece at a time, where concatenating would hold everything twice."""

import numpy as np
from numpy.typing import DTypeLike

from dokima.group.compiled import Array


class Growing:
    """numpy asks for huge pages and a bytearray does not, so this is quicker to fill and to search."""

    def __init__(self, kind: DTypeLike, expected: int) -> None:
        """Room that is expected and never filled takes no memory."""
        self._room, self._filled = np.empty(expected, kind), 0

    def append(self, piece: Array) -> None:
        end = self._filled + len(piece)
        if end > len(self._room):
            self._room.resize(end + end // 8, refcheck=False)
        self._room[self._filled : end] = piece
        self._filled = end

    def array(self) -> Array:
        return self._room[: self._filled]
