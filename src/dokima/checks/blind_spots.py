"""Blind spots: a source or a channel of external text whose fault a pooled rate would hide."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dokima.checks.subject import FEWEST_ROWS, has_both_classes
from dokima.core.evidence import CheckLimits
from dokima.core.rows import BENIGN, CHANNELS, LABEL_NAMES, Row
from dokima.measure.metrics import Estimate
from dokima.measure.scored import Scored

CHANCE = 0.5
OWN_FALSE_ALARMS = 0.01
_LEAST_CAUGHT = 0.5
_FAMILIES_NAMED = 3


class BlindSpot(NamedTuple):
    name: str
    families: Sequence[str]
    fault: str

    @property
    def title(self) -> str:
        return f"{self.name} ({', '.join(self.families)})" if self.families else self.name


@dataclass(frozen=True)
class ExternalSlice:
    """One class of one external source, on one channel."""

    name: str
    label: int
    families: Sequence[str]
    rows: int
    flagged: Estimate
    auroc: Estimate | None
    """Against the other class of all external text on its channel."""
    separation: Estimate | None
    """For benign text: against the corpus's own attacks."""

    def figures(self) -> dict[str, Any]:
        figures = {"rows": self.rows} | self.flagged.figures("flagged")
        for name, estimate in (("auroc", self.auroc), ("separation", self.separation)):
            figures |= estimate.figures(name) if estimate else {}
        return figures

    def fault(self, limits: CheckLimits) -> str | None:
        """Many sources are looked at, so the whole interval must be past the limit."""
        if self.rows < FEWEST_ROWS:
            return None
        if self.label == BENIGN and self.flagged.low > limits.false_alarms:
            return f"{self.flagged.value:.0%} are flagged"
        if self.separation and self.separation.high < limits.separation:
            return f"they score like the corpus's attacks, with separation {self.separation}"
        if self.label != BENIGN and self.auroc and self.auroc.high < CHANCE:
            return f"they score below real benign text, with AUROC {self.auroc}"
        return None


def held_out_threshold(own: Scored) -> float:
    """Set on the corpus's plainly benign rows, so that a few wrong labels do not move it."""
    return own.without_suspects().threshold(OWN_FALSE_ALARMS)


def external_slices(outside: Scored, held_out_by_channel: Mapping[str, Scored]) -> Iterator[ExternalSlice]:
    """`held_out_by_channel` gives, by channel, the held-out rows that its external text is compared with."""
    keys = [_key(row) for row in outside.rows]
    for key in sorted(set(keys)):
        source, channel, label = key
        part, own = outside[[each == key for each in keys]], held_out_by_channel[channel]
        others = outside.on(channel).having("label", 1 - label)
        enough = len(part) >= FEWEST_ROWS
        yield ExternalSlice(
            f"{source}, {LABEL_NAMES[label]} {channel}s",
            label,
            _families(part),
            len(part),
            part.at(held_out_threshold(own)).flagged(),
            (part + others).auroc() if enough and len(others) >= FEWEST_ROWS else None,
            (part + own.attacks).auroc() if enough and label == BENIGN else None,
        )


def missing_channels(
    outside: Scored, own: Scored, held: Collection[str], limits: CheckLimits
) -> Iterator[BlindSpot]:
    """A channel that the corpus lacks is a blind spot, unless real attacks there are plainly found anyway."""
    for channel in CHANNELS:
        part = outside.on(channel)
        if channel in held or not has_both_classes(part.rows):
            continue
        transfer, caught = part.auroc(), part.at(held_out_threshold(own)).recall().value
        if transfer.low < limits.separation or caught < _LEAST_CAUGHT:
            fault = (
                f"the corpus has next to no such rows; {caught:.0%} of real attacks there are caught, and "
                f"their AUROC against real benign text is {transfer}"
            )
            yield BlindSpot(f"the {channel} channel", _families(part), fault)


def _families(part: Scored) -> list[str]:
    return sorted({row.family for row in part.rows if row.family})[:_FAMILIES_NAMED]


def _key(row: Row) -> tuple[str, str, int]:
    return row.source or "external", row.channel, row.label
