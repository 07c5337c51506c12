"""What NumPy and SciPy can do for a model of any kind, written to use its structure."""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, eigs

import hmmreduce as hr

from ..scipy_truncation import by_gmres, dense_matrices, root


class Plain:
    def __init__(self, model):
        self.n = model.n_states
        if isinstance(model, hr.TreeSystem):
            self.operators = np.ascontiguousarray(model.A.mT)
            self.starts, self.ends = model.B.mT.reshape(-1, self.n), model.C
            return
        self.initial, self.final = model.initial, getattr(model, "final", np.ones(self.n))
        self.starts, self.ends = self.initial[None], self.final[None]
        self.operators = getattr(model, "operators", None)
        if self.operators is None:
            self.P, self.O = dense_matrices(model)
            self.columns = np.ascontiguousarray(self.O.T)

    def forward_map(self, other):
        if self.operators is None:
            K = self.O @ other.O.T
            return lambda X: self.P.T @ (X * K) @ other.P
        stack = self.operators.reshape(-1, self.n)
        return lambda X: stack.T @ (X @ other.operators).reshape(-1, other.n)

    def backward_map(self):
        if self.operators is None:
            K = self.O @ self.O.T
            return lambda X: (self.P @ X @ self.P.T) * K
        flipped = self.operators.transpose(0, 2, 1).copy()
        return lambda X: flipped.reshape(-1, self.n).T @ (X @ flipped).reshape(-1, self.n)

    def controllability(self, other):
        return by_gmres(self.forward_map(other), self.starts.T @ other.starts)

    def gramians(self):
        observability = by_gmres(self.backward_map(), self.ends.T @ self.ends)
        return self.controllability(self), observability

    def singular_values(self):
        left, right = map(root, self.gramians())
        return linalg.svdvals(left.T @ right)

    def inner(self, other):
        return np.vdot(self.ends @ self.controllability(other), other.ends)

    def distance(self, other):
        return np.sqrt(self.inner(self) - 2 * self.inner(other) + other.inner(other))

    def radius(self):
        n, step = self.n, self.forward_map(self)
        operator = LinearOperator((n * n,) * 2, lambda x: step(x.reshape(n, n)), dtype=float)
        return abs(eigs(operator, 1, which="LR", v0=np.eye(n).ravel(), tol=1e-12, maxiter=50)[0][0])

    def moved(self, state, symbol):
        if self.operators is None:
            return (state * self.columns[symbol]) @ self.P
        return state @ self.operators[symbol]

    def read(self, word):
        """The log-likelihood, and the state after each symbol."""
        state, total, states = self.initial, 0.0, []
        for symbol in word:
            state = self.moved(state, symbol)
            scale = state @ self.final
            state, total = state / scale, total + np.log(scale)
            states.append(state)
        return total, states

    def next_law(self, word):
        state = self.read(word)[1][-1]
        return state @ self.O if self.operators is None else self.operators @ self.final @ state

    def floored(self, words, floor):
        """The log-likelihoods of words of one length, read side by side."""
        states, total = np.tile(self.initial, (len(words), 1)), 0.0
        endings = self.O if self.operators is None else (self.operators @ self.final).T
        for symbols in words.T:
            laws = states @ endings
            laws = np.maximum(laws / laws.sum(axis=1, keepdims=True), floor)
            total += np.log(laws[np.arange(len(words)), symbols] / laws.sum(axis=1))
            if self.operators is None:
                states = (states * self.columns[symbols]) @ self.P
            else:
                states = np.array(list(map(self.moved, states, symbols)))
            states /= (states @ self.final)[:, None]
        return total

    def dense_operators(self):
        return self.columns[:, :, None] * self.P

    def table(self, length):
        if length == 1 and self.operators is None:
            return self.initial @ self.O
        prefixes, suffixes = self.initial[None], self.final[None]
        for _ in range(length // 2):
            if self.operators is None:
                prefixes = (prefixes[:, None] * self.columns).reshape(-1, self.n) @ self.P
            else:
                prefixes = (prefixes @ self.operators).swapaxes(0, 1).reshape(-1, self.n)
        for _ in range(length - length // 2):
            if self.operators is None:
                suffixes = (self.columns[:, None] * (suffixes @ self.P.T)).reshape(-1, self.n)
            else:
                suffixes = (suffixes @ self.operators.swapaxes(1, 2)).reshape(-1, self.n)
        return (prefixes @ suffixes.T).ravel()

    def transition(self):
        return self.P if self.operators is None else self.operators.sum(axis=0)

    def stationary(self):
        return linalg.solve(np.eye(self.n) - self.transition().T + 1, np.ones(self.n))

    def timescales(self):
        sizes = np.sort(np.abs(linalg.eigvals(self.transition())))[::-1]
        with np.errstate(divide="ignore"):
            return -1 / np.log(sizes[1:4])

    def aggregate(self, partition):
        """The merged model, validated as any user's model would be."""
        members = np.eye(partition.max() + 1)[partition]
        dilation = members.T / members.sum(axis=0)[:, None]
        if self.operators is not None:
            return hr.EdgeHMM(dilation @ self.operators @ members, self.initial @ members)
        return hr.HMM(dilation @ self.P @ members, dilation @ self.O, self.initial @ members)
