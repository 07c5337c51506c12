"""The calls of the sweep. Each gives a number or an array, so that its baseline can be checked."""

import contextlib
import io
from collections.abc import Callable
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from more_itertools import set_partitions
from scipy.special import stirling2

import hmmreduce as hr
from hmmreduce.cli import main

from .. import scipy_truncation
from ..exact import numpy_equivalent, numpy_minimize
from .families import FAMILIES
from .plain import Plain

CHAINS = (hr.HMM, hr.MarkovChain)
STOCHASTIC = (*CHAINS, hr.EdgeHMM)
WORDS = (*STOCHASTIC, hr.Automaton)
TREES = (hr.TreeSystem,)


class Inputs:
    """A model, another of its family, and what the calls need beside them."""

    def __init__(self, family, n):
        self.n, self.order = n, max(2, round(n**0.5))
        self.model, self.other = (FAMILIES[family](n, np.random.default_rng(s)) for s in (0, 1))
        self.partition = np.arange(n) * self.order // n
        self.length = 7 if self.model.n_symbols < 10 else 1
        self.plain, self.plain_other = Plain(self.model), Plain(self.other)
        if isinstance(self.model, WORDS):
            is_signed = isinstance(self.model, hr.Automaton)
            source = FAMILIES["sparse_random"](n, np.random.default_rng(0))
            self.words = (source if is_signed else self.model).sample(100, 100, seed=0)
            self.word = (source if is_signed else self.model).sample(5000, seed=0)

    @cached_property
    def automaton(self):
        return self.model.to_automaton()

    @cached_property
    def permuted(self):
        return self.automaton.transform(np.eye(self.n)[::-1])

    @cached_property
    def learner(self):
        return self.model.to_hmmlearn().set_params(implementation="scaling")

    @cached_property
    def file(self):
        hr.save(self.model, "model.npz")
        np.savetxt("words.txt", self.words, "%d")
        return "model.npz"

    @cached_property
    def other_file(self):
        hr.save(self.other, "other.npz")
        return "other.npz"

    def signal(self, past):
        return np.ones((len(self.model.words(5, past)), 2))

    def rebuilt(self):
        return self.model.with_names()


class Case(NamedTuple):
    name: str
    kinds: tuple[type, ...]
    call: Callable
    baseline: Callable | None = None
    baseline_kinds: tuple[type, ...] = WORDS + TREES
    is_comparable: bool = True
    tolerance: float = 1e-6
    # How far off rounding may leave the baseline, whatever the size of the answer.
    noise: float = 0


def command(*arguments):
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()) as err,
    ):
        if main([str(argument) for argument in arguments]) == 2:
            raise hr.ModelError(err.getvalue())


def plain_truncation(x):
    return scipy_truncation.truncate(x.plain.P, x.plain.O, x.plain.initial, x.order)[1]


def products(step, start):
    return reduce(lambda x, _: step(x), range(20), start)


def search(x, objective):
    """Complete for a tiny model; for the others, the time beyond the limit is what matters."""
    return hr.search_aggregations(x.model, 3, objective=objective, time_limit=0.1)


def draw(plot, *arguments):
    from matplotlib.figure import Figure

    plot(*arguments, ax=Figure().subplots())


GRAMIANS = [
    Case(
        "balanced_truncation",
        WORDS,
        lambda x: hr.balanced_truncation(x.model, x.order).error,
        plain_truncation,
        CHAINS,
        tolerance=1e-3,  # `error` is promised to 0.1%.
        noise=1e-5,  # The root of what is left of a cancellation.
    ),
    Case("lower_bound", WORDS, lambda x: hr.balanced_truncation(x.model, x.order).lower_bound),
    Case("negative_rate", WORDS[:3], lambda x: hr.balanced_truncation(x.model, 2).negative_rate),
    Case("overview", WORDS, lambda x: hr.overview(x.model)),
    Case(
        "gramians",
        WORDS + TREES,
        lambda x: hr.gramians(x.model).observability,
        lambda x: x.plain.gramians()[1],
    ),
    Case(
        "hankel_singular_values",
        WORDS + TREES,
        lambda x: hr.hankel_singular_values(x.model)[0],
        lambda x: x.plain.singular_values()[0],
    ),
    Case(
        "norm", WORDS + TREES, lambda x: hr.norm(x.model), lambda x: x.plain.inner(x.plain) ** 0.5
    ),
    Case(
        "distance",
        WORDS + TREES,
        lambda x: hr.distance(x.model, x.other),
        lambda x: x.plain.distance(x.plain_other),
    ),
    Case("distance, Hankel", WORDS + TREES, lambda x: hr.distance(x.model, x.other, "hankel")),
    Case(
        "spectral_radius",
        WORDS + TREES,
        lambda x: hr.spectral_radius(x.model),
        lambda x: x.plain.radius(),
    ),
    Case(
        "lyapunov_operator",
        WORDS + TREES,
        lambda x: hr.lyapunov_operator(x.model) @ np.ones(x.n**2),
        lambda x: x.plain.forward_map(x.plain)(np.ones((x.n, x.n))),
    ),
    Case(
        "lyapunov_operator, 20 products",
        WORDS + TREES,
        lambda x: products(hr.lyapunov_operator(x.model).matvec, np.ones(x.n**2)),
        lambda x: products(x.plain.forward_map(x.plain), np.ones((x.n, x.n))),
    ),
]

