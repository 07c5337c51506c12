from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from ..models.arrays import Floats, Indices, Integers, ModelArrays
from ..models.words import Words
from ..runtime import Run

__all__ = ["Sampler", "Scorer", "block_distance", "fill_table", "narrow"]

def narrow(integers: Integers, size: int) -> Indices | None: ...
def fill_table(run: Run, model: ModelArrays, length: int, table: Floats) -> None: ...
def block_distance(run: Run, a: ModelArrays, b: ModelArrays, length: int, kind: str) -> float: ...

@final
class Scorer:
    def __new__(cls, run: Run, model: ModelArrays) -> Self: ...
    def prepare_laws(self, run: Run, model: ModelArrays) -> None:
        """Needed before `floored`, `count_negatives`, `next_law` and `sample_laws`."""
    def value(self, run: Run, word: Indices) -> tuple[float, float]:
        """The value, which keeps its sign if it underflows, and the logarithm of its size."""
    def log_values(self, run: Run, words: Words) -> tuple[Floats, int | None]:
        """The logarithm of each absolute value, and the first word whose value is negative."""
    def floored(self, run: Run, words: Words, floor: float) -> Floats: ...
    def count_negatives(self, run: Run, words: Words) -> int: ...
    def next_law(self, run: Run, word: Indices) -> Floats: ...
    def filter(self, run: Run, word: Indices, laws: Floats) -> None: ...
    def sample_laws(
        self, run: Run, seed: int, count: int, length: int
    ) -> tuple[Indices, NDArray[np.uint64]]:
        """The words end to end, and their lengths."""

@final
class Sampler:
    def __new__(cls, run: Run, model: ModelArrays) -> Self: ...
    def fill(self, run: Run, seed: int, length: int, words: Indices | Integers) -> None: ...
    def until_absorbed(
        self,
        run: Run,
        scorer: Scorer | None,
        marked: NDArray[np.bool_],
        seed: int,
        numbers: tuple[int, int],
        length: int,
    ) -> tuple[Indices, NDArray[np.uint64]]:
        """As `sample_laws`. The absorbing states are marked; without a scorer, their symbols."""
