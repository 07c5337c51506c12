from typing import Self, final

from ..models.arrays import Floats, Integers, ModelArrays
from ..runtime import Run

__all__ = ["Span", "coarsest_lumping", "equal_rows", "shortest_witness"]

def coarsest_lumping(run: Run, model: ModelArrays, tol: float) -> tuple[Integers, Integers]: ...
def equal_rows(run: Run, model: ModelArrays, tol: float) -> tuple[Integers, Integers]: ...
def shortest_witness(
    run: Run,
    a: ModelArrays,
    b: ModelArrays,
    tol: float,
    is_strict: bool,
    max_rank: int,
    max_work: float,
) -> tuple[list[int], float] | None: ...

@final
class Span:
    def __new__(
        cls,
        run: Run,
        view: tuple[ModelArrays, ModelArrays, bool],
        seeds: Floats,
        tol: float,
        max_rank: int,
        max_work: float,
    ) -> Self: ...
    @property
    def rank(self) -> int: ...
    @property
    def is_closed(self) -> bool: ...
    @property
    def growth(self) -> float: ...
    @property
    def defect(self) -> float: ...
    def basis(self) -> tuple[Floats, Integers]: ...
    def restrict(self, run: Run, view: tuple[ModelArrays, ModelArrays, bool]) -> list[Floats]: ...
