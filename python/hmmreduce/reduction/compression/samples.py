"""The words that a compression draws from the large model: to fit to, and to measure on.

Each purpose has its own random stream, and no sample depends on which others were drawn.
"""

import math
from functools import cached_property

import numpy as np

from ... import arguments
from ..._native.refit import Corpus
from ...analysis.word_distances import FEWEST_WORDS, MOST_WORK, KLRate, mean_loss, scoring_work
from ...models.arrays import Floats
from ...models.sampling import Seed, absorbing_states, default_length, stream_seed, typical_words
from ...models.scoring import log_likelihoods
from ...models.stochastic import StochasticModel
from ...models.words import Words
from ...runtime import Run

_MEASURING, _FITTING, _UNCUT, _OPENINGS, _NOISE = range(5)

# Scoring a word by the large model is the dearest step, so it has a budget.
_USUAL_WORK = MOST_WORK / 3
_FEWEST_MEASURED, _MOST_MEASURED = 24_000, 400_000
_FEWEST_FITTED = 500_000

_OPENING_WORDS, _OPENING_LENGTH = 8_192, 16
_SHORTEST_WINDOW, _LONGEST_WINDOW = 128, 1_024


class Samples:
    """Draws each sample when it is first needed, and keeps it for the other orders."""

    def __init__(self, model: StochasticModel, length: int | None, seed: Seed, run: Run) -> None:
        self.model = model
        self._length = None if length is None else arguments.integer(length, "length")
        self._seed = stream_seed(seed)
        self._run = run
        self._corpora: dict[int, Corpus] = {}
        self.ends_early = length is None and bool(absorbing_states(model).any())
        self._cost = scoring_work(model)

    @cached_property
    def length(self) -> int:
        """The length of the words, unless they are absorbed first."""
        return self._length or default_length(self.model)

    @property
    def window(self) -> int:
        """How far EM looks ahead: two of the timescales behind the default length."""
        return int(np.clip(self.length // 50, _SHORTEST_WINDOW, _LONGEST_WINDOW))

    def noise(self, order: int) -> np.random.Generator:
        """The random numbers of the refit to `order` states."""
        return np.random.default_rng([self._seed, _NOISE, order])

    def _draw(self, purpose: int, symbols: int, length: int, *, cut: bool) -> Words:
        seed = np.random.SeedSequence([self._seed, purpose])
        cut = cut and self.ends_early
        return typical_words(self.model, symbols, seed, self._run, length, FEWEST_WORDS, cut=cut)

    @cached_property
    def _measured(self) -> tuple[Words, Floats]:
        symbols = int(np.clip(_USUAL_WORK / self._cost, _FEWEST_MEASURED, _MOST_MEASURED))
        length = self.length
        if self._length is None and not self.ends_early:
            # Shorter words before fewer, since the standard error comes from their spread.
            affordable = int(max(MOST_WORK / self._cost, symbols)) // FEWEST_WORDS
            length = min(length, max(length // 4, symbols // FEWEST_WORDS), affordable)
        words = self._draw(_MEASURING, symbols, length, cut=True)
        return words, log_likelihoods(self.model, words, self._run)

    def losses(self, small: StochasticModel) -> Floats:
        """The log-likelihood that `small` loses on each of the words that nothing is fitted to."""
        words, own = self._measured
        return own - log_likelihoods(small, words, self._run)

    def rate(self, losses: Floats) -> KLRate:
        """The mean per symbol of `losses`, or of a difference of two such, with its error."""
        return mean_loss(losses, self._measured[0])

    def corpus(self, symbols: float) -> tuple[Corpus, int]:
        """Words to fit to, and their size: about `symbols`, if that can be afforded."""
        if self._fitted_length is None:
            symbols = min(symbols, max(_USUAL_WORK / self._cost, _FEWEST_FITTED))
            symbols = min(symbols, max(MOST_WORK / self._cost, 2 * _FEWEST_MEASURED))
        size = 2 ** math.ceil(math.log2(symbols))
        if size not in self._corpora:
            if self._fitted_length is None:
                words = self._with_some_uncut(self._draw(_FITTING, size, self.length, cut=True))
            else:
                words = self._draw(_FITTING, size, self._fitted_length, cut=False)
            self._corpora[size] = Corpus(words, self.window)
        return self._corpora[size], size

    @cached_property
    def _fitted_length(self) -> int | None:
        """One length for the words to fit to, unless they are absorbed at very different times.

        Seeing where a word ends takes as long as scoring it.
        """
        if not self.ends_early:
            return self.length
        lengths = self._measured[0].lengths
        most = int(np.quantile(lengths, 0.95, weights=lengths, method="inverted_cdf"))
        return most + 2 if most < 1.3 * lengths.mean() else None

    def _with_some_uncut(self, words: Words) -> Words:
        """Add a few words that go on after their end, or EM would never learn to stay there."""
        length = 2 * int(np.median(words.lengths)) + _OPENING_LENGTH
        uncut = self._draw(_UNCUT, len(words.symbols) // 50, length, cut=False)
        lengths = np.concatenate([words.lengths, uncut.lengths])
        return Words.from_lengths(np.concatenate([words.symbols, uncut.symbols]), lengths)

    @cached_property
    def openings(self) -> Corpus:
        """Many short words, for the initial law, of which long ones show too little."""
        symbols = _OPENING_WORDS * _OPENING_LENGTH
        words = self._draw(_OPENINGS, symbols, min(_OPENING_LENGTH, self.length), cut=False)
        return Corpus(words, _SHORTEST_WINDOW)

    @cached_property
    def is_stationary(self) -> bool:
        """Whether the large model starts in a stationary law."""
        law = self.model.initial
        return bool(np.abs(law @ self.model.transition - law).sum() < 1e-9)
