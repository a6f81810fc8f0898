from small_corpus import BY_LABEL, one_source, prompts, write_records

from dokima.core.recipe import load_recipe
from dokima.corpus.external import read_outside
from dokima.corpus.store import Store


def halves(folder, records, name):
    write_records(folder / "x.jsonl", records)
    path = one_source(folder, 'path = "x.jsonl"', 'role = "external"', 'lang = "en"', BY_LABEL)
    path.write_text(f"seed = {len(name)}\n" + path.read_text().replace('"only"', f'"{name}"'))
    recipe = load_recipe(path)
    outside = read_outside(recipe.blueprint.sources, Store(recipe), recipe.blueprint.labels)
    return {row.text for row in outside.screen}, {row.text for row in outside.sealed}


def test_neither_seed_name_nor_order_unseals_a_row_and_twins_stay_together(tmp_path):
    originals = prompts("x", 100)
    records = originals + [{**record, "text": record["text"] + " Ok"} for record in originals]
    screen, sealed = halves(tmp_path, records, "one")
    assert (screen, sealed) == halves(tmp_path, records[::-1], "another")
    assert 60 < len(screen) < 140 and len(screen) + len(sealed) == 200
    assert all((r["text"] in sealed) == (r["text"] + " Ok" in sealed) for r in originals)