WORD_VALUES = [
    Case(
        "probability",
        WORDS,
        lambda x: x.model.probability(x.word[:20]),
        lambda x: np.exp(x.plain.read(x.word[:20])[0]),
    ),
    Case(
        "log_likelihood",
        WORDS,
        lambda x: x.model.log_likelihood(x.word),
        lambda x: x.plain.read(x.word)[0],
    ),
    Case(
        "log_likelihood, batch",
        WORDS,
        lambda x: x.model.log_likelihood(x.words).sum(),
        lambda x: x.learner.score(x.words.reshape(-1, 1), [100] * 100),
        CHAINS,
    ),
    Case(
        "log_likelihood, floor",
        WORDS,
        lambda x: x.model.log_likelihood(x.words[:5], floor=1e-9),
        lambda x: x.plain.floored(x.words[:5], 1e-9),
    ),
    Case(
        "predict_next",
        WORDS,
        lambda x: x.model.predict_next(x.words[0]),
        lambda x: x.plain.next_law(x.words[0]),
    ),
    Case(
        "filter",
        STOCHASTIC,
        lambda x: x.model.filter(x.word),
        lambda x: x.plain.read(x.word),
        is_comparable=False,
    ),
    Case(
        "sample",
        STOCHASTIC,
        lambda x: x.model.sample(500),
        lambda x: x.learner.sample(500),
        CHAINS,
        False,
    ),
    Case(
        "word_probabilities",
        WORDS,
        lambda x: x.model.word_probabilities(x.length),
        lambda x: x.plain.table(x.length),
    ),
    Case(
        "block_distance",
        WORDS,
        lambda x: hr.block_distance(x.model, x.other, x.length),
        lambda x: np.abs(x.plain.table(x.length) - x.plain_other.table(x.length)).sum() / 2,
    ),
    Case("kl_rate", STOCHASTIC, lambda x: hr.kl_rate(x.model, x.other)),
]

MODELS = [
    Case("constructor", WORDS, Inputs.rebuilt),
    Case("stationary", STOCHASTIC, lambda x: x.model.stationary(), lambda x: x.plain.stationary()),
    Case(
        "timescales",
        STOCHASTIC,
        lambda x: x.model.timescales(),
        lambda x: x.plain.timescales(),
        is_comparable=False,
    ),
    Case(
        "to_automaton",
        WORDS,
        lambda x: x.model.to_automaton().operators,
        lambda x: x.plain.dense_operators(),
        CHAINS,
    ),
    Case("to_tree_system", WORDS, lambda x: x.model.to_tree_system()),
    Case("to_edge_hmm", STOCHASTIC, lambda x: x.model.to_edge_hmm()),
    Case("to_markov_chain", STOCHASTIC, lambda x: x.model.to_markov_chain()),
    Case("to_hmmlearn", STOCHASTIC, lambda x: x.model.to_hmmlearn()),
    Case("as_model", CHAINS, lambda x: hr.as_model(x.learner)),
    Case(
        "transform",
        (hr.Automaton,),
        lambda x: x.model.transform(np.tri(x.n)).operators,
        lambda x: np.linalg.inv(np.tri(x.n)) @ x.model.operators @ np.tri(x.n),
    ),
    Case("is_quasi_realization", (hr.Automaton,), lambda x: x.model.is_quasi_realization()),
    Case("save", WORDS, lambda x: hr.save(x.model, "saved.npz")),
    Case("load", WORDS, lambda x: hr.load(x.file)),
]

