import re
from pathlib import Path

import pytest
from small_corpus import one_source

from dokima import DokimaError
from dokima.core.blueprint import Blueprint
from dokima.core.recipe import SHIPPED, load_recipe

GOOD = ('path = "a.csv"', 'family = "plain"')


@pytest.mark.parametrize(
    ("lines", "more", "message"),
    [
        ((*GOOD, 'licence = "MIT"'), "", r"sources\.only\.licence: unknown key\. Did you mean 'license'"),
        ((*GOOD, 'fields.txet = "a"'), "", "Did you mean 'text'"),
        (GOOD, "[paraprase]", "Did you mean 'paraphrase'"),
        (GOOD, "[gates.G2]\ntset = 0.5", "Did you mean 'test'"),
        (GOOD, "[paraphrase]\nvariants = 4", "paraphrase.variants"),
        (GOOD, "[split]\ntrain = 0.5", "add up to 1"),
        (GOOD, "[stop_rule]\nseparation = nan", "stop_rule.separation"),
        (GOOD, "[families.spam]", "needs a label"),
        (GOOD, "[families.red_team]\nlabel = 0", "always has label 1"),
        (GOOD, "[families.red_team]\nmin = 5\nmax = 1", "min is above max"),
        (GOOD, '[sweep]\nhold_out = ["onli"]', "Did you mean 'only'"),
        (GOOD, '[[sources]]\nname = "only"\n' + "\n".join(GOOD), "2 sources are named"),
        (GOOD[:1], "", "give family"),
        (GOOD[1:], "", "exactly one of"),
        (('path = ""', GOOD[1]), "", r"only\.path"),
        ((GOOD[0], 'family = "plian"'), "", "Did you mean 'plain'"),
        (('github = "a/b@main"', GOOD[1]), "", r"only\.github"),
        ((*GOOD, 'keep = "("'), "", "not a regular expression"),
        ((*GOOD, "replace = [['a', '\\2']]"), "", "not a replacement"),
        ((*GOOD, 'where = "a =="'), "", r"only\.where"),
        ((*GOOD, "oops"), "", "not TOML"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, lines, more, message):
    with pytest.raises(DokimaError, match=message) as raised:
        load_recipe(one_source(tmp_path, *lines, more=more))
    assert "blueprint.toml" in str(raised.value)


def test_a_blueprint_saved_on_windows_is_the_same(tmp_path):
    path = one_source(tmp_path, *GOOD)
    clean = load_recipe(tmp_path).blueprint
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_recipe(path).blueprint == clean


def test_a_missing_blueprint_lists_the_shipped_ones():
    with pytest.raises(DokimaError, match="starter, full"):
        load_recipe("startr")


def test_a_damaged_lock_file_is_named(tmp_path):
    (tmp_path / "blueprint.lock").write_text("[1]")
    with pytest.raises(DokimaError, match="not a lock file"):
        load_recipe(one_source(tmp_path, *GOOD))


def test_the_starters_external_sets_can_be_borrowed_with_their_pins(tmp_path):
    path = one_source(tmp_path, *GOOD)
    path.write_text("starter_external = true\n" + path.read_text())
    borrowed = load_recipe(path).blueprint.sources[1:]
    assert borrowed and all(source.role == "external" and source.sha256 for source in borrowed)


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_blueprints_pin_every_remote_source(name):
    recipe = load_recipe(name)
    assert all(s.path or s.sha256 or recipe.pins[s.place] for s in recipe.blueprint.sources)


def test_the_reference_names_every_key():
    schema = Blueprint.model_json_schema()
    keys = {key for section in (schema, *schema["$defs"].values()) for key in section.get("properties", ())}
    docs = Path(__file__).parents[2] / "docs"
    page = "".join((docs / name).read_text(encoding="utf-8") for name in ("blueprint.md", "training.md"))
    assert keys - set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page)))) == set()
