"""The relaxation times of a chain, `-1 / log |eigenvalue|`, found one class of states at a time."""

import numpy as np

from .._native.chain import Class, classes
from ..runtime import QUIETLY
from .arrays import Floats, Matrix, kernel_matrix
from .eigenvalues import leading_eigenvalues


def timescales(transition: Matrix, count: int, *, for_sampling: bool = False) -> Floats:
    """The `count` slowest, descending, without the one of the stationary law.

    Further closed classes, and periods, give infinite ones; `for_sampling` leaves those out, and
    takes a `ConvergenceError` over a long search.
    """
    of_single_states, larger = classes(QUIETLY, kernel_matrix(transition))
    rates = np.concatenate(
        [of_single_states, *(_rates(states, count, not for_sampling) for states in larger)]
    )
    rates.sort()
    slowest = (rates[rates > 0] if for_sampling else rates[1:])[:count]
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / np.abs(slowest)


def _rates(states: Class, count: int, patient: bool) -> Floats:
    """The least values of `-log |eigenvalue|` in one class."""
    if states.n_lasting == states.size:
        return np.zeros(states.size)
    shifted = leading_eigenvalues(
        states, states.n_lasting + count + 1, slowest_only=count == 1, patient=patient
    )
    return states.rates(shifted.astype(np.complex128))
