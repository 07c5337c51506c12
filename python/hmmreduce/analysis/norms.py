"""Norms over all words, and the distances that they give."""

import math
from collections.abc import Sequence

from .. import arguments
from .._native import gramian as native
from ..errors import ModelError
from ..models.alphabets import on_common_alphabet
from ..models.tree import TreeSystem
from ..runtime import Run
from .balancing import balance
from .preparation import Prepared
from .stability import solve_stably
from .system import Dynamics, as_dynamics

_HANKEL_BLUR = 1e-5


def norm(
    model: object,
    kind: str = "l2",
    *,
    discount: float = 1,
    threads: int | None = None,
    progress: bool | None = None,
) -> float:
    """The size of a model's word function `f`.

    Parameters
    ----------
    kind : {"l2", "hankel"}
        The root of `sum_v discount**len(v) * f(v)**2` over all words, or the largest Hankel
        singular value.

    Raises
    ------
    UnstableError
        If the sum diverges, as it does for most absorbing chains. It names a discount that works.
    """
    with Run("norm", threads, progress) as run:
        return _measure([as_dynamics(model)], kind, discount, run)


def distance(
    a: object,
    b: object,
    kind: str = "l2",
    *,
    discount: float = 1,
    threads: int | None = None,
    progress: bool | None = None,
) -> float:
    """The `norm` of the difference between two models, each of which has a finite norm.

    It stays accurate when they are close: to 0.1%, or to 1e-12 of their Hankel norm.
    """
    first, second = as_dynamics(a), as_dynamics(b)
    if isinstance(first, TreeSystem) and isinstance(second, TreeSystem):
        first._require_same_signals(second)
    elif isinstance(first, TreeSystem) or isinstance(second, TreeSystem):
        raise ModelError("a TreeSystem compares only with another; see to_tree_system")
    else:
        first, second = on_common_alphabet(first, second)
    with Run("distance", threads, progress) as run:
        return _measure([first, second], kind, discount, run)


def l2_of(prepared: Sequence[Prepared], discount: float, run: Run) -> float:
    """The l2 norm of one model, or of the difference of two."""
    systems = [each.system for each in prepared]
    minus, accuracy = systems[1] if len(systems) > 1 else None, max(s.accuracy for s in systems)
    squared, _ = native.squared_l2(run, systems[0], minus, discount, 10 * accuracy)
    return math.sqrt(max(squared, 0.0))


def _measure(models: Sequence[Dynamics], kind: str, discount: float, run: Run) -> float:
    arguments.choice(kind, "kind", ("l2", "hankel"))

    def solve(prepared: Sequence[Prepared], discount: float) -> float:
        if kind == "l2":
            return l2_of(prepared, discount, run)
        values = balance(run, prepared[0], discount, "values", _HANKEL_BLUR, *prepared[1:]).values
        return float(values.max(initial=0.0))

    return solve_stably(models, arguments.positive(discount, "discount"), run, solve)
