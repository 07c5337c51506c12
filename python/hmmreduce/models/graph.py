"""Which states can reach which. A graph is any square matrix, read as its non-zero entries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import chain as native
from ..runtime import QUIETLY
from .arrays import Floats, Integers, MatrixLike, kernel_matrix


def distances(graph: MatrixLike, start: NDArray[Any]) -> Floats:
    """The fewest steps to each state from one where `start` is not zero; infinite if no way."""
    return native.distances(QUIETLY, kernel_matrix(graph), start != 0)


def reachable(graph: MatrixLike, start: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the states that can be reached from those where `start` is not zero."""
    return np.isfinite(distances(graph, start))


def components(graph: MatrixLike) -> Integers:
    """Number each state by its strongly connected component."""
    return native.components(QUIETLY, kernel_matrix(graph))