EXACT = [
    Case("lump", STOCHASTIC, lambda x: hr.lump(x.model)),
    Case(
        "minimize",
        WORDS,
        lambda x: hr.minimize(x.model).n_states,
        lambda x: numpy_minimize(x.automaton),
    ),
    Case("is_minimal", WORDS, lambda x: hr.is_minimal(x.model)),
    Case(
        "equivalent",
        WORDS,
        lambda x: int(hr.equivalent(x.model, x.permuted).equivalent),
        lambda x: int(numpy_equivalent(x.automaton, x.permuted)),
    ),
    Case("equivalent, with a witness", WORDS, lambda x: hr.equivalent(x.model, x.other).witness),
    Case("similarity", WORDS, lambda x: hr.similarity(x.model, x.permuted)),
    Case("is_identifiable", CHAINS, lambda x: hr.is_identifiable(x.model)),
    Case("realize", WORDS, lambda x: hr.realize(x.model)),
]

MERGING = [
    Case(
        "aggregate",
        STOCHASTIC,
        lambda x: hr.aggregate(x.model, x.partition, weights="uniform").transition.diagonal(),
        lambda x: x.plain.aggregate(x.partition).transition.diagonal(),
    ),
    Case("search_aggregations, l2", STOCHASTIC, lambda x: search(x, "l2")),
    Case("search_aggregations, information", STOCHASTIC, lambda x: search(x, "information")),
    Case("compress", STOCHASTIC, lambda x: hr.compress(x.model, x.order)),
    Case("compress, no refit", STOCHASTIC, lambda x: hr.compress(x.model, x.order, refit=False)),
    Case("compression_path", STOCHASTIC, lambda x: hr.compression_path(x.model, [2, 4])),
    Case("stationary_margin", STOCHASTIC, lambda x: hr.stationary_margin(x.model, [0.3, 0.7])),
    Case(
        "count_partitions",
        TREES,
        lambda x: float(hr.count_partitions(x.n, x.order) % 2**50),
        lambda x: float(stirling2(x.n, x.order, exact=True) % 2**50),
        tolerance=0,
    ),
    Case(
        "partitions",
        TREES,
        lambda x: sum(map(len, hr.partitions(x.n.bit_length() + 3, 3))),
        lambda x: sum(1 for _ in set_partitions(range(x.n.bit_length() + 3), 3)),
    ),
    Case(
        "counterexample", TREES, lambda x: hr.counterexample(x.n.bit_length() // 2 + 1, 3, seed=0)
    ),
]

TREE_METHODS = [
    Case("simulate", TREES, lambda x: x.model.simulate(x.signal(False))),
    Case("simulate_past", TREES, lambda x: x.model.simulate_past(x.signal(True))),
    Case("truncate", TREES, lambda x: x.model.truncate(x.order)),
    Case(
        "is_stable", TREES, lambda x: int(x.model.is_stable()), lambda x: int(x.plain.radius() < 1)
    ),
    Case("is_controllable", TREES, lambda x: x.model.is_controllable()),
    Case("is_observable", TREES, lambda x: x.model.is_observable()),
    Case("hankel_matrix", TREES, lambda x: x.model.hankel_matrix(5)),
    Case("schmidt_pair", TREES, lambda x: x.model.schmidt_pair(1, 5)),
]

PLOTS = [
    Case("plot.spectrum", WORDS, lambda x: draw(hr.plot.spectrum, x.model)),
    Case("plot.error_curve", WORDS, lambda x: draw(hr.plot.error_curve, x.model)),
    Case(
        "plot.path",
        STOCHASTIC,
        lambda x: hr.plot.path(hr.compression_path(x.model, [2], refit=False)),
    ),
    Case("plot.partition", STOCHASTIC, lambda x: draw(hr.plot.partition, x.model, x.partition)),
]

COMMANDS = [
    Case("hmmreduce info", WORDS, lambda x: command("info", x.file)),
    Case("hmmreduce truncate", WORDS, lambda x: command("truncate", x.file, "--order", x.order)),
    Case("hmmreduce compress", STOCHASTIC, lambda x: command("compress", x.file, "--order", 2)),
    Case("hmmreduce minimize", WORDS, lambda x: command("minimize", x.file)),
    Case("hmmreduce lump", STOCHASTIC, lambda x: command("lump", x.file)),
    Case(
        "hmmreduce search",
        STOCHASTIC,
        lambda x: command("search", x.file, "--order=3", "--objective=l2", "--time-limit=0.1"),
    ),
    Case("hmmreduce compare", WORDS, lambda x: command("compare", x.file, x.other_file)),
    Case("hmmreduce score", WORDS, lambda x: command("score", x.file, "words.txt")),
    Case("hmmreduce papers", TREES, lambda x: command("papers")),
]

CASES = GRAMIANS + WORD_VALUES + MODELS + EXACT + MERGING + TREE_METHODS + PLOTS + COMMANDS
