"""The eigenvalues of largest modulus of one strongly connected class of a chain."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import ArpackError, aslinearoperator, eigs

from .._native.chain import Class
from ..errors import ConvergenceError
from ..interrupts import interruptibly
from .arrays import Matrix, sparse_square

Spectrum: TypeAlias = NDArray[Any]

_QUICKLY_DENSE, LARGEST_DENSE = 1_500, 5_000
_SLOW = 0.99
# Iteration may miss a copy of a repeated eigenvalue, so it waits until the dense method is slow.
_ALWAYS_DENSE, _ALWAYS_DENSE_FOR_ONE = 600, 150
_MAX_RESTARTS = 60
_MAX_POWER = 64
# A power may shrink one wanted eigenvalue to this share of another, at a loss of as many digits.
_SPREAD = 1e-6


def leading_eigenvalues(
    states: Class, wanted: int, *, slowest_only: bool, patient: bool
) -> Spectrum:
    """At least the `wanted` largest, each less 1, since those near 1 matter most.

    Unless `patient`, a large class is given up if they crowd at the unit circle.
    """
    n = states.size
    if n > max(_ALWAYS_DENSE_FOR_ONE if slowest_only else _ALWAYS_DENSE, 10 * wanted):
        try:
            return _by_iteration(_matrix(states), wanted, patient or n <= _QUICKLY_DENSE) - 1
        except ArpackError:
            if n > LARGEST_DENSE:
                raise ConvergenceError(
                    f"the eigenvalues of a class of {n:,} states are too close together to find; "
                    f"the limit for such a class is {LARGEST_DENSE:,} states"
                ) from None
    generator = states.generator().reshape(n, n)
    solve: Any = np.linalg.eigvalsh if states.is_symmetric else np.linalg.eigvals
    shifted: Spectrum = interruptibly(solve, generator) if n > _ALWAYS_DENSE else solve(generator)
    return shifted


def _matrix(states: Class) -> Matrix:
    moves, stay = states.parts()
    block = sparse.csr_array(sparse_square(*moves) + sparse.diags_array(stay))
    return block.toarray() if block.nnz > states.size**2 / 4 else block


def _by_iteration(block: Matrix, wanted: int, patient: bool) -> Spectrum:
    """Arnoldi's method; where moduli crowd, on a power of the matrix, which spreads them."""
    n = block.shape[0]
    start, room = np.random.default_rng(0).random(n), max(4 * wanted, 40)

    def largest(operator: Any, restarts: int, tol: float = 0) -> Spectrum:
        options: Any = {"v0": start, "ncv": room, "maxiter": restarts, "tol": tol}
        return np.asarray(eigs(operator, wanted, return_eigenvectors=False, **options))

    try:
        return largest(block, _MAX_RESTARTS // 6)
    except ArpackError:
        if n <= LARGEST_DENSE and n**3 < 2e4 * block.size:
            raise
    rough = np.abs(largest(block, _MAX_RESTARTS, 0.1))
    if not patient and rough.min() > _SLOW:
        raise ConvergenceError("the chain is slow, and its timescales are close together")
    decay = max(-math.log(max(rough.min() / rough.max(), _SPREAD)), 1e-3)
    power = int(np.clip(-math.log(_SPREAD) / decay, 1, _MAX_POWER))
    scaled: Any = aslinearoperator(block / rough.max())
    moduli = np.abs(largest(scaled**power, _MAX_RESTARTS))
    if moduli.min() < 1e-2 * _SPREAD * moduli.max():
        return largest(block, _MAX_RESTARTS)
    return np.asarray(moduli ** (1 / power) * rough.max())
