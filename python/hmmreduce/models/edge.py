"""The edge-emitting model: a joint Markov process of states and symbols."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from . import validation
from .arrays import Floats, ModelArrays, Sparse
from .base import transposed
from .hmm import HMM
from .names import NamesLike, checked_names
from .stochastic import StochasticModel


class EdgeHMM(StochasticModel):
    """A hidden Markov model that emits a symbol as it moves.

    Parameters
    ----------
    operators : array, shape (m, n, n)
        `operators[y, from, to]` is the probability of emitting `y` and moving to `to`. Their sum
        over `y` is the attribute `transition`.
    initial, states, symbols, normalize
        As for `HMM`.
    """

    operators: Floats

    def __init__(
        self,
        operators: ArrayLike,
        initial: ArrayLike | None = None,
        *,
        states: NamesLike = None,
        symbols: NamesLike = None,
        normalize: bool = False,
    ) -> None:
        moves = validation.square_operators(operators)
        validation.require_non_negative(moves, "operators")
        name = "the sum of the operators"
        with np.errstate(over="ignore"):
            moves /= validation.row_divisors(_total(moves), name, normalize)[:, None]
        transition = _total(moves)
        law = validation.initial_law(initial, transition, normalize)
        validation.require_filled_rows(transition, law, operators=transition)
        self._set(
            operators=moves,
            transition=transition,
            initial=law,
            states=checked_names(states, len(law), "states"),
            symbols=checked_names(symbols, len(moves), "symbols"),
        )

    @classmethod
    def from_columns(cls, operators: ArrayLike, *others: Any, **options: Any) -> Self:
        """As the constructor, with `operators[y, to, from]`."""
        return cls(transposed(operators, "operators"), *others, **options)

    @classmethod
    def _of_checked(cls, **parts: Any) -> Self:
        return super()._of_checked(transition=_total(parts["operators"]), **parts)

    @property
    def n_symbols(self) -> int:
        return len(self.operators)

    @property
    def n_parameters(self) -> int:
        return self.operators.size + self.n_states

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("operators", "initial", "states", "symbols")}

    def _build_arrays(self) -> ModelArrays:
        return ModelArrays(self.n_symbols, self.initial, np.ones(self.n_states), self.operators)

    def _operators(self) -> Floats:
        return self.operators

    def _sparse_operators(self) -> Sparse:
        return sparse.csr_array(self.operators.transpose(1, 0, 2).reshape(self.n_states, -1))

    def _as_hmm(self) -> HMM:
        return self.to_markov_chain()._as_hmm()


def _total(operators: Floats) -> Floats:
    """The sum over symbols, by halves: a running sum's rounding would grow with the alphabet."""
    if len(operators) <= 8:
        return operators.sum(axis=0)  # type: ignore[no-any-return]
    half = len(operators) // 2
    return _total(operators[:half]) + _total(operators[half:])
