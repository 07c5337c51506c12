from typing import Literal, Self, TypeAlias, final

from ..analysis.system import System
from ..models.arrays import Floats, ModelArrays
from ..runtime import Run

__all__ = ["Lyapunov", "Overlap", "balance", "gramians", "project", "squared_error", "squared_l2"]

_KnownNorm: TypeAlias = tuple[float, float, float, float]

@final
class Overlap:
    def __new__(cls) -> Self: ...

@final
class Lyapunov:
    def __new__(cls, run: Run, system: System, packed: bool) -> Self: ...
    def apply(self, run: Run, x: Floats, adjoint: bool) -> Floats: ...

def balance(
    run: Run,
    system: System,
    minus: System | None,
    discount: float,
    goal: Literal["order", "error", "values", "lower bound"],
    target: float,
) -> tuple[Floats, float, float, float, Floats, Floats, _KnownNorm]: ...
def gramians(
    run: Run, system: System, discount: float, accuracy: float
) -> tuple[Floats, Floats]: ...
def project(
    run: Run, model: ModelArrays, dilation: Floats, projection: Floats, operators: Floats
) -> Floats: ...
def squared_l2(
    run: Run,
    system: System,
    minus: System | None,
    discount: float,
    accuracy: float,
) -> tuple[float, float]: ...
def squared_error(
    run: Run,
    original: tuple[System, _KnownNorm],
    reduced: tuple[System, Floats, Floats],
    discount: float,
    accuracy: float,
) -> tuple[float, float]:
    """`reduced` comes with its dilation, and with what `project` returned."""
