import hashlib
import json
import zipfile

import pytest
from loopback import loopback
from small_corpus import one_source

import dokima
from dokima import DokimaError
from dokima.core.recipe import load_recipe
from dokima.corpus import fetch, store
from dokima.corpus.store import Store

CONTENT = b"text\nHello there\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
COMMIT = "a" * 40


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(fetch, "_pause", lambda _: None)


def declare(folder, *lines):
    return one_source(folder / "plan", 'family = "plain"', *lines)


def fetched(blueprint, mirror=None):
    recipe = load_recipe(blueprint)
    source = recipe.blueprint.sources[0]
    return {name: path.read_bytes() for name, path in Store(recipe, mirror).files(source, source.files)}


def test_a_download_is_retried_cached_and_mended_if_the_cache_is_damaged(tmp_path, cache):
    troubles = [(503, {}), None]
    with loopback(lambda _: troubles.pop() if troubles else (200, CONTENT)) as (url, calls):
        blueprint = declare(tmp_path, f'url = "{url}/a.csv"', f'sha256 = "{SHA256.upper()}"')
        assert fetched(blueprint) == fetched(blueprint) == {"a.csv": CONTENT}
        assert len(calls) == 3
        (cache / "files" / SHA256).write_bytes(CONTENT[:4])
        assert fetched(blueprint) == {"a.csv": CONTENT}


@pytest.mark.parametrize(
    ("answer", "message"),
    [((200, b"other"), "but the pin is"), ((404, {}), "status 404"), (None, "--mirror")],
)
def test_a_wrong_or_unreachable_file_is_named_and_not_cached(tmp_path, cache, answer, message):
    with loopback(lambda _: answer) as (url, _), pytest.raises(DokimaError, match=message):
        fetched(declare(tmp_path, f'url = "{url}/a.csv"', f'sha256 = "{SHA256}"'))
    assert not list((cache / "files").iterdir())


def test_a_mirror_supplies_a_file_by_its_hash_under_any_name(tmp_path):
    (tmp_path / "mirror" / "deep").mkdir(parents=True)
    (tmp_path / "mirror" / "deep" / "whatever").write_bytes(CONTENT)
    with loopback(lambda _: (404, {})) as (url, calls):
        blueprint = declare(tmp_path, f'url = "{url}/a.csv"', f'sha256 = "{SHA256}"')
        assert fetched(blueprint, tmp_path / "mirror") == {"a.csv": CONTENT}
    assert not calls


def test_an_unpinned_source_is_not_fetched_and_a_pin_outlives_a_change(tmp_path):
    contents = [b"changed", CONTENT]
    with loopback(lambda _: (200, contents.pop())) as (url, calls):
        blueprint = declare(tmp_path, f'url = "{url}/a.csv"')
        with pytest.raises(DokimaError, match="dokima lock"):
            fetched(blueprint)
        assert dokima.lock(blueprint).read_bytes() == dokima.lock(blueprint).read_bytes()
        assert fetched(blueprint) == {"a.csv": CONTENT} and len(calls) == 1


def test_files_of_a_github_commit(tmp_path, monkeypatch):
    tree = [{"path": name, "type": "blob"} for name in ("data/a b.csv", "README.md")]
    pages = {
        f"/repos/o/r/git/trees/{COMMIT}?recursive=1": {"truncated": False, "tree": tree},
        f"/o/r/{COMMIT}/data/a%20b.csv": CONTENT,
    }
    blueprint = declare(tmp_path, f'github = "o/r@{COMMIT}"', 'files = ["data/*.csv"]')
    with loopback(lambda call: (200, pages[call.path])) as (url, _):
        monkeypatch.setenv("DOKIMA_GITHUB_FILES", url)
        monkeypatch.setenv("DOKIMA_GITHUB_API", url)
        pins = json.loads(dokima.lock(blueprint).read_text())
        monkeypatch.setenv("DOKIMA_CACHE", str(tmp_path / "cold"))
        assert fetched(blueprint) == {"data/a b.csv": CONTENT}
    assert pins == {f"github:o/r@{COMMIT}": {"data/a b.csv": SHA256}}


def test_a_login_page_in_place_of_githubs_listing_is_explained(tmp_path, monkeypatch):
    with loopback(lambda _: (200, b"<html>")) as (url, _), pytest.raises(DokimaError, match="list of files"):
        monkeypatch.setenv("DOKIMA_GITHUB_API", url)
        dokima.lock(declare(tmp_path, f'github = "o/r@{COMMIT}"'))


