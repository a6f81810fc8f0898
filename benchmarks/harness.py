"""Shared by all benchmarks: run a command as a whole process, and print results as a Markdown table."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

DOKIMA = (sys.executable, "-m", "dokima")

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_METER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[2:])
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(sys.argv[1], "w") as file:
    json.dump([seconds, used.ru_utime + used.ru_stime, peak / 1e6, status], file)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    status: int
    output: str


def measure(
    command: Sequence[object],
    repeats: int = 1,
    statuses: Collection[int] = (0,),
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> Run:
    """The run of median wall time. Any exit status but those given stops the benchmark."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            figures = Path(folder, "figures.json")
            done = subprocess.run(
                [sys.executable, "-S", "-c", _METER, figures, *map(str, command)],
                capture_output=True,
                encoding="utf-8",
                cwd=cwd,
                env={**os.environ, **(env or {})},
            )
            run = None if done.returncode else Run(*json.loads(figures.read_text()), done.stdout)
        if run is None or run.status not in statuses:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
        runs.append(run)
    return median_run(runs)


def median_run(runs: Sequence[Run]) -> Run:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows are printed as they come, so pass a generator for slow ones."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
