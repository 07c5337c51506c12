"""Balanced coordinates of a tree system: its truncation and its Schmidt pairs."""

from collections.abc import Sequence

from ..analysis.balancing import Balance, balance
from ..analysis.preparation import Prepared
from ..analysis.stability import solve_stably
from ..errors import ModelError
from ..models.arrays import Floats
from ..models.tree import TreeSystem
from ..runtime import Run
from .balanced import truncated


def truncated_tree(
    tree: TreeSystem, order: int, threads: int | None, progress: bool | None
) -> TreeSystem:
    with Run("balanced truncation", threads, progress) as run:
        prepared, result = _balanced(tree, order, run)
        _, _, inputs, operators, outputs, _ = truncated(run, prepared.system, result)
    drives = inputs.reshape(tree.n_symbols, tree.n_inputs, -1)
    return TreeSystem(operators.transpose(0, 2, 1), drives.transpose(0, 2, 1), outputs)


def schmidt_states(tree: TreeSystem, index: int) -> tuple[Floats, Floats]:
    """The paper's `y` and `x` for one singular value, scaled so that their signals have norm 1."""
    with Run("Schmidt pair") as run:
        prepared, result = _balanced(tree, index + 1, run)
    if index >= len(result.dilation):
        raise ModelError(
            f"index is {index}, but only {len(result.dilation)} Hankel singular values are above "
            "rounding, and only those have Schmidt pairs"
        )
    projection, dilation = prepared.lift(result.projection, result.dilation)
    root = float(result.values[index]) ** 0.5
    return projection[:, index] / root, dilation[index] / root


def _balanced(tree: TreeSystem, order: int, run: Run) -> tuple[Prepared, Balance]:
    def solve(prepared: Sequence[Prepared], discount: float) -> tuple[Prepared, Balance]:
        return prepared[0], balance(run, prepared[0], discount, "order", min(order, tree.n_states))

    return solve_stably([tree], 1.0, run, solve)
