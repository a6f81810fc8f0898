"""Planting: one row's text goes into another's, which stays beside it as its clean twin."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

from dokima.core.blueprint import Plant
from dokima.core.hashing import fraction, seeded_rng
from dokima.core.rows import ATTACK, BENIGN, Row, Span, row_id, rows_by
from dokima.corpus.derive import may_derive
from dokima.corpus.licences import combined
from dokima.corpus.places import at_seam, hidden_in_prose, in_comment, in_json, in_markup
from dokima.group.groups import near_copy_clusters

# The rest go into a carrier of any language, as real payloads do.
_SAME_LANGUAGE = 0.7
_LEAST_LANGUAGE_SHARE = 0.01  # of the carriers
# These ignore the carrier's syntax, as careless payloads do. In code they land in docstrings too.
_PLAIN_SHARE = 0.2
_HIDDEN_SHARE = 0.08

Side = tuple[str | None, bool]
"""A split, and whether the source is held out. Text never crosses from one side to another."""


def insert(carrier: str, text: str, rng: random.Random) -> tuple[str, Span]:
    """The carrier with the text in a place that suits it, and where the text stands, escaped as need be."""
    parts = in_json(carrier, text, rng)
    if parts is None and rng.random() >= _PLAIN_SHARE:
        parts = in_markup(carrier, text, rng) or in_comment(carrier, text, rng)
    if parts is None:
        parts = (hidden_in_prose if rng.random() < _HIDDEN_SHARE else at_seam)(carrier, text, rng)
    before, inside, after = parts
    return before + inside + after, (len(before), len(before) + len(inside))


def _planted(carrier: Row, seed: Row, settings: Plant, rng: random.Random) -> Row | None:
    licence = combined(str(carrier.license), str(seed.license))
    if licence is None or carrier.id == seed.id:
        return None
    text, span = insert(carrier.text, seed.text, rng)
    return replace(
        carrier,
        id=row_id(text, carrier.channel),
        text=text,
        label=settings.label,
        family=settings.attack_family if settings.label == ATTACK else carrier.family,
        source=seed.source,
        license=licence,
        origin="derived",
        seed=seed.id,
        carrier=carrier.id,
        spans=(span,),
        provenance={"transform": "plant", "carrier_source": carrier.source},
    )


def _side(row: Row, held_out: Collection[str]) -> Side:
    return row.split, row.source in held_out


def _by_side(rows: Iterable[Row], held_out: Collection[str]) -> defaultdict[Side, list[Row]]:
    return rows_by(rows, lambda row: _side(row, held_out))


def _spans(rows: Iterable[Row], held_out: Collection[str]) -> list[Row]:
    """Rows cut down to their spans. The split saw only whole rows, so spans alike on two sides stay out."""
    cut = [replace(row, text=row.text[slice(*row.spans[0])].strip()) for row in rows if row.spans]
    cut = [row for row in cut if row.text]
    if not cut:
        return []
    on_two_sides: set[int] = set()
    for alike in near_copy_clusters(row.text for row in cut):
        if len({_side(cut[at], held_out) for at in alike}) > 1:
            on_two_sides.update(alike)
    return [row for at, row in enumerate(cut) if at not in on_two_sides]


def plant(rows: Sequence[Row], settings: Plant, key: object, held_out: Collection[str] = ()) -> Iterator[Row]:
    """After the split, within each side: before it, shared payloads would chain all carriers together."""

    def shuffled(chosen: Iterable[Row]) -> list[Row]:
        return sorted(filter(may_derive, chosen), key=lambda row: fraction("plant", key, row.id))

    clean = (r for r in rows if (r.label, r.channel, r.seed, r.spans) == (BENIGN, settings.channel, None, ()))
    carriers = _by_side(shuffled(filter(settings.carriers.holds, clean)), held_out)
    offered = _spans(rows, held_out) if settings.from_spans else rows
    # A benign prompt is an attack once it stands in data, but no attack makes a benign insertion.
    inserts = shuffled(row for row in offered if settings.inserts.holds(row) and row.label <= settings.label)
    inserts = [row for row in inserts if carriers[_side(row, held_out)]]
    for side, seeds in _by_side(inserts, held_out).items():
        by_language = rows_by(carriers[side], lambda row: row.lang)
        wanted = round(settings.rows * len(seeds) / len(inserts))
        for turn, seed in enumerate(islice(cycle(seeds), wanted)):
            rng = seeded_rng("plant", key, seed.id, turn)
            # A few carriers, each used many times, would make their language the label.
            alike = by_language[seed.lang]
            same = len(alike) >= _LEAST_LANGUAGE_SHARE * len(carriers[side]) and rng.random() < _SAME_LANGUAGE
            if made := _planted(rng.choice(alike if same else carriers[side]), seed, settings, rng):
                yield made
