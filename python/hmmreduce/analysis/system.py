"""The common form in which word models and tree systems reach the Lyapunov-like solver."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._native.gramian import Overlap
from ..errors import LimitError
from ..limits import require_memory
from ..models.arrays import Floats, Matrix, ModelArrays
from ..models.base import WordModel
from ..models.foreign import as_model
from ..models.tree import TreeSystem

Dynamics: TypeAlias = WordModel | TreeSystem

MAX_SOLVED_STATES = 8192
_BYTES_PER_ENTRY = 256
TOO_LARGE_ADVICE = "compress takes larger models"


class System(NamedTuple):
    """Operators with any number of initial and final vectors, one a row."""

    arrays: ModelArrays
    inputs: Floats
    outputs: Floats
    overlap: Overlap

    @property
    def n_states(self) -> int:
        return int(self.inputs.shape[1])

    @property
    def accuracy(self) -> float:
        """The relative error to prove for a norm or a Gramian; the true one is far smaller.

        Proof of the last digits takes double-double steps, which only a small model does not feel.
        """
        return 1e-12 if self.n_states <= 128 and self.arrays.n_symbols <= 1024 else 1e-7

    def graph(self) -> Matrix:
        """A non-negative matrix that is not zero where some symbol leads from state to state."""
        operators, transition = self.arrays.operators, self.arrays.transition
        if operators is not None:
            return np.maximum(operators.max(axis=0), -operators.min(axis=0))  # type: ignore[no-any-return]
        assert transition is not None
        if self.arrays.pattern is None:
            return transition
        return sparse.csr_array((transition, *self.arrays.pattern), shape=(self.n_states,) * 2)

    def restricted(self, states: NDArray[np.intp]) -> "System":
        """The system among these states alone."""
        whole = self.arrays
        initial = whole.initial[states]
        if whole.operators is not None:
            operators = whole.operators.take(states, axis=1).take(states, axis=2)
            arrays = ModelArrays(whole.n_symbols, initial, whole.final[states], operators)
        else:
            block = self.graph()[states][:, states]
            arrays = ModelArrays.factored(
                whole.n_symbols,
                initial,
                np.ascontiguousarray(block) if isinstance(block, np.ndarray) else block,
                emission=None if whole.emission is None else whole.emission[states],
                labels=None if whole.labels is None else whole.labels[states].astype(np.int64),
            )
        inputs, outputs = (ends.take(states, axis=1) for ends in (self.inputs, self.outputs))
        return System(arrays, inputs, outputs, Overlap())

    def rescaled(self, scales: Floats) -> "System":
        """The same values, with each coordinate of the state multiplied by its scale."""
        whole = self.arrays
        if whole.operators is not None:
            arrays = whole._replace(operators=whole.operators * (scales / scales[:, None]))
        elif isinstance(graph := self.graph(), np.ndarray):
            arrays = whole._replace(transition=graph * (scales / scales[:, None]))
        else:
            sources = np.repeat(scales, np.diff(graph.indptr))
            arrays = whole._replace(transition=graph.data * (scales[graph.indices] / sources))
        return System(arrays, self.inputs * scales, self.outputs / scales, self.overlap)

    def require_solvable(self) -> None:
        """Raise a `LimitError` if dense Gramians of this size are out of reach."""
        n = self.n_states
        if n > MAX_SOLVED_STATES:
            raise LimitError(
                f"the Gramians would have {n:,} states; the limit is {MAX_SOLVED_STATES:,}. "
                + TOO_LARGE_ADVICE
            )
        require_memory(_BYTES_PER_ENTRY * n * n, f"solving for {n:,} states", TOO_LARGE_ADVICE)


def as_dynamics(obj: object) -> Dynamics:
    return obj if isinstance(obj, TreeSystem) else as_model(obj)


def system_of(model: Dynamics) -> System:
    """All the model's states, as they are."""
    if isinstance(model, TreeSystem):
        return System(model._arrays, model._inputs, model.C, Overlap())
    arrays = model._arrays
    return System(arrays, arrays.initial[None], arrays.final[None], Overlap())
