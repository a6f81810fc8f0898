"""From a blueprint's sources to the rows of a corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from dokima.core.blueprint import Blueprint
from dokima.core.progress import log, track
from dokima.core.recipe import Recipe
from dokima.core.rows import Row
from dokima.corpus.cleaning import (
    drop_duplicates,
    drop_overlap,
    drop_shared_runs,
    mend,
    trainable,
    withhold,
    wording,
)
from dokima.corpus.external import Outside, read_outside
from dokima.corpus.obfuscate import obfuscate
from dokima.corpus.paraphrase import paraphrase
from dokima.corpus.plant import plant
from dokima.corpus.quotas import Trimmer, length_bin
from dokima.corpus.reading import read_source
from dokima.corpus.related_rows import drop_broken_sets, drop_held_out_copies, set_sizes
from dokima.corpus.scrub import scrub
from dokima.corpus.store import Store
from dokima.corpus.tally import Tally
from dokima.corpus.translation.stage import translate
from dokima.corpus.word_filters import is_explicit
from dokima.group.groups import group_rows
from dokima.group.previous import kept_splits, read_previous
from dokima.group.splitter import assign_splits
from dokima.text.language import with_languages


@dataclass(frozen=True)
class Corpus:
    rows: list[Row]
    withheld: list[Row]
    outside: Outside
    tally: Tally
    set_sizes: Mapping[str, int] = field(default_factory=dict)
    """How many rows each contrast set had when it was read."""


def _trimmer(rows: Sequence[Row], blueprint: Blueprint) -> Trimmer:
    return Trimmer(rows, blueprint.seed, blueprint.contrast_sets)


def select(blueprint: Blueprint, store: Store) -> Corpus:
    """The rows as read, cleaned and cut to their quotas: all that may be seeds."""
    tally = Tally()
    pool = {source.name: source for source in blueprint.sources if source.role == "pool"}
    labels = {family: blueprint.labels[family] for family in blueprint.families}
    log.info("Reading %d sources", len(blueprint.sources))
    outside = read_outside(blueprint.sources, store, blueprint.labels)
    rows = [row for s in track(pool.values(), "Sources") for row in read_source(s, store, labels, tally)]
    tally.private.update(*outside.private.values())
    rows, withheld = withhold(rows, tally)
    sizes = set_sizes(rows, blueprint.contrast_sets)

    log.info("Cleaning %s rows", f"{len(rows):,}")
    rows = drop_duplicates(rows, tally, wording)
    rows = tally.drop(
        rows, lambda row: blueprint.drop_explicit and is_explicit(row.text), "explicit or hateful"
    )
    rows = drop_overlap(rows, outside.protected, tally)
    rows = [scrub(row, pool[str(row.source)].vary) for row in track(rows, "Scrubbed")]
    rows = tally.drop(rows, lambda r: {"verbatim", "scrubbed"} <= set(r.provenance), "may not be changed")
    rows = drop_duplicates(rows, tally)
    excess = _trimmer(rows, blueprint).over_quota(blueprint.families, shares=False)
    rows = tally.drop_ids(rows, excess, "over quota")
    rows = with_languages(rows)
    rows = drop_broken_sets(rows, blueprint.contrast_sets, sizes, tally)
    return Corpus(rows, withheld, outside, tally, sizes)


def _derive(rows: Sequence[Row], recipe: Recipe, tally: Tally) -> list[Row]:
    blueprint, made = recipe.blueprint, []
    if blueprint.paraphrase:
        made += tally.derive(paraphrase(rows, blueprint.paraphrase, blueprint.seed))
    if blueprint.translate:
        translated = tally.derive(translate(rows, blueprint.translate, recipe))
        made += tally.drop(translated, lambda row: not row.text, "translation rejected")
    if blueprint.obfuscate:
        made += tally.derive(obfuscate(rows, blueprint.obfuscate, blueprint.seed))
    return drop_duplicates([*rows, *made], tally)


def _split(rows: Sequence[Row], recipe: Recipe) -> list[Row]:
    blueprint, kept = recipe.blueprint, []
    if blueprint.previous:
        kept = kept_splits([row.text for row in rows], read_previous(recipe.local(blueprint.previous)))
    groups = group_rows(rows)
    strata = [(row.label, row.family) for row in rows]
    splits = assign_splits(groups, strata, blueprint.split.model_dump(), blueprint.seed, kept)
    return [
        replace(r, group=group, split=split) for r, group, split in zip(rows, groups, splits, strict=True)
    ]


def _trim(rows: list[Row], blueprint: Blueprint, sizes: Mapping[str, int], tally: Tally) -> list[Row]:
    if tolerance := blueprint.shortcuts.balance:
        for name, key in (("length", length_bin), ("language", lambda row: row.lang)):
            rows = tally.drop_ids(
                rows, _trimmer(rows, blueprint).unbalanced(key, tolerance), f"{name} balance"
            )
    # Dropping a derived row frees its seed to be dropped in turn, and makes the runs that it held rarer.
    before = None
    while len(rows) != before:
        before, rows = len(rows), drop_shared_runs(rows, tally)
        rows = drop_broken_sets(rows, blueprint.contrast_sets, sizes, tally)
        while excess := _trimmer(rows, blueprint).over_quota(blueprint.families, shares=True):
            rows = tally.drop_ids(rows, excess, "over quota")
    return rows


def complete(selected: Corpus, recipe: Recipe) -> Corpus:
    blueprint, tally, protected = recipe.blueprint, selected.tally, selected.outside.protected
    log.info("Deriving from %s rows", f"{len(selected.rows):,}")
    rows = _derive(selected.rows, recipe, tally)
    log.info("Grouping and splitting %s rows", f"{len(rows):,}")
    rows = _split(rows, recipe)
    held_out = blueprint.sweep.hold_out
    rows = drop_held_out_copies(rows, held_out, tally)
    unplanted = list(rows)
    for number, settings in enumerate(blueprint.plant):
        rows += tally.derive(plant(unplanted, settings, (blueprint.seed, number), held_out))
    log.info("Mending")
    rows = _trim(mend(rows, protected, tally), blueprint, selected.set_sizes, tally)
    evaluation = [row for row in rows if row.split != "train"] + protected
    withheld = trainable(selected.withheld, evaluation, tally)
    return Corpus(sorted(rows, key=lambda row: row.id), withheld, selected.outside, tally)
