"""Compression beside retraining with hmmlearn, and on very large models.

python -m benches.compression [english | retrain [MODEL ...] | families | dense | sparse]
"""

import logging
import resource
import subprocess
import sys
import time

import numpy as np
from scipy import sparse

import hmmreduce as hr
from hmmreduce.models.sampling import typical_words
from hmmreduce.runtime import Run
from tests.reduction.compression.families import FAMILIES, family_model

from .harness import best_time, describe_machine, heading, row, seconds, shared_model

# hmmlearn takes 40 s at 32 states, so only two models go that far.
ORDERS = {
    "english128": (8, 16, 32),
    "hp35_msm": (8, 16),
    "pomdp_hallway": (8, 16),
    "pfam_fn3": (8, 16, 32),
    "jieba_pos": (8, 16),
    "chromhmm_roadmap18": (8, 16),
}
RETRAINING_SYMBOLS, RETRAINING_STEPS = 100_000, 100
RETRAINING_COLUMNS = ["Model", "Order", "KL rate", "hmmlearn's", "Time", "hmmlearn's", "Ratio"]


class Judge:
    """Measures the KL rate of any model on one sample, which no contestant has seen."""

    def __init__(self, model, symbols, length):
        self.words = words_of(model, symbols, length, seed=1_000)
        self.lengths = np.array([len(word) for word in self.words])
        self.own = model.log_likelihood(self.words)

    def __call__(self, small):
        losses = self.own - small.log_likelihood(self.words)
        if not np.isfinite(losses).all():
            return np.inf, 0.0
        rate = losses.sum() / self.lengths.sum()
        spread = (losses - rate * self.lengths).std(ddof=1) * np.sqrt(len(losses))
        return rate, spread / self.lengths.sum()


def words_of(model, symbols, length, seed):
    """Words with about `symbols` symbols in all, which stop when they are absorbed."""
    words = typical_words(model, symbols, seed, Run("sampling"), length, 8, cut=True)
    return np.split(words.symbols.astype(np.int64), words.lengths.cumsum()[:-1])


def retrained(model, order, length):
    """hmmlearn's fit from a random start, and the time of the fit alone."""
    from hmmlearn.hmm import CategoricalHMM

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    words = words_of(model, RETRAINING_SYMBOLS, min(length, RETRAINING_SYMBOLS // 8), seed=1)
    learner = CategoricalHMM(
        order,
        n_features=model.n_symbols,
        n_iter=RETRAINING_STEPS,
        tol=-np.inf,
        random_state=0,
        implementation="scaling",
    )
    start = time.perf_counter()
    learner.fit(np.concatenate(words)[:, None], [len(word) for word in words])
    elapsed = time.perf_counter() - start
    # Its zeros would forbid words, so it gets a count of 1e-3 for every entry, as a user would add.
    parts = (learner.transmat_, learner.emissionprob_, learner.startprob_)
    counts = (RETRAINING_SYMBOLS / order, RETRAINING_SYMBOLS / order, len(words))
    smoothed = [part + 1e-3 / count for part, count in zip(parts, counts, strict=True)]
    return hr.HMM(*smoothed, symbols=model.symbols, normalize=True), elapsed


def timed_compression(model, order):
    """Each call gets a new copy of the model, so that nothing is cached."""
    results = []
    elapsed = best_time(
        lambda: results.append(hr.compress(model.with_names(), order, progress=False)), 1
    )
    assert results[0].model.n_states == order
    return results[0], elapsed


def shown(rate):
    return f"{rate[0]:.4g} +- {rate[1]:.1g}"


def english():
    columns = ["Order", "Merging alone", "With the refit", "On words of 200", "Time"]
    heading("english128", columns)
    model = hr.examples.english(128)
    judge, short_judge = Judge(model, 6_000_000, 4_000), Judge(model, 3_000_000, 200)
    for order in (8, 16, 32, 64):
        result, elapsed = timed_compression(model, order)
        rate = judge(result.model)
        assert abs(rate[0] - result.kl_rate) < 5 * result.kl_stderr
        merged = hr.compress(model, order, refit=False).model
        rates = judge(merged), rate, short_judge(result.model)
        row(order, *map(shown, rates), seconds(elapsed))


def beside_retraining(name, model, orders):
    length = hr.compress(model, 1, refit=False).length
    judge = Judge(model, 500_000, length)
    for order in orders:
        ours, our_time = timed_compression(model, order)
        theirs, their_time = retrained(model, order, length)
        rates = shown(judge(ours.model)), shown(judge(theirs))
        times = seconds(our_time), seconds(their_time), f"{their_time / our_time:.0f}x"
        row(name, order, *rates, *times)


def retrain(*names):
    heading("Compression and retraining", RETRAINING_COLUMNS)
    for name in names or ORDERS:
        if (model := shared_model(name)) is not None:
            beside_retraining(name, model, ORDERS[name])


def families():
    heading("Untuned families, of 257 states and 20 symbols", RETRAINING_COLUMNS)
    for family in FAMILIES:
        beside_retraining(family, family_model(family, 257, 20), [7])
    beside_retraining("33 states, 50,000 symbols", family_model("dense", 33, 50_000), [7])


def large_model(kind):
    """A model whose states are noisy copies of 200 hidden kinds, so that there is much to find."""
    rng = np.random.default_rng(0)
    n, m, n_kinds = (4_096, 10_000, 200) if kind == "dense" else (20_000, 100, 200)
    kinds = np.arange(n) % n_kinds
    moves = rng.dirichlet(np.full(n_kinds, 0.03), n_kinds) + 1e-6
    emission = (rng.gamma(0.1, size=(n_kinds, m)) / np.arange(1, m + 1) + 1e-9)[kinds]
    emission *= rng.gamma(4, size=(n, m))
    if kind == "dense":
        transition = moves[kinds][:, kinds] * rng.gamma(4, size=(n, n))
    else:
        next_kinds = [rng.choice(n_kinds, 10, p=moves[at] / moves[at].sum()) for at in kinds]
        targets = np.array(next_kinds) + n_kinds * rng.integers(n // n_kinds, size=(n, 10))
        entries = (rng.random(10 * n), (np.repeat(np.arange(n), 10), targets.ravel()))
        transition = sparse.csr_array(entries, shape=(n, n))
    return hr.HMM(transition, emission, np.ones(n), normalize=True)


def large(kind):
    model = large_model(kind)
    start = time.perf_counter()
    result = hr.compress(model, 128, progress=False)
    elapsed = time.perf_counter() - start
    assert result.model.n_states == 128
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    heading("To 128 states", ["Model", "KL rate", "Refitted", "Time", "Peak memory"])
    rate = shown((result.kl_rate, result.kl_stderr))
    row(f"{kind} {model}", rate, result.refitted, seconds(elapsed), f"{peak / 1e9:.2f} GB")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["english"]:
            english()
        case ["retrain", *names]:
            retrain(*names)
        case ["families"]:
            families()
        case ["dense" | "sparse" as kind]:
            large(kind)
        case []:
            describe_machine()
            # A process each, so that the peak memory is its own.
            for part in ("english", "retrain", "families", "dense", "sparse"):
                subprocess.run([sys.executable, "-m", "benches.compression", part], check=True)
        case _:
            sys.exit(__doc__)
