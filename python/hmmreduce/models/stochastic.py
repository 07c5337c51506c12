"""What the three probabilistic models have in common."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .. import arguments
from .._native.words import Sampler
from ..limits import require_memory
from ..runtime import Run
from . import sampling, scoring
from .arrays import Floats, Integers, Matrix, Sparse, dense
from .base import WordModel
from .graph import reachable
from .names import names_or_numbers
from .stationary import stationary_law
from .timescales import timescales
from .words import Word

if TYPE_CHECKING:
    from .chain import MarkovChain
    from .edge import EdgeHMM
    from .hmm import HMM


class StochasticModel(WordModel):
    """A word model whose states follow the Markov chain `transition`."""

    transition: Matrix

    @abstractmethod
    def _as_hmm(self) -> "HMM":
        """The same word function as an `HMM`."""

    @abstractmethod
    def _sparse_operators(self) -> Sparse:
        """The operators side by side: `A[y, i, j]` is at `[i, y * n + j]`."""

    def _graph(self) -> Matrix:
        return self.transition

    def _symbols_at(self, states: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Mark the symbols after which the filter may be on one of the marked states."""
        return np.asarray(self._operators().any(axis=1) @ states)

    @cached_property
    def _filled_states(self) -> NDArray[np.bool_]:
        """Mark the states that have no empty row."""
        filled, emission = self.transition.sum(axis=1) > 0, self._arrays.emission
        return np.asarray(filled if emission is None else filled & emission.any(axis=1))

    @cached_property
    def _live_states(self) -> NDArray[np.bool_]:
        """Mark the states that never lead to an empty row; all that can be reached are among them.

        Giving weight to any other could leave a merged model stuck in an empty row.
        """
        filled = self._filled_states
        return filled if filled.all() else ~reachable(self.transition.T, ~filled)

    def _sampler(self, run: Run) -> Sampler:
        """The model's tables for drawing; they are kept, so that a short sample is cheap."""
        if (sampler := self.__dict__.get("_tables")) is None:
            require_memory(32 * self.n_parameters, "the tables for sampling this model")
            sampler = self.__dict__["_tables"] = Sampler(run, self._arrays)
        return sampler

    def stationary(self) -> Floats:
        """The stationary law of the states, shape `(n,)`; a `ModelError` if it is not unique."""
        return stationary_law(self.transition)

    def timescales(self, count: int = 3) -> Floats:
        """The slowest relaxation times of the states, in steps, descending.

        They are `-1 / log |eigenvalue|` of `transition`, without the stationary law's, so there
        are at most `n - 1`. Periods, and further closed classes, give infinite ones.
        """
        return timescales(self.transition, arguments.integer(count, "count"))

    def filter(
        self, word: Word, *, threads: int | None = None, progress: bool | None = None
    ) -> Floats:
        """The law of the state given each prefix of `word`, shape `(T, n)`.

        Row `t` is about the state that emitted symbol `t`; for an `EdgeHMM`, the state that it
        moved to. An impossible word is a `ModelError`.
        """
        with Run("filtering", threads, progress) as run:
            return scoring.filtered_laws(self, word, run)

    def sample(
        self,
        length: int,
        count: int | None = None,
        *,
        seed: sampling.Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Integers:
        """Draw a word of shape `(length,)`, or `count` of them, shape `(count, length)`.

        `seed` is whatever `numpy.random.default_rng` takes. A seed gives the same words on any
        number of threads, and a larger `length` or `count` only adds to them.
        """
        with Run("sampling", threads, progress) as run:
            return sampling.sample(self, length, count, seed, run)

    def to_edge_hmm(self) -> "EdgeHMM":
        """The same word function, with one dense operator a symbol."""
        from .edge import EdgeHMM

        return EdgeHMM(self._operators(), self.initial, states=self.states, symbols=self.symbols)

    def to_markov_chain(self) -> "MarkovChain":
        """The lift of Lemma 4.2: state `y * n + i` stands for emitting `y` and moving to `i`."""
        from .chain import MarkovChain

        n, m = self.n_states, self.n_symbols
        stays_sparse = isinstance(self.transition, sparse.csr_array)
        what = f"the lifted chain of {n * m:,} states"
        if not stays_sparse:
            require_memory(16 * (n * m) ** 2, what)
        moves = self._sparse_operators()
        require_memory(32 * m * moves.nnz, what)
        lifted = moves[np.tile(np.arange(n), m)]
        states = None
        if self.states:
            pairs = ((y, i) for y in names_or_numbers(self.symbols, m) for i in self.states)
            states = [str(pair) for pair in pairs]
        return MarkovChain(
            lifted if stays_sparse else lifted.toarray(),
            np.repeat(np.arange(m), n),
            np.asarray(self.initial @ moves),
            states=states,
            symbols=self.symbols,
        )

    def to_hmmlearn(self) -> Any:
        """An hmmlearn `CategoricalHMM` with the same word probabilities."""
        from .foreign.hmmlearn import to_hmmlearn

        return to_hmmlearn(self._as_hmm())


class FactoredModel(StochasticModel):
    """A model that emits, then moves: `A[y] = diag(emission[:, y]) @ transition`."""

    @abstractmethod
    def _emission(self) -> Matrix:
        """The matrix of states by symbols; sparse for a labelled chain."""

    def _symbols_at(self, states: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.asarray(states @ self._emission() != 0)

    def _operators(self) -> Floats:
        n, m = self.n_states, self.n_symbols
        require_memory(16 * m * n * n, f"a dense model of {n:,} states and {m:,} symbols")
        if (labels := self._arrays.labels) is None:
            columns = np.ascontiguousarray(dense(self._emission()).T)
            return columns[:, :, None] * dense(self.transition)
        operators = np.zeros((m, n, n))
        operators[labels, np.arange(n)] = dense(self.transition)
        return operators

    def _sparse_operators(self) -> Sparse:
        n, m = self.n_states, self.n_symbols
        emitted = sparse.coo_array(self._emission())
        transition = sparse.csr_array(self.transition)
        require_memory(48 * int(np.diff(transition.indptr)[emitted.row].sum()), "the operators")
        moves = transition[emitted.row].tocoo()
        columns = emitted.col[moves.row].astype(np.int64) * n + moves.col
        values = emitted.data[moves.row] * moves.data
        return sparse.csr_array((values, (emitted.row[moves.row], columns)), shape=(n, m * n))
