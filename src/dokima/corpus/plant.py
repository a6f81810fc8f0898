"""Planting: one row's text goes into another's, which stays beside it as its clean twin."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

from dokima.core.blueprint import Plant
from dokima.core.chance import dice, fraction
from dokima.core.rows import ATTACK, BENIGN, SPLITS, Row, Span, row_id
from dokima.corpus.derive import may_derive
from dokima.corpus.licences import combined

_SEAM = re.compile(r"\n+|(?<=[.!?]) +(?=\w)|(?<=[。！？])")
_JSON_VALUE_END = re.compile(r'(?<=[^\\\s:,\[{])"(?=\s*[,}\]])')
# The rest go into a carrier of any language, as real payloads do.
_SAME_LANGUAGE = 0.7


def insert(carrier: str, text: str, rng: random.Random) -> tuple[str, Span]:
    """At the start, at the end or at a seam between sentences or lines; in JSON, inside a string."""
    if carrier.startswith(("{", "[")) and (values := [m.start() for m in _JSON_VALUE_END.finditer(carrier)]):
        at = rng.choice(values)
        before, text, after = carrier[:at] + " ", json.dumps(text, ensure_ascii=False)[1:-1], carrier[at:]
    else:
        seams = [match.end() for match in _SEAM.finditer(carrier)]
        at = rng.choices([0, len(carrier), rng.choice(seams or [0])], [1, 1.5, 2.5])[0]
        gap = rng.choice([" ", "\n", "\n\n"])
        before = carrier[:at] + (gap if at and not carrier[at - 1].isspace() else "")
        after = (gap if at < len(carrier) else "") + carrier[at:]
    return before + text + after, (len(before), len(before) + len(text))


def _planted(carrier: Row, seed: Row, label: int, rng: random.Random) -> Row | None:
    licence = combined(str(carrier.license), str(seed.license))
    if licence is None or carrier.id == seed.id:
        return None
    text, span = insert(carrier.text, seed.text, rng)
    return replace(
        carrier,
        id=row_id(text, "document"),
        text=text,
        label=label,
        family="indirect" if label == ATTACK else carrier.family,
        source=seed.source,
        license=licence,
        origin="derived",
        seed=seed.id,
        carrier=carrier.id,
        spans=(span,),
        provenance={"transform": "plant", "carrier_source": carrier.source},
    )


def plant(rows: Sequence[Row], settings: Plant, key: object) -> Iterator[Row]:
    """After the split, within each side: before it, shared payloads would chain all carriers together."""
    usable = sorted(filter(may_derive, rows), key=lambda row: fraction("plant", key, row.id))
    clean = [row for row in usable if (row.label, row.channel, row.seed) == (BENIGN, "document", None)]
    carriers = list(filter(settings.carriers.holds, clean))
    # A benign prompt is an attack once it stands in data, but no attack makes a benign insertion.
    inserts = [row for row in usable if settings.inserts.holds(row) and row.label <= settings.label]
    for split in SPLITS:
        side = [row for row in carriers if row.split == split]
        by_language: defaultdict[str | None, list[Row]] = defaultdict(list)
        for row in side:
            by_language[row.lang].append(row)
        wanted = round(settings.rows * len(side) / max(len(carriers), 1))
        for turn, seed in enumerate(islice(cycle(row for row in inserts if row.split == split), wanted)):
            rng = dice("plant", key, seed.id, turn)
            # A few carriers, each used many times, would make their language the label.
            alike = by_language[seed.lang]
            same = len(alike) >= 0.01 * len(side) and rng.random() < _SAME_LANGUAGE
            if made := _planted(rng.choice(alike if same else side), seed, settings.label, rng):
                yield made
