"""Strips a model of what cannot affect its values, and scales it, before its Gramians are found."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgebal

from ..errors import LimitError
from ..models.arrays import Floats, dense
from ..models.graph import reachable
from ..models.stochastic import StochasticModel
from ..models.tree import TreeSystem
from ..runtime import Run
from .exact import ExactReduction, exact_reduction
from .system import MAX_SOLVED_STATES, Dynamics, System, system_of

# Gramians and their residuals hold the fourth powers of values.
_LARGEST_VALUE = 1e60

# Past these sizes an exact step is worth a try. Its tolerance ends up in the certificate.
_LUMP_ABOVE, _LUMP_TOLERANCE = 1024, 1e-14
_KRYLOV_ABOVE, _KRYLOV_TOLERANCE = 2048, 1e-12


@dataclass(frozen=True)
class Prepared:
    """A system with the values of `model`, and the way back to that model's states.

    `tolerance` is the relative change in a step's weights that `exact` may have made.
    """

    model: Dynamics
    system: System
    kept: NDArray[np.intp]
    scales: Floats
    exact: ExactReduction | None
    tolerance: float

    @property
    def is_stochastic(self) -> bool:
        return isinstance(self.model, StochasticModel)

    @property
    def was_minimised(self) -> bool:
        """Whether signs can cancel in `exact`, so that the allowance for it is first-order."""
        return self.tolerance == _KRYLOV_TOLERANCE

    def lift(self, projection: Floats, dilation: Floats) -> tuple[Floats, Floats]:
        """Bases over the states of `system`, as bases over those of `model`."""
        n = self.model.n_states if self.exact is None else self.exact.model.n_states
        tall, wide = np.zeros((n, len(dilation))), np.zeros((len(dilation), n))
        tall[self.kept] = projection * self.scales[:, None]
        wide[:, self.kept] = dilation / self.scales
        if self.exact is None:
            return tall, wide
        return np.asarray(self.exact.projection @ tall), np.asarray(wide @ self.exact.dilation)


def prepare(model: Dynamics, run: Run, *, minimal: bool = False) -> Prepared:
    """With `minimal`, redundancy is removed even from a model that is small enough to solve."""
    exact, tolerance = _exact_step(model, run, minimal)
    system = system_of(model if exact is None else exact.model)
    kept = _useful_states(system)
    if len(kept) < system.n_states:
        system = system.restricted(kept)
    system.require_solvable()
    scales = np.ones(len(kept))
    if not isinstance(model, StochasticModel):
        scales = _even_scales(system)
        system = system.rescaled(scales)
    return Prepared(model, system, kept, scales, exact, tolerance)


def _exact_step(model: Dynamics, run: Run, minimal: bool) -> tuple[ExactReduction | None, float]:
    """The gentlest lossless reduction that makes the model cheap to solve, and its tolerance."""
    if isinstance(model, TreeSystem) or not (minimal or model.n_states > _LUMP_ABOVE):
        return None, 0.0
    exact = exact_reduction(model, run, tol=_LUMP_TOLERANCE, krylov=False)
    tolerance, n = _LUMP_TOLERANCE, exact.model.n_states
    is_solvable = n <= MAX_SOLVED_STATES
    if minimal or not is_solvable or (n > _KRYLOV_ABOVE and model._arrays.pattern is not None):
        most = _KRYLOV_ABOVE if is_solvable else MAX_SOLVED_STATES
        try:
            smallest = exact_reduction(model, run, tol=_KRYLOV_TOLERANCE, max_states=most)
        except LimitError:
            if not is_solvable:
                raise
        else:
            if smallest.model.n_states < n:
                exact, tolerance = smallest, _KRYLOV_TOLERANCE
    return (exact, tolerance) if exact.model.n_states < model.n_states else (None, 0.0)


def _useful_states(system: System) -> NDArray[np.intp]:
    """Those on a path from an initial to a final weight; any one state if there are none."""
    starts, ends = (np.abs(vectors).max(axis=0) for vectors in (system.inputs, system.outputs))
    if starts.all() and ends.all():
        return np.arange(system.n_states)
    graph = system.graph()
    useful = reachable(graph, starts) & reachable(graph.T, ends)
    return np.flatnonzero(useful) if useful.any() else np.zeros(1, np.intp)


def _even_scales(system: System) -> Floats:
    """Powers of two under which as much flows into each state as out of it.

    The solver's error bounds are in norm, so they are sharp only for a basis scaled like this.
    """
    n = system.n_states
    bordered = np.zeros((n + 1, n + 1))
    bordered[:n, :n] = dense(system.graph())
    bordered[n, :n], bordered[:n, n] = np.abs(system.inputs).max(0), np.abs(system.outputs).max(0)
    balanced, _, _, scales, _ = dgebal(bordered, scale=1)
    size = float(balanced[n].max()) * float(balanced[:, n].max())
    if max(size, balanced.max()) > _LARGEST_VALUE or 0 < size < 1 / _LARGEST_VALUE:
        raise LimitError(
            f"the model's values are of size {size:.0e}, from entries up to {balanced.max():.0e}; "
            f"the limits are {1 / _LARGEST_VALUE:.0e} and {_LARGEST_VALUE:.0e}, so rescale it"
        )
    return np.asarray(scales[:n] / scales[n], np.float64)
