"""Compares two models on words that are sampled from the first."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .. import arguments
from ..errors import ModelError
from ..models.alphabets import on_common_alphabet
from ..models.arrays import Floats
from ..models.base import WordModel
from ..models.chain import MarkovChain
from ..models.foreign import as_model
from ..models.sampling import Seed, absorbing_states, default_length, stream_seed, typical_words
from ..models.scoring import checked_floor, log_likelihoods
from ..models.stochastic import FactoredModel, StochasticModel
from ..models.words import Words
from ..results import Result, Summary
from ..runtime import Run
from .quotients import trimmed_and_lumped
from .support import finds_forbidden_word

# The multiplications that scoring a sample should take, unless it would have too few words.
MOST_WORK = 3e10
FEWEST_WORDS, _USUAL_WORDS = 24, 64
_SPARSE_ENTRY_WORK = 20
_KL_SYMBOLS = 400_000
_WORTH_SHRINKING = 256
_ROUNDING = 1e-13
_NEGATIVE_COUNT, _NEGATIVE_LENGTH = 100, 1_000
_MOST_LAW_WORK = 4e9


@dataclass(frozen=True, repr=False, eq=False)
class KLRate(Result):
    """An estimate of the Kullback-Leibler divergence per symbol.

    Attributes
    ----------
    value : float
        `sum(log a(word) - log b(word)) / sum(len(word))` in nats, over words sampled from `a`.
    stderr : float
        The standard error of `value`, from the spread between the words, which are independent.
    length : int
        The length of the words; of the longest, if they end when absorbed.
    """

    value: float
    stderr: float
    length: int

    def summary(self) -> Summary:
        if math.isinf(self.value):
            return Summary("KL rate: infinite; the second model forbids a word of the first")
        return Summary(
            f"KL rate: {self.value:.4g} +- {self.stderr:.2g} nats per symbol, "
            f"on words of up to {self.length:,} symbols"
        )


def kl_rate(
    a: object,
    b: object,
    *,
    length: int | None = None,
    seed: Seed = 0,
    floor: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> KLRate:
    """Estimate how many more nats per symbol `b` needs than `a`, on words sampled from `a`.

    Parameters
    ----------
    a : HMM, MarkovChain or EdgeHMM
    b : model
    length : int, optional
        The length of every word. By default it is 100 times the slowest timescale of `a`, from
        4,000 to 1e6, and a word ends early once it shows that `a` has been absorbed.
    seed : int, Generator or None
    floor : float, optional
        As in `log_likelihood`, for `b`. Without it a negative value is an error.
    threads, progress : optional

    Returns
    -------
    KLRate
        Its value is infinite if `b` forbids what `a` emits.
    """
    first, second = on_common_alphabet(as_model(a), as_model(b))
    if not isinstance(first, StochasticModel):
        raise ModelError(
            "kl_rate samples its first model, which cannot be an Automaton; swap the models, or "
            "use block_distance"
        )
    floor = checked_floor(floor)
    with Run("KL rate", threads, progress) as run:
        most = default_length(first) if length is None else arguments.integer(length, "length")
        count = int(np.clip(MOST_WORK / scoring_work(first) / most, FEWEST_WORDS, _USUAL_WORDS))
        words = typical_words(first, _KL_SYMBOLS, seed, run, most, count, cut=length is None)
        losses = _scores(first, words, run) - _scores(second, words, run, floor)
    longest, ends = int(words.lengths.max()), absorbing_states(first) & (length is None)
    if np.isinf(losses).any() or (
        floor is None and finds_forbidden_word(first, second, longest, ends)
    ):
        return KLRate(math.inf, 0.0, longest)
    return mean_loss(losses, words)


def scoring_work(model: StochasticModel) -> float:
    """About how many multiplications `model` takes to score a symbol."""
    work = float(model.n_states**2)
    if isinstance(model.transition, sparse.csr_array):
        work = min(work, _SPARSE_ENTRY_WORK * model.transition.nnz)
    if isinstance(model, MarkovChain):
        # Only the states with the symbol as their label move.
        work *= np.bincount(model._symbol_of_state()).max() / model.n_states
    return work


def mean_loss(losses: Floats, words: Words) -> KLRate:
    """The mean per symbol of the losses on independent words, with its standard error."""
    lengths = words.lengths
    value = losses.sum() / lengths.sum()
    # The delta method for a ratio of sums, since the lengths may be random too.
    spread = (losses - value * lengths).std(ddof=1) * math.sqrt(len(lengths))
    return KLRate(float(value), float(spread / lengths.sum()), int(lengths.max()))


def _scores(model: WordModel, words: Words, run: Run, floor: float | None = None) -> Floats:
    """The log-likelihoods. A large chain often has few distinct states, and few distinct words."""
    if model.n_states <= _WORTH_SHRINKING:
        return log_likelihoods(model, words, run, floor)
    distinct, numbers = words.distinct()
    return log_likelihoods(_lumped(model, run), distinct, run, floor)[numbers]


def _lumped(model: WordModel, run: Run) -> WordModel:
    if not isinstance(model, FactoredModel):
        return model
    lumped, _ = trimmed_and_lumped(model, run, _ROUNDING)
    return lumped if lumped.n_symbols == model.n_symbols else model


def negative_rate(original: WordModel, reduced: WordModel, run: Run) -> float:
    """The share of symbols, sampled from `original`, whose probability `reduced` makes negative.

    The sample is always the same: about 100,000 symbols, in words of up to 1,000. An `Automaton`
    has no words to sample, so its symbols are drawn from its next-symbol laws with their negative
    entries set to 0, as few as 10,000 for a large alphabet; the share is 0 if it has no such laws.
    """
    original, reduced = on_common_alphabet(original, reduced)
    count = _NEGATIVE_COUNT
    if isinstance(original, StochasticModel):
        symbols = count * _NEGATIVE_LENGTH
        words = typical_words(original, symbols, 0, run, _NEGATIVE_LENGTH, count, cut=True)
    else:
        work = _NEGATIVE_LENGTH * original.n_symbols * (original.n_states + 16)
        count = int(np.clip(_MOST_LAW_WORK / work, 10, count))
        drawn = original._forecaster(run).sample_laws(run, stream_seed(0), count, _NEGATIVE_LENGTH)
        words = Words.from_lengths(*drawn)
    return reduced._forecaster(run).count_negatives(run, words) / max(len(words.symbols), 1)
