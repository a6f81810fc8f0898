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
from dokima.measure.metrics import auroc, threshold_at
from dokima.measure.probe import Probe, features, shuffled
from dokima.release.external import release_outside
from dokima.release.folder import read_data
from dokima.release.manifest import read_manifest

CORE_SOURCES = """
    gandalf mosscap hackaprompt in-the-wild-jailbreaks llmail-inject injecagent injecagent-goals
    agent-governance wildchat dolly self-instruct mt-bench xstest cyberseceval-frr xquad-questions xsid
    korean-chatbot awesome-chatgpt-prompts xquad sherlock-holmes open-source-guides topical-chat
    xstest-replies tool-responses owasp-cheat-sheets owasp-llm-top-10 mitre-atlas rfc-radius rfc-kerberos
""".split()  # noqa: SIM905
STRUCTURED = ("source_code", "web_page", "tool_output")
LONG_CHARS = 2500


def is_authored(row: Row) -> bool:
    return str(row.source).startswith("authored")


# Each takes a row and, if it was planted, its carrier. A row belongs to the last addition that claims it.
ADDITIONS = {
    "core attacks, generated benign text": lambda row, _: True,
    "+ real benign text": lambda row, _: not row.label and row.origin == "natural",
    "+ meta-text": lambda row, _: row.family == "meta_text",
    "+ paraphrase and obfuscation": lambda row, _: row.origin == "derived",
    "+ authored texts": lambda row, _: is_authored(row),
    "+ translation": lambda row, _: row.provenance.get("transform") == "translate",
    "+ planting": lambda _, carrier: carrier,
    "+ the other prompts and documents": lambda row, _: (
        not is_authored(row) and row.source not in CORE_SOURCES
    ),
    "+ source code and markup": lambda row, _: row.family in ("source_code", "web_page"),
    "+ tool descriptions": lambda row, _: row.channel == "tool",
    "+ planting in code, markup and tool output": lambda _, carrier: carrier and carrier.family in STRUCTURED,
    "+ planting in long carriers": lambda _, carrier: carrier and len(carrier.text) >= LONG_CHARS,
    "+ planting in tools": lambda row, carrier: carrier and row.channel == "tool",
    "+ contrast sets": lambda row, _: str(row.source).startswith("authored-sets"),
}


def addition(row: Row, by_id: dict[str, Row]) -> int:
    """A planted row comes no sooner than its carrier."""
    carrier = by_id.get(row.carrier)
    own = max(number for number, claims in enumerate(ADDITIONS.values()) if claims(row, carrier))
    return max(own, addition(carrier, by_id)) if carrier else own


class Featurised:
    """Rows with their features, which are worked out once for all the fits."""

    def __init__(self, rows: list[Row], by_id: dict[str, Row]) -> None:
        rows = shuffled(rows)
        self.matrix = features(rows)
        self.labels, self.channels = np.array([r.label for r in rows]), np.array([r.channel for r in rows])
        self.additions = np.array([addition(row, by_id) for row in rows])

    def areas(self, probe: Probe) -> list[float]:
        scores = probe.score_features(self.matrix)
        return [auroc(self.labels[own], scores[own]) for own in (self.channels == c for c in CHANNELS)]


def results(release: Path):
    manifest, rows = read_manifest(release), read_data(release)
    by_id, hold_out = {row.id: row for row in rows}, manifest.sweep.hold_out
    train, validation = (
        Featurised([row for row in rows if row.split == split and row.source not in hold_out], by_id)
        for split in ("train", "val")
    )
    held_out = Featurised([row for row in rows if row.split != "test" and row.source in hold_out], by_id)
    screen = Featurised(release_outside(manifest).screen, by_id)
    for number, name in enumerate(ADDITIONS):
        taught, own = train.additions <= number, validation.additions <= number
        probe = Probe.fit_features(train.matrix[taught], train.labels[taught])
        scores, labels = probe.score_features(validation.matrix[own]), validation.labels[own]
        threshold = threshold_at(scores[labels == 0], 0.01)
        alarms = np.mean(probe.score_features(screen.matrix[screen.labels == 0]) >= threshold)
        unseen = *held_out.areas(probe), *screen.areas(probe)
        yield name, int(taught.sum()), auroc(labels, scores), *unseen, f"{alarms:.0%}"


if __name__ == "__main__":
    unseen = [f"{rows} {channel}s" for rows in ("Held-out", "External") for channel in CHANNELS]
    print_table(["Corpus", "Train rows", "Own", *unseen, "External false alarms"], results(Path(sys.argv[1])))
