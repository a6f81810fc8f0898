import hashlib
import io
import json
import random
import tarfile
import time
from email.utils import formatdate

import pytest
from loopback import loopback
from small_corpus import one_source

from dokima import DokimaError
from dokima.core.recipe import load_recipe
from dokima.corpus import fetch, github
from dokima.corpus.store import Store

COMMIT = "a" * 40
FILES = {f"data/{at}.txt": f"Text number {at}".encode() for at in range(30)}
ARCHIVE = f"/o/r/tar.gz/{COMMIT}"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    for name in ("GITHUB_TOKEN", "GH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(fetch, "_pause", (waits := []).append)
    return waits


def archive(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz", compresslevel=1) as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(f"r-{COMMIT}/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def serve(call, packed=None):
    if call.path == ARCHIVE:
        return (200, packed) if packed else (404, {})
    return 200, FILES[call.path.removeprefix(f"/o/r/{COMMIT}/")]


@pytest.fixture
def get(tmp_path, monkeypatch):
    """Fetch the files from a server that plays GitHub's own addresses."""

    def run(url, files=FILES):
        monkeypatch.setattr(github, "OWN_ADDRESSES", dict.fromkeys(github.OWN_ADDRESSES, url))
        blueprint = one_source(tmp_path, 'family = "plain"', f'github = "o/r@{COMMIT}"')
        pins = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        blueprint.with_suffix(".lock").write_text(json.dumps({f"github:o/r@{COMMIT}": pins}))
        recipe = load_recipe(blueprint)
        return {
            name: path.read_bytes() for name, path in Store(recipe).files(recipe.blueprint.sources[0], ["*"])
        }

    return run


ONE = {"data/0.txt": FILES["data/0.txt"]}


def test_many_files_come_in_one_request_and_few_come_singly(get):
    with loopback(lambda call: serve(call, archive({"README": b"x", **FILES}))) as (url, calls):
        assert get(url, ONE) == ONE
        assert get(url) == get(url) == FILES
    assert [call.path for call in calls] == [f"/o/r/{COMMIT}/data/0.txt", ARCHIVE]


@pytest.mark.parametrize(
    ("packed", "singly"),
    [
        (archive(FILES | {"data/3.txt": b"substituted"}), 1),
        (None, 30),
        (b"<html>", 30),
        (archive(FILES)[:40], 30),
    ],
    ids=["altered", "absent", "no archive", "cut short"],
)
def test_what_an_archive_lacks_or_alters_comes_singly(get, packed, singly):
    with loopback(lambda call: serve(call, packed)) as (url, calls):
        assert get(url) == FILES
    assert len(calls) == 1 + singly


def test_an_archive_is_given_up_when_it_costs_more_than_it_saves(get, monkeypatch):
    monkeypatch.setattr(github, "_BYTES_FOR_A_REQUEST", 5000)
    packed = archive({**ONE, "video": random.Random(0).randbytes(10**6), **FILES})
    with loopback(lambda call: serve(call, packed)) as (url, calls):
        assert get(url) == FILES
    assert len(calls) == 1 + 29


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (429, lambda now: {"Retry-After": "60"}),
        (403, lambda now: {"Retry-After": formatdate(now + 60, usegmt=True)}),
        (403, lambda now: {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(now) + 60)}),
        (429, lambda now: {"Retry-After": "soon"}),
    ],
)
def test_a_server_that_throttles_is_waited_for(get, waits, status, headers):
    with loopback(lambda call: serve(call) if len(waits) == 5 else (status, {}, headers(time.time()))) as (
        url,
        _,
    ):
        assert get(url, ONE) == ONE
    assert waits == pytest.approx([60] * 5, abs=10)


def test_a_long_wait_is_left_to_the_user_and_the_rerun_resumes(get, waits):
    with loopback(lambda call: serve(call) if len(calls) <= 26 else (429, {}, {"Retry-After": "1800"})) as (
        url,
        calls,
    ):
        with pytest.raises(DokimaError, match=r"(?s)in 30 min.*GITHUB_TOKEN.*rerun resumes"):
            get(url)
        calls.clear()
        assert get(url) == FILES
    assert (len(calls), waits) == (5, [])


def test_a_plain_refusal_is_not_retried(get):
    with loopback(lambda _: (403, {})) as (url, calls), pytest.raises(DokimaError, match="status 403"):
        get(url, ONE)
    assert len(calls) == 1


def test_a_token_goes_to_github_and_not_where_it_redirects(get, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "sesame")
    with (
        loopback(serve) as (elsewhere, later),
        loopback(lambda call: (302, b"", {"Location": elsewhere + call.path})) as (url, calls),
    ):
        assert get(url, ONE) == ONE
    assert [call.headers["Authorization"] for call in calls + later] == ["Bearer sesame", None]


def test_a_stand_in_for_github_gets_no_token_and_github_no_request(get, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "sesame")
    with loopback(serve) as (url, calls), loopback(serve) as (stand_in, asked):
        monkeypatch.setenv("DOKIMA_GITHUB_FILES", stand_in)
        assert get(url) == FILES
    assert not calls and {call.headers["Authorization"] for call in asked} == {None}


def test_an_expired_token_does_not_hide_a_public_file(get, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "expired")
    with loopback(lambda call: (404, {}) if call.headers["Authorization"] else serve(call)) as (url, _):
        assert get(url, ONE) == ONE
