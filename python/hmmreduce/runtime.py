"""The threads and the progress bar of a long call."""

import os
import sys
import time
from typing import TYPE_CHECKING, NoReturn, Self

import psutil

from . import arguments
from .errors import LimitError, ModelError

if TYPE_CHECKING:
    from tqdm import tqdm

MAX_THREADS = 1024
_QUIET_SECONDS = 1.0


def default_threads() -> int:
    """All the cores that this process may use.

    joblib and Dask share cores among their workers through `OMP_NUM_THREADS`, so it is a cap.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else psutil.cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(cap)) if cap.isdecimal() and int(cap) > 0 else cores


class Run:
    """One public call. Kernels read its `threads`, and call `report` as they poll for Ctrl-C.

    Use it as a context manager, so that the bar is cleared however the call ends.
    """

    def __init__(
        self, title: str, threads: int | None = None, progress: bool | None = None
    ) -> None:
        if threads is not None:
            threads = arguments.integer(threads, "threads")
            if threads > MAX_THREADS:
                raise LimitError(f"threads is {threads}; the limit is {MAX_THREADS}")
        if progress not in (None, True, False):
            raise ModelError(f"progress must be None, True or False, not {progress!r}")
        self._title = title
        self._threads = threads
        self._progress = progress
        self._start = time.monotonic()
        self._bar: tqdm[NoReturn] | None = None

    @property
    def threads(self) -> int:
        if self._threads is None:
            self._threads = default_threads()
        return self._threads

    def report(self, done: float, total: float, note: str = "") -> None:
        """Show that `done` steps of `total` are done; a total of 0 means that it is not known."""
        if self._bar is None:
            if time.monotonic() - self._start < _QUIET_SECONDS or not self._wants_bar():
                return
            from tqdm.auto import tqdm

            self._bar = tqdm(desc=self._title, initial=done, leave=False, unit="", unit_scale=True)
        if (total or None) != self._bar.total or done < self._bar.n:
            self._bar.total = total or None
            self._bar.reset(self._bar.total)
            self._bar.initial = self._bar.n = self._bar.last_print_n = done
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.miniters = 0
        self._bar.update(done - self._bar.n)

    def _wants_bar(self) -> bool:
        if self._progress is None:
            return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        return self._progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()


# For a short step inside another call, which should still stop on Ctrl-C.
QUIETLY = Run("", 1, False)
