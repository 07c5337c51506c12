"""Chooses a discount, or explains why the given one does not work."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from .. import arguments
from .._native import gramian as native
from ..errors import ConvergenceError, UnstableError
from ..runtime import Run
from .preparation import Prepared, prepare
from .spectrum import radius_of
from .system import Dynamics

T = TypeVar("T")

# A radius this near to 1 counts as 1; rust/core/src/gramian/certified.rs has the same margin.
MARGIN = 1e-10
_DISCOUNTED_RADIUS = 0.99


def solve_stably(
    models: Sequence[Dynamics],
    discount: float | None,
    run: Run,
    solve: Callable[[Sequence[Prepared], float], T],
) -> T:
    """Call `solve` with the prepared models and a discount; with `None`, one that works."""
    tried = 1.0 if discount is None else arguments.positive(discount, "discount")
    prepared = [prepare(model, run) for model in models]
    try:
        return solve(prepared, tried)
    except (UnstableError, ConvergenceError) as cause:
        failure = cause
    # Signs can hide a growing mode from the graph, but not from a minimal basis.
    minimal = [p if p.is_stochastic else prepare(p.model, run, minimal=True) for p in prepared]
    if any(m.system.n_states < p.system.n_states for m, p in zip(minimal, prepared, strict=True)):
        prepared = minimal
        try:
            return solve(prepared, tried)
        except (UnstableError, ConvergenceError) as cause:
            failure = cause
    if isinstance(failure, UnstableError) and tried <= 1 and all(p.is_stochastic for p in prepared):
        radius = 1.0  # No probabilistic model has more.
    else:
        radius = max(radius_of(p.system, run) for p in prepared)
    if discount is not None or radius < 1 - 2 * MARGIN:
        raise explained(failure, radius, tried) from None
    return solve(prepared, working_discount(radius))


def resolve_discount(model: Dynamics, discount: float | None, run: Run) -> float:
    """`discount` if the model's norm is finite under it; for `None`, 1 or else one that works."""

    def check(prepared: Sequence[Prepared], tried: float) -> float:
        native.squared_l2(run, prepared[0].system, None, tried, 1.0)
        return tried

    return solve_stably([model], discount, run, check)


def working_discount(radius: float) -> float:
    return _DISCOUNTED_RADIUS / (radius if radius > 1 + MARGIN else 1.0)


def explained(failure: Exception, radius: float, discount: float) -> Exception:
    """The error to show for a solve that failed, given the spectral radius."""
    if discount * radius >= 1 - 2 * MARGIN:
        suggestion = working_discount(radius) if radius >= 1 - 2 * MARGIN else 1
        return UnstableError(
            f"the sum over all words diverges: the spectral radius, {radius:.6g}, times the "
            f"discount, {discount:.6g}, is not below 1. discount={suggestion:.4g} works"
        )
    if isinstance(failure, ConvergenceError):
        return failure
    return ConvergenceError(
        f"the spectral radius is {radius:.6g}, but the states' basis is too ill-conditioned to "
        "prove the Gramians finite; a smaller discount makes it easier"
    )
