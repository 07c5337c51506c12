"""The generalized automaton: any real operators, so words may have negative values."""

from contextlib import suppress
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .. import arguments
from ..errors import ModelError
from . import validation
from .arrays import Floats, ModelArrays
from .base import WordModel, transposed
from .names import NamesLike, checked_names

# A condition number below this needs no SVD to show a full rank.
_PLAINLY_REGULAR = 1e8


class Automaton(WordModel):
    """A weighted automaton: `initial @ operators[y1] @ ... @ operators[yk] @ final`.

    Parameters
    ----------
    initial : array, shape (n,)
    operators : array, shape (m, n, n)
    final : array, shape (n,)
    symbols : sequence of str, optional
        Distinct names. The states are only coordinates, and have none.
    """

    operators: Floats
    final: Floats
    states = None

    def __init__(
        self,
        initial: ArrayLike,
        operators: ArrayLike,
        final: ArrayLike,
        *,
        symbols: NamesLike = None,
    ) -> None:
        matrices = validation.square_operators(operators)
        m, n, _ = matrices.shape
        self._set(
            initial=validation.state_vector(initial, "initial", n),
            operators=matrices,
            final=validation.state_vector(final, "final", n),
            symbols=checked_names(symbols, m, "symbols"),
        )

    @classmethod
    def from_columns(
        cls,
        initial: ArrayLike,
        operators: ArrayLike,
        final: ArrayLike,
        *,
        symbols: NamesLike = None,
    ) -> Self:
        """As the constructor, with `operators[y, to, from]`: the papers' `b`, `A[y]` and `c`."""
        return cls(initial, transposed(operators, "operators"), final, symbols=symbols)

    @property
    def n_symbols(self) -> int:
        return len(self.operators)

    @property
    def n_parameters(self) -> int:
        return self.operators.size + 2 * self.n_states

    def with_names(self, states: NamesLike = None, symbols: NamesLike = None) -> Self:
        if states is not None:
            raise ModelError("the states of an Automaton are coordinates, and take no names")
        return super().with_names(symbols=symbols)

    def transform(self, T: ArrayLike) -> Self:
        """The same word function in another basis: `initial @ T`, `inv(T) @ A[y] @ T`."""
        n = self.n_states
        basis = validation.real_array(T, "T", ("states", "states"))
        if basis.shape != (n, n):
            raise ModelError(f"T must have shape ({n}, {n}), not {basis.shape}")
        inverse = _inverse(basis)
        return self._replace(
            initial=self.initial @ basis,
            operators=inverse @ self.operators @ basis,
            final=inverse @ self.final,
        )

    def is_quasi_realization(self, *, tol: float | None = None) -> bool:
        """Whether the linear conditions of Definition 2.10 hold, to the relative tolerance `tol`.

        The sum of the operators keeps both `initial` and `final`, and the empty word has value 1.
        Some words may still have negative values.
        """
        tol = arguments.tolerance(tol)
        total = self.operators.sum(axis=0)
        pairs = (
            (self.initial @ total, self.initial),
            (total @ self.final, self.final),
            (self.initial @ self.final, 1.0),
        )
        return all(np.abs(got - kept).max() <= tol * np.abs(kept).max() for got, kept in pairs)

    def _build_arrays(self) -> ModelArrays:
        return ModelArrays(self.n_symbols, self.initial, self.final, self.operators)

    def _graph(self) -> Floats:
        return np.asarray(self.operators.any(axis=0), np.float64)

    def _operators(self) -> Floats:
        return self.operators


def _inverse(basis: Floats) -> Floats:
    n, tiny = len(basis), np.finfo(float).tiny
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        inverse = np.asarray(np.linalg.inv(basis), np.float64)
        if np.linalg.norm(basis) * np.linalg.norm(inverse) < _PLAINLY_REGULAR:
            return inverse
        # Scaling rows and columns costs no accuracy, so it does not count against the rank.
        for axis in (0, 1):
            basis = basis / np.abs(basis).max(axis, keepdims=True, initial=tiny)
        if np.linalg.matrix_rank(basis) == n:
            return inverse
    raise ModelError("T is singular, so it is no change of basis")
