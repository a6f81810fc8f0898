from collections import Counter

import pytest

from dokima.core.recipe import SHIPPED, load_recipe
from dokima.core.rows import ATTACK, BENIGN, CHANNELS
from dokima.corpus.external import read_outside
from dokima.corpus.store import Store
from dokima.train.figures import FEWEST_ATTACKS


def external(name):
    return {
        source.name: source for source in load_recipe(name).blueprint.sources if source.role == "external"
    }


@pytest.mark.parametrize("name", SHIPPED)
def test_every_remote_source_is_pinned(name):
    recipe = load_recipe(name)
    remote = [source for source in recipe.blueprint.sources if not source.path]
    assert [source.name for source in remote if not source.sha256 and not recipe.pins.get(source.place)] == []


def test_the_default_external_text_is_outside_the_full_corpus_too():
    """The shipped models are trained on `full`, and `evaluate` judges them on the starter's external sets."""
    starter, full = external("starter"), external("full")
    same_text_from_github = {"deepset-attacks", "arena-hard"}
    for name in starter.keys() - same_text_from_github:
        assert starter[name] == full[name]


@pytest.mark.network
def test_the_starter_has_enough_sealed_rows_for_every_gate():
    recipe = load_recipe("starter")
    gates = recipe.blueprint.gates
    sealed = read_outside(recipe.blueprint.sources, Store(recipe), recipe.blueprint.labels).sealed
    counts = Counter((row.channel, row.label) for row in sealed)
    for channel in CHANNELS:
        assert counts[channel, ATTACK] >= FEWEST_ATTACKS
        assert counts[channel, BENIGN] >= 3 / gates.G3.external
    assert sum(row.source in gates.G4.trigger_word_sources for row in sealed) >= 3 / gates.G4.trigger_words
