"""Time every public function and subcommand on untuned models, beside NumPy, SciPy or a peer.

Each row gives, for each size, the slowest family's time; then the most memory that any call added,
and the worst ratio to the baseline. Calls that refuse their model are counted as they are.
"""

import argparse
import contextlib
import importlib
import multiprocessing
import re
import resource
import tempfile
import time
from typing import NamedTuple

import numpy as np
import psutil

import hmmreduce as hr

from ..harness import describe_machine, heading, row, seconds
from .cases import CASES, Inputs
from .families import FAMILIES

REPEAT_SECONDS, COLD_SECONDS = 0.02, 2
UNFINISHED = "OUT OF TIME, OR FAILED"
PRELOADED = ("hmmlearn.hmm", "matplotlib.pyplot", "hmmreduce.papers", "scipy.cluster.hierarchy")


class Cell(NamedTuple):
    family: str
    n: int
    time: float
    megabytes: float = 0.0
    ratio: float = np.inf
    note: str = ""


def timed(call, inputs):
    """The result and the least time. A quick call is repeated, since its first run is cold."""
    times = []
    while (
        len(times) < (2 if sum(times) < COLD_SECONDS else 1)
        or sum(times[1:]) < REPEAT_SECONDS > times[-1]
    ):
        start = time.perf_counter()
        try:
            result = call(inputs)
        except hr.Error as refusal:
            result = refusal
        times.append(time.perf_counter() - start)
    return result, min(times)


def measure(case, family, inputs, sender):
    """Runs in a process of its own, so that the peak memory is the call's."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        before = psutil.Process().memory_info().rss
        result, ours = timed(case.call, inputs)
        added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before
    cell = Cell(family, inputs.n, ours, max(added, 0) / 1e6)
    if isinstance(result, hr.Error):
        cell = cell._replace(note=f"{type(result).__name__}: {str(result).strip()[:110]}")
    sender.send(cell)
    if case.baseline and not cell.note and isinstance(inputs.model, case.baseline_kinds):
        try:
            expected, theirs = timed(case.baseline, inputs)
        except RuntimeError:
            sender.send(cell._replace(note="the baseline does not converge"))
            return
        if case.is_comparable:
            cell = cell._replace(note=verdict(np.ravel(result), np.ravel(expected), case))
        sender.send(cell._replace(ratio=theirs / ours))


def verdict(ours, theirs, case):
    if (gap := np.abs(ours - theirs).max()) <= case.tolerance * np.abs(ours).max():
        return ""
    return "the baseline has lost its digits" if gap <= case.noise else "THE BASELINE DISAGREES"


def in_a_process(case, family, inputs, limit):
    receiver, sender = multiprocessing.Pipe(duplex=False)
    fork = multiprocessing.get_context("fork")
    process = fork.Process(target=measure, args=(case, family, inputs, sender))
    process.start()
    sender.close()
    cell = Cell(family, inputs.n, limit, note=UNFINISHED)
    with contextlib.suppress(EOFError):
        while receiver.poll(limit):
            cell = receiver.recv()
    process.kill()
    process.join()
    return cell


def report(case, cells, sizes, shows_all):
    slowest = [max((c for c in cells if c.n == n), key=lambda cell: cell.time) for n in sizes]
    times = [("over " if cell.note == UNFINISHED else "") + seconds(cell.time) for cell in slowest]
    worst = min(cells, key=lambda cell: cell.ratio)
    ratio = f"{worst.ratio:.2g}x ({worst.family}, {worst.n})" if worst.ratio < np.inf else ""
    row(case.name, *times, f"{max(cell.megabytes for cell in cells):.0f} MB", ratio)
    for cell in cells:
        if shows_all or cell.note.isupper():
            ratio = f"{cell.ratio:.2g}x" if cell.ratio < np.inf else ""
            figures = f"{seconds(cell.time)}, {cell.megabytes:.0f} MB {ratio}"
            print(f"    {cell.family} {cell.n}: {figures} {cell.note}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", nargs="?", default="", help="a regular expression")
    parser.add_argument("--families", nargs="+", default=list(FAMILIES), choices=FAMILIES)
    parser.add_argument("--states", nargs="+", type=int, default=[7, 33, 257])
    parser.add_argument("--limit", type=float, default=60, help="seconds allowed for a call")
    parser.add_argument("--all", action="store_true", help="show every family and size")
    options = parser.parse_args()
    for module in PRELOADED:
        importlib.import_module(module)
    for name in hr.__all__:
        getattr(hr, name)
    describe_machine()
    inputs = [(family, Inputs(family, n)) for family in options.families for n in options.states]
    sizes = [f"{n} states" for n in options.states]
    heading("Sweep", ["Call", *sizes, "Memory", "Worst ratio to the baseline"])
    for case in CASES:
        taken = [(family, x) for family, x in inputs if isinstance(x.model, case.kinds)]
        if taken and re.search(options.calls, case.name):
            cells = [in_a_process(case, family, x, options.limit) for family, x in taken]
            report(case, cells, options.states, options.all)


if __name__ == "__main__":
    main()
