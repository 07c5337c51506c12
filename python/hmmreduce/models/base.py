"""What the four word models have in common."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._native.words import Scorer
from ..errors import ModelError
from ..frozen import Frozen
from ..runtime import Run
from . import scoring
from .arrays import Floats, Matrix, ModelArrays
from .display import html_table
from .names import Names, NamesLike
from .words import Alphabet, Word, WordsLike, is_flat_array

if TYPE_CHECKING:
    from .automaton import Automaton
    from .tree import TreeSystem


class WordModel(Frozen, ABC):
    """Gives the word `y1 .. yk` the value `initial @ A[y1] @ ... @ A[yk] @ final`."""

    initial: Floats
    states: Names
    symbols: Names

    @abstractmethod
    def _build_arrays(self) -> ModelArrays: ...

    @abstractmethod
    def _graph(self) -> Matrix:
        """A matrix that is not zero where some symbol leads from one state to another."""

    @abstractmethod
    def _operators(self) -> Floats:
        """`A[y, from, to]` in full. Kernels use `_arrays`, which keeps the structure."""

    @property
    @abstractmethod
    def n_symbols(self) -> int:
        """The size of the alphabet."""

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """How many numbers the model stores."""

    @property
    def n_states(self) -> int:
        """The number of states."""
        return len(self.initial)

    @cached_property
    def _arrays(self) -> ModelArrays:
        return self._build_arrays()

    @cached_property
    def _alphabet(self) -> Alphabet:
        return Alphabet(self.symbols, self.n_symbols)

    def _scorer(self, run: Run) -> Scorer:
        """The model packed for reading words; it is kept, so that a short word is cheap."""
        if (scorer := self.__dict__.get("_packed")) is None:
            scorer = self.__dict__["_packed"] = scoring.packed(self, run)
        return scorer

    def _forecaster(self, run: Run) -> Scorer:
        """The scorer, with what it needs for next-symbol laws."""
        if (scorer := self.__dict__.get("_packed_for_laws")) is None:
            self._scorer(run).prepare_laws(run, self._arrays)
            scorer = self.__dict__["_packed_for_laws"] = self._scorer(run)
        return scorer

    def _arguments(self) -> dict[str, Any]:
        """The constructor's arguments that build this model again."""
        return self.__getstate__()

    @classmethod
    def _of_checked(cls, **parts: Any) -> Self:
        """A model of valid attributes, for which the checks would take longer than making them."""
        model = object.__new__(cls)
        model._set(**parts)
        return model

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**(self._arguments() | changes))

    def __getstate__(self) -> dict[str, object]:
        """The attributes, without the caches."""
        return {name: value for name, value in self.__dict__.items() if not name.startswith("_")}

    def probability(
        self, word: Word, *, threads: int | None = None, progress: bool | None = None
    ) -> float:
        """The value of a word, which for an `Automaton` may be negative.

        A word is a sequence of integers or of symbol names, or a string if every name is one
        character. A long word's value is too small for a float: use `log_likelihood`.
        """
        symbols = self._alphabet.word(word)
        with Run("probability", threads, progress) as run:
            return self._scorer(run).value(run, symbols)[0]

    def word_probabilities(
        self, length: int, *, threads: int | None = None, progress: bool | None = None
    ) -> Floats:
        """The value of every word of one length, shape `(m,) * length`, indexed by its symbols.

        A table that would not fit in memory is a `LimitError`; see `block_distance`.
        """
        with Run("word probabilities", threads, progress) as run:
            return scoring.word_table(self, length, run)

    def log_likelihood(
        self,
        sequences: WordsLike,
        lengths: ArrayLike | None = None,
        *,
        floor: float | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Any:
        """The natural logarithm of the value of a word, or of each of several.

        Parameters
        ----------
        sequences : word, list of words, or array of shape (count, length)
            An array of shape `(T, 1)` is one word.
        lengths : sequence of int, optional
            Cuts one word into several, as in hmmlearn.
        floor : float, optional
            Raise each next-symbol law to at least this, and scale it to sum to 1 again. Without
            it, a negative value is a `ModelError`.
        threads, progress : optional

        Returns
        -------
        float, or array of shape (count,)
            `-inf` for an impossible word.
        """
        with Run("scoring", threads, progress) as run:
            if lengths is None and floor is None and is_flat_array(sequences):
                return scoring.log_likelihood(self, self._alphabet.positions(sequences), run)
            words, is_single = self._alphabet.words(sequences, lengths)
            logs = scoring.log_likelihoods(self, words, run, floor)
        return float(logs[0]) if is_single else logs

    def predict_next(
        self,
        word: Word,
        *,
        floor: float | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Floats:
        """The law of the symbol after `word`, shape `(m,)`; a `ModelError` if it is impossible.

        It is the values of the word's `m` continuations, scaled to sum to 1. Those of an
        `Automaton` may be negative, unless `floor` is given as in `log_likelihood`.
        """
        with Run("predicting", threads, progress) as run:
            return scoring.next_law(self, word, run, floor)

    def with_names(self, states: NamesLike = None, symbols: NamesLike = None) -> Self:
        """A copy with new names; those that are not given stay."""
        given = {"states": states, "symbols": symbols}
        return self._replace(**{kind: names for kind, names in given.items() if names is not None})

    def to_automaton(self) -> "Automaton":
        """The same word function, with one dense operator a symbol."""
        from .automaton import Automaton

        ends = {"initial": self.initial, "final": self._arrays.final}
        return Automaton._of_checked(operators=self._operators(), symbols=self.symbols, **ends)

    def to_tree_system(self) -> "TreeSystem":
        """The immersion of Kotsalis and Shamma: `A[y]` transposed, and `B[y] = initial`."""
        from .tree import TreeSystem

        inputs = np.broadcast_to(self.initial[:, None], (self.n_symbols, self.n_states, 1))
        return TreeSystem(self._operators().transpose(0, 2, 1), inputs, self._arrays.final[None])

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n_states={self.n_states}, n_symbols={self.n_symbols})"

    def _repr_html_(self) -> str:
        return html_table(self)


def transposed(matrices: Any, name: str) -> Any:
    """Swap the last two axes: from the papers' column convention to ours."""
    if hasattr(matrices, "tocsr"):
        return matrices.T
    try:
        return np.swapaxes(matrices, -1, -2)
    except ValueError as cause:
        raise ModelError(f"{name} must hold rectangular matrices: {cause}") from None
