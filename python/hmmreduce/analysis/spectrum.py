"""The Lyapunov-like operator and its spectral radius."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import ArpackError, LinearOperator, eigs

from .._native import gramian as native
from ..errors import ConvergenceError
from ..models.arrays import Floats
from ..models.graph import components
from ..runtime import Run
from .system import System, as_dynamics, system_of

_LARGEST_EXPLICIT = 8
_MAX_RESCALINGS = 40
_WELL_SCALED, _LEAST_RESOLVED = 1e-5, 1e-12


def lyapunov_operator(model: object, *, threads: int | None = None) -> "LinearOperator[np.float64]":
    """The map `X -> sum_y A[y].T @ X @ A[y]`, on `n` by `n` matrices flattened by rows.

    Its adjoint, `.H`, is `X -> sum_y A[y] @ X @ A[y].T`. For a `TreeSystem`, whose matrices are
    the transposes, they are the paper's `L` and `T`.
    """
    system, run = system_of(as_dynamics(model)), Run("operator", threads, False)
    system.require_solvable()
    operator, size = native.Lyapunov(run, system, False), system.n_states**2

    def apply(flat: Any, adjoint: bool = False) -> Any:
        if flat.dtype.kind == "c":
            return apply(flat.real, adjoint) + 1j * apply(flat.imag, adjoint)
        if flat.dtype != np.float64 or not flat.flags.carray:
            flat = np.array(flat, np.float64, order="C")
        return operator.apply(run, flat, adjoint)

    return LinearOperator((size, size), apply, lambda flat: apply(flat, True), dtype=np.float64)


def spectral_radius(
    model: object, *, threads: int | None = None, progress: bool | None = None
) -> float:
    """The spectral radius of `lyapunov_operator(model)`, over all the states.

    Sums over all words are finite for any discount below its inverse.
    """
    with Run("spectral radius", threads, progress) as run:
        return radius_of(system_of(as_dynamics(model)), run)


def radius_of(system: System, run: Run) -> float:
    """The largest radius of a strongly connected component.

    A left-to-right model's operator is far from diagonalisable, and defeats an eigensolver whole.
    """
    component = components(system.graph())
    if not component.any() and system.n_states > 1:
        return _radius_of_component(system, run)
    radius = float(
        _staying_weights(system).max(initial=0, where=np.bincount(component)[component] == 1)
    )
    by_component = np.argsort(component, kind="stable")
    for states in np.split(by_component, np.cumsum(np.bincount(component))[:-1]):
        if len(states) > 1:
            radius = max(radius, _radius_of_component(system.restricted(states), run))
    return radius


def _staying_weights(system: System) -> Floats:
    """`sum_y A[y][i, i]^2` for each state."""
    arrays = system.arrays
    if arrays.operators is not None:
        return np.square(arrays.operators.diagonal(axis1=1, axis2=2)).sum(axis=0)  # type: ignore[no-any-return]
    overlap = 1.0 if arrays.emission is None else np.square(arrays.emission).sum(axis=1)
    return np.square(system.graph().diagonal()) * overlap


def _radius_of_component(system: System, run: Run) -> float:
    """The rightmost eigenvalue, as the map keeps semidefinite matrices so.

    Where a chain drifts, its eigenvector spans many orders of magnitude and the eigenvalue is
    ill-conditioned. So the states are rescaled until the eigenvector's diagonal is even.
    """
    system.require_solvable()
    previous, start = np.inf, np.eye(system.n_states)
    for _ in range(_MAX_RESCALINGS):
        value, vector = _rightmost_eigenpair(system, start, run)
        sizes = np.abs(vector.diagonal()) / np.abs(vector.diagonal()).max()
        if sizes.min() >= _WELL_SCALED or abs(value - previous) <= 1e-11 * value:
            return value
        previous, scales = value, np.maximum(sizes, _LEAST_RESOLVED) ** -0.5
        system = system.rescaled(scales)
        # While the scales are still uneven, a wrong vector could confirm itself.
        is_resolved = sizes.min() >= _LEAST_RESOLVED
        start = vector * scales * scales[:, None] if is_resolved else np.eye(len(scales))
    raise ConvergenceError("the spectral radius is too ill-conditioned to compute")


def _rightmost_eigenpair(system: System, start: Floats, run: Run) -> tuple[float, Floats]:
    """The value, and its symmetric matrix. As in `start`, only the upper triangle counts."""
    operator, n = native.Lyapunov(run, system, True), system.n_states
    size, is_stored = n * (n + 1) // 2, ~np.tri(n, k=-1, dtype=bool)

    def apply(packed: Any) -> Floats:
        return operator.apply(run, packed, False)

    if n <= _LARGEST_EXPLICIT:
        values, vectors = np.linalg.eig(np.array([apply(unit) for unit in np.eye(size)]).T)
    else:
        matrix = LinearOperator((size, size), apply, dtype=np.float64)
        try:
            values, vectors = eigs(
                matrix, 1, which="LR", v0=start[is_stored], maxiter=3000, tol=1e-12
            )
        except ArpackError as cause:
            raise ConvergenceError(f"the spectral radius did not converge: {cause}") from None
    best, vector = values.real.argmax(), np.zeros((n, n))
    packed = vectors[:, best]
    vector[is_stored] = (packed / packed[np.abs(packed).argmax()]).real
    return float(abs(values[best])), vector
