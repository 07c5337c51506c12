"""Draws words: of a given length, or of the length that shows a model's behaviour."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import arguments
from .._native.words import Scorer
from ..errors import ConvergenceError, ModelError
from ..limits import require_memory
from ..runtime import Run
from .arrays import Integers
from .graph import components, reachable
from .timescales import slowest_decay
from .words import Words

if TYPE_CHECKING:
    from .stochastic import StochasticModel

Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | None"

# A word's start biases a rate by about one timescale, so a word spans many.
_TIMESCALES_PER_WORD = 100
_SHORTEST, _LONGEST = 4_000, 1_000_000


def stream_seed(seed: Seed) -> int:
    """64 random bits, from whatever `numpy.random.default_rng` takes."""
    try:
        return int(np.random.default_rng(seed).bit_generator.random_raw())
    except (TypeError, ValueError):
        raise ModelError(
            f"seed must be a non-negative integer, a Generator or None, not {seed!r}"
        ) from None


def sample(
    model: "StochasticModel", length: int, count: int | None, seed: Seed, run: Run
) -> Integers:
    length = arguments.integer(length, "length", minimum=0)
    rows = 1 if count is None else arguments.integer(count, "count", minimum=0)
    words = _drawn(model, rows, length, stream_seed(seed), run, np.int64)
    return words if count is None else words.reshape(rows, length)


def typical_words(
    model: "StochasticModel",
    symbols: int,
    seed: Seed,
    run: Run,
    length: int,
    min_count: int,
    *,
    cut: bool,
) -> Words:
    """Independent words, at least `min_count` of them, with about `symbols` symbols or more.

    Each has `length` symbols. With `cut`, it ends early once it shows that the chain is in one of
    `absorbing_states`.
    """
    bits = stream_seed(seed)
    if cut and (absorbing := absorbing_states(model)).any():
        draw = partial(
            model._sampler(run).until_absorbed, run, *_signs_of(absorbing, model, run), bits
        )
        drawn, lengths = draw((0, min_count), length)
        more, more_lengths = draw((min_count, math.ceil(symbols / lengths.mean())), length)
        return Words.from_lengths(np.append(drawn, more), np.append(lengths, more_lengths))
    count = max(min_count, math.ceil(symbols / length))
    drawn = _drawn(model, count, length, bits, run, np.uint32)
    return Words.from_lengths(drawn, np.full(count, length))


def default_length(model: "StochasticModel") -> int:
    """100 of the slowest finite timescale of the states that can be reached, from 4,000 to 1e6."""
    chain = model.transition
    if len(states := np.flatnonzero(reachable(chain, model.initial))) < model.n_states:
        chain = chain[states][:, states]
    try:
        slowest = 1 / slowest_decay(chain)
    except ConvergenceError:
        return _LONGEST
    # A chain may pass through each class in turn, which no eigenvalue shows.
    length = _TIMESCALES_PER_WORD * slowest + components(chain).max()
    return int(np.clip(length, _SHORTEST, _LONGEST))


def absorbing_states(model: "StochasticModel") -> NDArray[np.bool_]:
    """The states that are never left, unless the chain always starts in one."""
    is_move: Any = model.transition != 0
    targets = is_move.sum(axis=1)
    absorbing: NDArray[np.bool_] = (targets == 1) & (model.transition.diagonal() != 0)
    return absorbing & model.initial[~absorbing].any()


def _signs_of(
    absorbing: NDArray[np.bool_], model: "StochasticModel", run: Run
) -> tuple[Scorer | None, NDArray[np.bool_]]:
    """The absorbing states' symbols, if no other state has them; else what the filter needs."""
    shown, hidden = (model._symbols_at(states) for states in (absorbing, ~absorbing))
    return (model._scorer(run), absorbing) if (shown & hidden).any() else (None, shown)


def _drawn(
    model: "StochasticModel", count: int, length: int, bits: int, run: Run, kind: type
) -> NDArray[Any]:
    size = np.dtype(kind).itemsize * max(count, 1) * max(length, 1)
    require_memory(size, f"a sample of {count:,} words of {length:,} symbols")
    symbols: NDArray[Any] = np.empty(count * length, kind)
    model._sampler(run).fill(run, bits, length, symbols)
    return symbols
