"""What each addition to the full corpus does to the probe.

    python benchmarks/ablation.py releases/full

Each line adds rows to the one before. The sources in `sweep.hold_out` are never trained on, and the external
text is the screen half.
"""

import sys
from pathlib import Path

import numpy as np
from harness import print_table

from dokima.core.rows import CHANNELS, Row
from dokima.flows.external import release_outside
from dokima.measure.metrics import auroc, threshold_at
from dokima.measure.probe import Probe
from dokima.release.folder import read_data
from dokima.release.manifest import read_manifest
from dokima.train.examples import divide

ADDITIONS = (
    "public attacks, generated benign text",
    "+ real benign text",
    "+ meta-text",
    "+ paraphrase and obfuscation",
    "+ authored data",
    "+ translation",
    "+ planting",
)


def addition(row: Row) -> int:
    transform = row.provenance.get("transform")
    holds = (
        True,
        not row.label and row.origin == "natural",
        row.family == "meta_text",
        row.origin == "derived",
        str(row.source).startswith("authored"),
        transform == "translate",
        transform == "plant",
    )
    return max(number for number, held in enumerate(holds) if held)


def areas(probe: Probe, rows: list[Row]) -> list[float]:
    by_channel = ([row for row in rows if row.channel == channel] for channel in CHANNELS)
    return [auroc([row.label for row in own], probe.score(own)) for own in by_channel]


def results(release: Path):
    manifest = read_manifest(release)
    parts, screen = divide(read_data(release), manifest.sweep.hold_out), release_outside(manifest).screen
    for number, name in enumerate(ADDITIONS):
        train, own = ([r for r in rows if addition(r) <= number] for rows in (parts.train, parts.validation))
        probe = Probe.fit(train)
        threshold = threshold_at(probe.score([row for row in own if not row.label]), 0.01)
        alarms = np.mean(probe.score([row for row in screen if not row.label]) >= threshold)
        own_area = auroc([row.label for row in own], probe.score(own))
        yield (
            name,
            len(train),
            own_area,
            *areas(probe, parts.held_out),
            *areas(probe, screen),
            f"{alarms:.0%}",
        )


if __name__ == "__main__":
    unseen = [f"{rows}, {channel}s" for rows in ("Held-out sources", "External") for channel in CHANNELS]
    print_table(["Corpus", "Train rows", "Own", *unseen, "External false alarms"], results(Path(sys.argv[1])))
