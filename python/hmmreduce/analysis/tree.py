"""Stability, controllability and observability of a tree system."""

import math

import numpy as np

from .._native.exact import Span
from .._native.gramian import squared_l2
from ..errors import ConvergenceError, UnstableError
from ..models.tree import TreeSystem
from ..runtime import Run
from .spectrum import radius_of
from .stability import MARGIN
from .system import system_of


def is_stable(tree: TreeSystem) -> bool:
    system = system_of(tree)
    system.require_solvable()
    with Run("stability") as run:
        try:
            # Proving the norm finite is quicker than finding the radius, but may fail.
            squared_l2(run, system, None, 1.0, 1.0)
        except (UnstableError, ConvergenceError):
            return radius_of(system, run) < 1 - MARGIN
    return True


def spans_all_states(tree: TreeSystem, *, backward: bool, tol: float) -> bool:
    """Whether the images of the columns of `B`, or going backward the rows of `C`, span everything.

    For a stable system that is to say that the Gramian is definite. But the Gramian's eigenvalues
    can be tiny where its rank is plain, so the test is by a Krylov basis.
    """
    starts = tree.C if backward else tree._inputs
    sizes = np.abs(starts).max(axis=1, keepdims=True, initial=np.finfo(float).tiny)
    view = (tree._arrays, tree._arrays, backward)
    with Run("observability" if backward else "controllability") as run:
        return Span(run, view, starts / sizes, tol, tree.n_states, math.inf).rank == tree.n_states
