"""The relaxation times of a chain, found one class of states at a time.

Each is one over a *rate*, `-log |eigenvalue|`.
"""

from typing import Any

import numpy as np

from .._native.chain import Class, classes
from ..errors import ConvergenceError
from ..interrupts import interruptibly
from ..runtime import QUIETLY
from .arrays import Floats, Matrix, dense, kernel_matrix
from .eigenvalues import LARGEST_DENSE, leading_eigenvalues

# An eigensolver finds a rate to about 1e-16, so these have 7 and 4 digits.
_ACCURATE, _USABLE = 1e-9, 1e-12
_SQUARINGS = 26
# After so many leaps, a timescale is past the largest float.
_MOST_LEAPS = 40


def timescales(transition: Matrix, count: int) -> Floats:
    """The `count` slowest, descending, without the one of the stationary law.

    Further closed classes, and periods, give infinite ones.
    """
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / np.abs(_rates(transition, count + 1, _MOST_LEAPS)[1 : count + 1])


def slowest_decay(transition: Matrix) -> float:
    """The least rate above zero, roughly if it is tiny; a `ConvergenceError` if that is hard."""
    single, larger = classes(QUIETLY, kernel_matrix(transition))
    rates = np.concatenate([single, *(_class_rates(it, 2, patient=False) for it in larger)])
    return float(rates.min(where=rates > 0, initial=np.inf))


def _rates(transition: Matrix, count: int, leaps: int) -> Floats:
    """At least the `count` least, ascending."""
    single, larger = classes(QUIETLY, kernel_matrix(transition))
    found = [single]
    for states in larger:
        found.append(rates := _class_rates(states, count, patient=True))
        if leaps and (doubtful := int(rates.searchsorted(_ACCURATE))) > states.n_lasting:
            if states.size <= LARGEST_DENSE:
                later = _rates(_after_a_leap(transition, states), doubtful + 1, leaps - 1)
                rates[:doubtful] = later[1 : doubtful + 1] / 2**_SQUARINGS
            elif rates[states.n_lasting] < _USABLE:
                raise ConvergenceError(
                    f"a class of {states.size:,} states has a timescale above {1 / _USABLE:g} "
                    f"steps; the limit for such a class is {LARGEST_DENSE:,} states"
                )
    rates = np.concatenate(found)
    rates.sort()
    return rates


def _class_rates(states: Class, count: int, *, patient: bool) -> Floats:
    if states.n_lasting == states.size:
        return np.zeros(states.size)
    wanted = states.n_lasting + count
    shifted = leading_eigenvalues(states, wanted, slowest_only=count == 2, patient=patient)
    return states.rates(shifted.astype(np.complex128))


def _after_a_leap(transition: Any, states: Class) -> Floats:
    """A power of the class, with one more state for having left it.

    Squaring subtracts nothing, so it multiplies the rates and keeps their digits.
    """
    members, n = states.members(), states.size
    rows, is_outside = transition[members], np.ones(transition.shape[0])
    is_outside[members] = 0
    power = np.eye(n + 1)
    power[:n, :n], power[:n, n] = dense(rows[:, members]), rows @ is_outside
    for _ in range(_SQUARINGS):
        power = interruptibly(np.matmul, power, power)
        power /= power.sum(axis=1, keepdims=True)
    return power
