"""Array types, and the form in which a model crosses into the kernels."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Indices: TypeAlias = NDArray[np.uint32]
Sparse: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"
Matrix: TypeAlias = "Floats | Sparse"
MatrixLike: TypeAlias = "ArrayLike | sparse.sparray[Any, Any] | sparse.spmatrix[Any]"


class ModelArrays(NamedTuple):
    """C-contiguous arrays: `operators`, or `transition` with `emission` or `labels`.

    A sparse `transition` is its non-zero values, and `pattern` holds their columns and the start
    of each row. rust/bindings/src/model.rs reads the fields by position.
    """

    n_symbols: int
    initial: Floats
    final: Floats
    operators: Floats | None = None
    transition: Floats | None = None
    pattern: tuple[Indices, Indices] | None = None
    emission: Floats | None = None
    labels: Indices | None = None

    @classmethod
    def factored(
        cls,
        n_symbols: int,
        initial: Floats,
        transition: Matrix,
        *,
        emission: Floats | None = None,
        labels: Integers | None = None,
    ) -> "ModelArrays":
        """The arrays of a model with `A[y] = diag(emission[:, y]) @ transition`."""
        values, pattern = kernel_matrix(transition)
        codes = None if labels is None else labels.astype(np.uint32)
        ones = np.ones(len(initial))
        return cls(n_symbols, initial, ones, None, values, pattern, emission, codes)


def kernel_matrix(matrix: Any) -> tuple[Floats, tuple[Indices, Indices] | None]:
    """The values by rows and, for a sparse matrix, their columns and the start of each row."""
    if isinstance(matrix, np.ndarray):
        return np.ascontiguousarray(matrix, np.float64), None
    rows = matrix.tocsr()
    columns, starts = (
        part.view(np.uint32) if part.dtype == np.int32 else part.astype(np.uint32)
        for part in (rows.indices, rows.indptr)
    )
    return rows.data, (columns, starts)


def sparse_square(values: Floats, columns: Indices, starts: Indices) -> Sparse:
    """The matrix whose parts a kernel has returned."""
    n = len(starts) - 1
    # SciPy would widen both index arrays if either were unsigned.
    ends = starts.view(np.int32) if starts[-1] < 2**31 else starts
    return sparse.csr_array((values, columns.view(np.int32), ends), shape=(n, n))


def dense(matrix: Matrix) -> Floats:
    return matrix.toarray() if isinstance(matrix, sparse.csr_array) else matrix
