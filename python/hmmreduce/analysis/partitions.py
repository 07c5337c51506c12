"""A partition of a model's states: checking it, and naming its blocks."""

import itertools
import numbers
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ModelError
from ..limits import listed
from ..models.arrays import Floats, Integers
from ..models.base import WordModel
from ..models.names import names_or_numbers

Blocks: TypeAlias = list[list[str]]
PartitionLike: TypeAlias = ArrayLike | Iterable[Iterable[str | int]]

_MOST_MEMBERS_NAMED = 32


def canonical(labels: ArrayLike) -> Integers:
    """Number the distinct `labels` from 0, in order of first appearance."""
    _, first, inverse = np.unique(np.asarray(labels), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first)).astype(np.int64)[inverse]


def checked_partition(partition: PartitionLike, model: WordModel) -> Integers:
    """One block number a state, from block numbers or from blocks of names or positions.

    The blocks keep the order that the caller gave them; gaps in their numbers are closed.
    """
    source: Any = partition
    if not (isinstance(source, np.ndarray) and source.ndim == 1 and source.dtype.kind != "O"):
        if not _is_collection(source) or isinstance(source, dict | set | frozenset):
            raise ModelError("partition must be a sequence of block numbers, or of blocks")
        source = listed(source, "partition")
        if source and all(map(_is_collection, source)):
            return _from_blocks(source, model)
        if not all(isinstance(item, numbers.Real | np.bool_) for item in source):
            raise ModelError("partition must hold one block number a state, or lists of states")
    given = np.asarray(source)
    if len(given) != model.n_states:
        raise ModelError(
            f"partition has {len(given)} entries, but the model has {model.n_states} states"
        )
    if given.dtype.kind not in "biu" and not (given.dtype.kind == "f" and _are_whole(given)):
        raise ModelError("the block numbers of partition must be integers")
    if given.min() < 0:
        raise ModelError(f"blocks count from 0, but state {given.argmin()} is in {given.min()}")
    if int(given.max()) < len(given) and np.bincount(blocks := given.astype(np.int64)).all():
        return blocks
    return np.unique(given, return_inverse=True)[1].astype(np.int64)


def _are_whole(values: Floats) -> bool:
    return bool((np.isfinite(values) & (values == values.round())).all())


def _is_collection(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _from_blocks(blocks: list[Iterable[Any]], model: WordModel) -> Integers:
    names = names_or_numbers(model.states, model.n_states)
    position = {name: at for at, name in enumerate(names)}
    partition = [-1] * len(names)
    for number, members in enumerate(blocks):
        if not (block := listed(members, f"block {number} of partition")):
            raise ModelError(f"block {number} of partition is empty")
        for member in block:
            state = position.get(member) if isinstance(member, str) else member
            if not isinstance(state, int | np.integer) or not 0 <= state < len(names):
                raise ModelError(f"block {number} holds {member!r}, which is not a state")
            if partition[state] >= 0:
                raise ModelError(f"partition has the state {names[state]!r} twice")
            partition[state] = number
    if -1 in partition:
        raise ModelError(f"partition leaves out the state {names[partition.index(-1)]!r}")
    return np.array(partition, np.int64)


def blocks_of(partition: Integers, model: WordModel) -> Blocks:
    """The names of the states in each block; their numbers, as text, if they have none."""
    members = np.argsort(partition, kind="stable").tolist()
    names = list(map(model.states.__getitem__ if model.states else str, members))
    ends = np.bincount(partition).cumsum().tolist()
    return [names[start:end] for start, end in itertools.pairwise([0, *ends])]


def descendants(linkage: Floats, node: int, below: int) -> list[int]:
    """The highest nodes under `node` whose numbers are less than `below`, from left to right."""
    found, pending = [], [node]
    while pending:
        if (node := pending.pop()) < below:
            found.append(node)
        else:
            pending += map(int, linkage[node - len(linkage) - 1, 1::-1].tolist())
    return found


def block_name(members: list[str]) -> str:
    """`a+b+c`, or `a+b+c+97 more`."""
    if len(members) > _MOST_MEMBERS_NAMED:
        members = [*members[:3], f"{len(members) - 3} more"]
    return "+".join(members)


def merged_names(blocks: Blocks) -> list[str]:
    """A distinct name for each block, after its members."""
    names: dict[str, None] = {}
    for name in map(block_name, blocks):
        # A state may be called "a+b" already.
        while name in names:
            name += "'"
        names[name] = None
    return list(names)
