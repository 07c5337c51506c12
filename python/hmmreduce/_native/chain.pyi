from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from ..models.arrays import Floats, Indices, Integers
from ..runtime import Run

__all__ = ["Class", "by_elimination", "classes", "components", "distances"]

_Square: TypeAlias = tuple[Floats, tuple[Indices, Indices] | None]

def distances(run: Run, graph: _Square, starts: NDArray[np.bool_]) -> Floats: ...
def components(run: Run, graph: _Square) -> Integers: ...
def by_elimination(run: Run, chain: Floats) -> tuple[Floats, bool]: ...
def classes(run: Run, chain: _Square) -> tuple[Floats, list[Class]]:
    """The rates of the classes of one state, and the other classes."""

@final
class Class:
    @property
    def size(self) -> int: ...
    @property
    def n_lasting(self) -> int: ...
    @property
    def is_symmetric(self) -> bool: ...
    def members(self) -> Integers: ...
    def generator(self) -> Floats: ...
    def parts(self) -> tuple[tuple[Floats, Indices, Indices], Floats]:
        """The entries off the diagonal, and those on it."""
    def rates(self, shifted: NDArray[np.complex128]) -> Floats: ...
