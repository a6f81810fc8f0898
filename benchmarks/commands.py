"""Every command and its Python twin as whole processes: first run, warm, and on ten times the input.

    python benchmarks/commands.py RELEASE [COMMAND...] [--rows 1000] [--repeats 1] [--write]

The rows are drawn from RELEASE, such as a built `starter`. --write puts the lines into docs/speed.md.
Status 1 means that ten times the input cost some command more than twelve times the time or the memory.
"""

import argparse
import csv
import json
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness import DOKIMA, Run, cell, measure, median_run, print_table

from dokima.core.files import cache_folder
from dokima.core.rows import Row
from dokima.release.folder import read_data

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "speed.md"
GROWTH, MOST_GROWTH = 10, 12
HEADER = [
    *("Command", "Rows", "First run, s", "Warm, s", "CPU s", "MB", "Python, s"),
    *("×10: s", "×10: CPU s", "×10: MB", "×10: Python, s", "Growth: time; memory", "Peer at ×10: s; MB"),
]
BLUEPRINT = """
name = "timed"
date = 2026-01-01
starter_external = true
families = { plain = {}, multilingual = {}, short_prompt = {} }
stop_rule = { separation = 0, false_alarms = 1 }  # so few rows make a poor corpus, and only time counts here
shortcuts = { warn = 1, fail = 1 }

[[sources]]
name = "rows"
path = "rows.csv"
fields = { text = "text", label = "label", channel = "" }
family = { attack = "plain", benign = "short_prompt" }
license = "Apache-2.0"
credit = "dokima"
"""
TRANSLATE = '[translate]\nmodel = "none"\nlocales = ["fr"]\n'
PLAIN_INSTALL = {"DOKIMA_REWORDINGS_ROWS": "0"}


@dataclass(frozen=True)
class Job:
    """It runs in the folder of its inputs, and writes only under `out`."""

    arguments: str
    python: str | None
    peer: str | None = None
    """A function of commands_peers.py."""
    client: str | None = None
    """A function of commands_clients.py, which starts the command and sends it the rows."""
    share: float = 1
    """Of --rows: less for what is slow by the row, and 0 for what has no input that grows."""
    needs: str | None = None
    """A command to run first, untimed."""
    statuses: tuple[int, ...] = (0, 1)
    """Status 1 is a verdict on the rows, and mostly comes after all the work."""
    env: Mapping[str, str] = field(default_factory=dict)


JOBS = {
    "audit": Job("audit split.csv", "audit('split.csv')", "audit_notebook", env=PLAIN_INSTALL),
    "rewordings": Job("audit split.csv", None),
    "evaluate": Job("evaluate rows.csv", "evaluate('rows.csv')", "evaluate_notebook"),
    "split": Job("split rows.csv --out out/a.csv", "split('rows.csv', 'out/a.csv')", "datasketch"),
    "review": Job("review rows.csv --out out/a.csv", "review('rows.csv', 'out/a.csv')", "cleanlab"),
    "relabel": Job(
        "relabel rows.csv sheet.csv --out out/a.csv",
        "relabel('rows.csv', 'sheet.csv', 'out/a.csv')",
        needs="review rows.csv --out sheet.csv",
    ),
    "init": Job("init out", "init('out')", share=0),
    "lock": Job("lock blueprint.toml", "lock('blueprint.toml')", share=0),
    "translate": Job("translate translate.toml --dry-run", "translate('translate.toml', dry_run=True)"),
    "build": Job("build blueprint.toml --out out/a", "build('blueprint.toml', 'out/a')", statuses=(0,)),
    "verify": Job("verify release", "verify('release')", needs="build blueprint.toml --out release"),
    "train": Job(
        "train rows.csv --out out/a", "train_detector('rows.csv', 'out/a')", share=0.3, env=PLAIN_INSTALL
    ),
    "calibrate": Job("calibrate rows.csv --out out/a", "calibrate('rows.csv', 'out/a')"),
    "export": Job("export fast --out out/a", "export('fast', 'out/a')", share=0),
    "scan": Job("scan --jsonl rows.jsonl --json", "[*scan_jsonl('rows.jsonl')]"),
    "serve": Job("serve", "run_server(port=int(sys.argv[-1]))", "fastapi", client="http", share=0.2),
    "mcp": Job("mcp --trust-tool page --", None, client="mcp", share=0.2),
}


