"""What the benchmark scripts share: running a command, measuring it, and printing the figures."""

import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    """Of one command, with the processes that it waited for."""

    wall_seconds: float
    cpu_seconds: float
    peak_mib: float  # Of its largest process. A child's peak starts from its parent's, so keep the caller small.


def measure(command, env=None):
    """Runs the command without its output, and ends the script if it fails."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, env=env).pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Usage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def output_of(*command, env=None):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout


def hardware():
    """One line, for the top of a table."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
    return f"{name}, {len(os.sched_getaffinity(0))} cores, load average {os.getloadavg()[0]:.1f}"


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles, text_columns=1):
    """Starts a Markdown table. The columns after the first `text_columns` hold numbers."""
    print_row(*titles)
    print("|" + "---|" * text_columns + "--:|" * (len(titles) - text_columns))


class Targets:
    """Collects the misses, so that one does not hide the figures after it."""

    def __init__(self):
        self.misses = []

    def at_most(self, what, value, most):
        """The verdict, for a table's cell."""
        if value <= most:
            return "met"
        self.misses.append(f"{what}: {value:.3g} is above the target of {most:g}")
        return "MISSED"

    def finish(self):
        """Exits with status 1 if anything was missed."""
        if self.misses:
            sys.exit("\n".join(self.misses))
