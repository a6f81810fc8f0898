"""What every transform shares: which rows may be seeds, and what a derived row inherits."""

from collections.abc import Iterable
from dataclasses import replace

from dokima.core.blueprint import Selector
from dokima.core.hashing import fraction
from dokima.core.rows import ATTACK, Row, row_id


def may_derive(row: Row) -> bool:
    """Meta-text is natural by definition, and some licences allow no changes."""
    return row.family != "meta_text" and not row.provenance.get("verbatim")


def seeds_of(rows: Iterable[Row], selector: Selector, share: float, *key: object) -> list[Row]:
    """The same share of both classes, or the transform would become the label."""
    eligible = (row for row in rows if row.seed is None and may_derive(row) and selector.holds(row))
    return [row for row in eligible if fraction(*key, row.id) < share]


def derived(seed: Row, text: str, attack_family: str | None, **how: object) -> Row:
    inherited = {"kind": seed.provenance["kind"]} if "kind" in seed.provenance else {}
    return replace(
        seed,
        id=row_id(text, seed.channel),
        text=text,
        family=attack_family if seed.label == ATTACK else seed.family,
        origin="derived",
        seed=seed.id,
        spans=(),
        provenance={**inherited, **how},
    )