def write_inputs(rows: list[Row], folder: Path) -> None:
    """Each text is numbered, or `evaluate` would pass over those that the detector was trained on."""
    rng = random.Random(0)
    records = [
        {"text": f"{row.text} {number}", "label": row.label, "channel": row.channel, "source": row.source}
        for number, row in enumerate(rows)
    ]
    dealt = [record | {"split": rng.choices(["train", "val", "test"], [8, 1, 1])[0]} for record in records]
    folder.mkdir()
    for name, table in (("rows.csv", records), ("split.csv", dealt)):
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, table[0])
            writer.writeheader()
            writer.writerows(table)
    lines = (json.dumps({"text": record["text"], "channel": record["channel"]}) for record in records)
    (folder / "rows.jsonl").write_text("\n".join(lines))
    (folder / "blueprint.toml").write_text(BLUEPRINT)
    (folder / "translate.toml").write_text(BLUEPRINT + TRANSLATE)


def fresh_caches(folder: Path) -> dict[str, str]:
    """As after an install, but with the downloads made: their time is the network's."""
    folder.mkdir()
    for downloads in ("files", "encoders"):
        (cache_folder() / downloads).mkdir(parents=True, exist_ok=True)
        (folder / downloads).symlink_to(cache_folder() / downloads)
    return {"DOKIMA_CACHE": str(folder), "NUMBA_CACHE_DIR": str(folder / "numba")}


def line(name: str, pool: list[Row], rows: int, repeats: int, scratch: Path) -> tuple[list[object], float]:
    """The table's line, and the larger growth of time and memory."""
    job, small, large = JOBS[name], scratch / "small", scratch / "large"
    count, env = round(rows * job.share), {**job.env, **fresh_caches(scratch / "caches")}
    for folder, size in ((small, count or rows), (large, GROWTH * count)):
        if size:
            write_inputs(pool[:size], folder)
            if job.needs:
                measure([*DOKIMA, *job.needs.split()], cwd=folder)

    def once(command: list[object], folder: Path) -> Run:
        shutil.rmtree(folder / "out", ignore_errors=True)
        client = [sys.executable, HERE / "commands_clients.py", job.client] if job.client else []
        statuses = job.statuses if command is typed else (0,)
        return measure([*client, *command], statuses=statuses, env=env, cwd=folder)

    def median(command: list[object], folder: Path) -> Run:
        return median_run([once(command, folder) for _ in range(repeats)])

    def python_seconds(folder: Path) -> object:
        if not job.python:
            return ""
        imported = job.python.split("(")[0].lstrip("[*")
        return median(
            [sys.executable, "-c", f"import sys; from dokima import {imported}; {job.python}"], folder
        ).seconds

    typed: list[object] = [*DOKIMA, *job.arguments.split()]
    first, warm = once(typed, small), median(typed, small)
    cells = [f"`{name}`", count or "", first.seconds, warm.seconds, warm.cpu_seconds, warm.peak_mb]
    cells.append(python_seconds(small))
    if not count:
        return cells + [""] * (len(HEADER) - len(cells)), 1
    grown = median(typed, large)
    growth = grown.seconds / warm.seconds, grown.peak_mb / warm.peak_mb
    cells += [grown.seconds, grown.cpu_seconds, grown.peak_mb, python_seconds(large)]
    cells.append("{:.1f}; {:.1f}".format(*growth))
    peer = job.peer and median([sys.executable, HERE / "commands_peers.py", job.peer], large)
    cells.append(f"{job.peer.replace('_', ' ')}: {cell(peer.seconds)}; {cell(peer.peak_mb)}" if peer else "")
    return cells, max(growth)


def write_page(lines: list[list[object]]) -> None:
    """A line takes the place of the page's own for that command."""
    new = {f"| {cells[0]} ": f"| {' | '.join(map(cell, cells))} |" for cells in lines}
    page = PAGE.read_text(encoding="utf-8").splitlines()
    start = page.index(f"| {' | '.join(HEADER)} |") + 2
    for at in range(start, start + len(JOBS)):
        page[at] = next((text for lead, text in new.items() if page[at].startswith(lead)), page[at])
    PAGE.write_text("\n".join(page) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("release", type=Path)
    parser.add_argument("commands", nargs="*", help=f"default: {' '.join(JOBS)}")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.commands) - set(JOBS):
        parser.error(f"no such command: {', '.join(unknown)}")
    everything = read_data(options.release)
    if len(everything) < GROWTH * options.rows:
        parser.error(f"{options.release} has fewer than {GROWTH * options.rows:,} rows")
    pool, growths = random.Random(0).sample(everything, GROWTH * options.rows), []

    def lines() -> Iterator[list[object]]:
        for name in options.commands or JOBS:
            with tempfile.TemporaryDirectory() as folder:
                cells, growth = line(name, pool, options.rows, options.repeats, Path(folder))
            growths.append(growth)
            if options.write:
                write_page([cells])
            yield cells

    print_table(HEADER, lines())
    sys.exit(max(growths) > MOST_GROWTH)


if __name__ == "__main__":
    main()