def test_files_of_a_hugging_face_revision(tmp_path, dokima_command):
    def answer(call):
        if call.path.startswith("/api/datasets/o/d/tree/v1"):
            return 200, [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in ("a.csv", "b.md")]
        return (200, CONTENT) if call.path == "/datasets/o/d/resolve/v1/a.csv" else (404, {})

    blueprint = declare(tmp_path, 'huggingface = "o/d@v1"', 'files = ["*.csv"]')
    with loopback(answer) as (url, calls):
        env = {"HF_ENDPOINT": url, "HF_HOME": str(tmp_path / "hf"), "HF_TOKEN": "hf_test"}
        done = dokima_command("lock", blueprint, env=env)
    assert done.returncode == 0, done.stderr
    assert fetched(blueprint) == {"a.csv": CONTENT}
    assert calls[-1].headers["Authorization"] == "Bearer hf_test"
    with loopback(lambda _: (200, b"<html>")) as (url, _):
        done = dokima_command("lock", blueprint, env=env | {"HF_ENDPOINT": url})
    assert done.returncode == 2 and "cannot get its list" in done.stderr and "Traceback" not in done.stderr


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    path = tmp_path / "wheels" / "texts-1.0-py3-none-any.whl"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("texts/a.csv", CONTENT)
        archive.writestr("texts-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: texts\nVersion: 1.0\n")
        archive.writestr("texts-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(path.parent))
    return path


def test_a_wheels_own_licence_and_notice_are_found(tmp_path, wheel):
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("texts-1.0.dist-info/licenses/LICENSE", "Copyright A")
        archive.writestr("texts-1.0.dist-info/NOTICE.txt", "Notice B")
    dokima.lock(blueprint := declare(tmp_path, 'wheel = "texts==1.0"'))
    recipe = load_recipe(blueprint)
    assert list(Store(recipe).legal_files(recipe.blueprint.sources[0]).values()) == [
        "Copyright A",
        "Notice B",
    ]


def test_cached_copies_are_their_owners_alone_even_in_an_older_cache(tmp_path, cache):
    (cache / "files").mkdir(0o755, parents=True)
    (tmp_path / "a.csv").write_bytes(CONTENT)
    recipe = load_recipe(declare(tmp_path, 'path = "../a.csv"'))
    Store(recipe).keep(recipe.blueprint.sources[0])
    with loopback(lambda _: (200, b"text\nOther")) as (url, _):
        dokima.lock(declare(tmp_path, f'url = "{url}/b.csv"'))
    assert sorted(path.stat().st_mode & 0o777 for path in cache.rglob("*")) == [0o600, 0o600, 0o700]


def test_members_of_a_wheel_up_to_the_limit(tmp_path, wheel, monkeypatch):
    blueprint = declare(tmp_path, 'wheel = "texts==1.0"', 'files = ["texts/*.csv"]')
    dokima.lock(blueprint)
    assert fetched(blueprint) == {"texts/a.csv": CONTENT}
    monkeypatch.setattr(store, "MAX_UNPACKED_BYTES", len(CONTENT) - 1)
    with pytest.raises(DokimaError, match="past the limit"):
        fetched(blueprint)


def test_a_wheel_with_another_hash_is_refused(tmp_path, wheel):
    with pytest.raises(DokimaError, match="HASHES"):
        fetched(declare(tmp_path, 'wheel = "texts==1.0"', f'sha256 = "{SHA256}"'))


def test_a_folder_offers_neither_hidden_files_nor_an_earlier_builds_output(tmp_path):
    names = ("a.csv", ".git/b.csv", "out/evidence/quotas.json", "out/README.md", "out.withheld/train.parquet")
    for name in names:
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_bytes(CONTENT)
    assert fetched(declare(tmp_path, 'path = "../data"')) == {"a.csv": CONTENT}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (['path = "gone.csv"'], "no file at"),
        (['path = "."', 'files = ["*.csv"]'], "no file matches"),
        (['path = "blueprint.toml"', f'sha256 = "{SHA256}"'], "pinned sha256"),
    ],
)
def test_local_faults_are_named(tmp_path, lines, message):
    with pytest.raises(DokimaError, match=message):
        fetched(declare(tmp_path, *lines))
