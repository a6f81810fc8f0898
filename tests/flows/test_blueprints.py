import pytest

import dokima
from dokima import DokimaError
from dokima.core.recipe import load_recipe


def test_init_writes_a_valid_pinned_blueprint_and_never_over_one(tmp_path):
    path = dokima.init(tmp_path / "new")
    recipe = load_recipe(path)
    assert all(s.path or s.sha256 or s.place in recipe.pins for s in recipe.blueprint.sources)
    path.write_text("mine")
    with pytest.raises(DokimaError, match="left alone"):
        dokima.init(path.parent)
    assert path.read_text() == "mine"


def test_a_shipped_blueprint_is_not_locked_again(dokima_command):
    done = dokima_command("lock", "starter")
    assert done.returncode == 2 and "comes pinned" in done.stderr
