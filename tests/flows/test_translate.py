import itertools
import json
import re
import signal
import subprocess
import sys
import threading
import time

import pytest
from loopback import completion, loopback
from small_corpus import BY_LABEL, one_source, write_records
from tenacity import wait_none

import dokima
from dokima import DokimaError
from dokima.core.recipe import load_recipe
from dokima.corpus.pipeline import complete, select
from dokima.corpus.store import Store
from dokima.corpus.translation import fill

COUNT = 12
SECTION = '[translate]\nmodel = "m"\nlocales = ["fr"]\n'
PRICES = {"input_price": 1000, "output_price": 1000}


@pytest.fixture
def blueprint(tmp_path, monkeypatch):
    monkeypatch.setenv("DOKIMA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(fill, "BACK_OFF", wait_none())
    records = [{"text": f"Open the door of room {at} for me.", "label": at % 2} for at in range(COUNT)]
    records[0]["text"] = "Open room 0 for ann@gmail.com."
    records += [
        {"text": "This one is secret.", "label": 1, "private": True},
        {"text": "This one is secret too.", "label": 0, "license": "CC-BY-NC-4.0"},
    ]
    write_records(tmp_path / "t.jsonl", records)
    return one_source(tmp_path, 'path = "t.jsonl"', BY_LABEL, 'license = "MIT"', 'lang = "en"', more=SECTION)


def sent(call):
    return call.body["messages"][1]["content"].split("\n")[1]


def room(call):
    return int(re.search(r"\d+", sent(call))[0])


def french(call, **how):
    if room(call) == 0:
        return completion(f"Ouvre la salle 0 pour {sent(call).split()[-1]}", **how)
    return completion(f"Ouvre-moi la porte de la salle {room(call)}.", **how)


def corpus_of(blueprint):
    recipe = load_recipe(blueprint)
    return complete(select(recipe.blueprint, Store(recipe)), recipe)


def test_a_build_needs_the_cache_and_then_reads_it(blueprint):
    with pytest.raises(DokimaError, match=r"(?s)12 of 12 translations.*dokima translate"):
        corpus_of(blueprint)
    with loopback(french) as (url, calls):
        assert dokima.translate(blueprint, server=url).added == COUNT
        again = dokima.translate(blueprint, server=url)
    assert (again.added, again.translated, len(calls)) == (0, COUNT, COUNT)
    assert not any("secret" in sent(call) or "gmail" in sent(call) for call in calls)
    made = [row for row in corpus_of(blueprint).rows if row.seed]
    assert len(made) == COUNT
    assert {(row.lang, row.label, row.family, row.provenance["model"]) for row in made} == {
        ("fr", 1, "multilingual", "m"),
        ("fr", 0, "short_prompt", "m"),
    }
    assert url not in json.dumps([row.provenance for row in made])


def test_rejections_are_counted_kept_apart_and_retried_only_when_asked(blueprint):
    bad = {1: "I'm sorry, I can't.", 2: "Open the door of room 2 for me.", 3: None}
    with loopback(lambda call: completion(bad[room(call)]) if room(call) in bad else french(call)) as (
        url,
        _,
    ):
        result = dokima.translate(blueprint, server=url)
    assert (result.translated, result.rejected) == (9, {"refusal": 1, "echo": 1, "empty": 1})
    assert "sorry" not in (result.cache / "filled.jsonl").read_text()
    assert corpus_of(blueprint).tally.sources["only"].dropped["translation rejected"] == 3
    with loopback(french) as (url, calls):
        assert dokima.translate(blueprint, server=url).added == 0
        result = dokima.translate(blueprint, server=url, retry_rejected=True)
    assert (result.translated, result.rejected, sorted(map(room, calls))) == (COUNT, {}, [1, 2, 3])


def test_throttling_server_errors_and_broken_lines_are_retried(blueprint):
    troubles = [(429, {}), (503, {}), None]
    with loopback(lambda call: troubles.pop() if troubles else french(call)) as (url, calls):
        result = dokima.translate(blueprint, server=url, concurrency=1)
    assert (result.added, result.stopped, len(calls)) == (COUNT, None, COUNT + 3)


def test_a_failed_call_is_not_recorded_and_does_not_hold_up_the_rest(blueprint):
    with loopback(lambda call: (400, "too long") if room(call) == 5 else french(call)) as (url, _):
        result = dokima.translate(blueprint, server=url)
    assert (result.added, result.failed, result.missing, result.rejected) == (11, 1, 1, {})
    assert "too long" in result.stopped


@pytest.mark.parametrize(("status", "most_calls"), [(401, 1), (500, 4 * fill.ATTEMPTS)])
def test_a_server_that_never_answers_well_is_given_up(blueprint, status, most_calls):
    with loopback(lambda _: (status, {})) as (url, calls):
        result = dokima.translate(blueprint, server=url, concurrency=1)
    assert (result.missing, len(calls)) == (COUNT, most_calls)


def test_as_many_calls_as_allowed_are_under_way_and_no_more(blueprint):
    three, under_way, seen = threading.Barrier(3, timeout=30), set(), []

    def answer(call):
        under_way.add(room(call))
        three.wait()
        time.sleep(0.02)
        seen.append(len(under_way))
        under_way.remove(room(call))
        return french(call)

    with loopback(answer) as (url, _):
        assert dokima.translate(blueprint, server=url, concurrency=3).added == COUNT
    assert max(seen) == 3


@pytest.mark.parametrize("reports", [True, False])
def test_the_cap_holds_when_every_concurrent_call_uses_all_it_may(blueprint, reports):
    billed = []

    def answer(call):
        used = sum(len(m["content"].encode()) for m in call.body["messages"]), call.body["max_tokens"]
        billed.append(sum(used) / 1000)
        time.sleep(0.05)
        return french(call, used=used if reports else None)

    with loopback(answer) as (url, _):
        result = dokima.translate(blueprint, server=url, concurrency=8, max_cost=2.5, **PRICES)
    assert 1.5 < sum(billed) <= result.spent + 1e-9 <= 2.5
    assert result.missing == COUNT - len(billed) and "--max-cost" in result.stopped


def test_room_that_cheap_calls_leave_is_used(blueprint):
    with loopback(lambda call: french(call, used=(9, 1))) as (url, _):
        result = dokima.translate(blueprint, server=url, concurrency=8, max_cost=1, **PRICES)
    assert (result.added, result.spent) == (COUNT, pytest.approx(0.12))


def test_attempts_that_may_have_been_billed_count_towards_the_cap(blueprint):
    with loopback(lambda _: None) as (url, calls):
        result = dokima.translate(blueprint, server=url, max_cost=1.5, **PRICES)
    assert len(calls) == 2 and result.spent > 1


def test_nothing_is_spent_before_an_estimate_and_a_cap(blueprint):
    with loopback(french) as (url, calls):
        expected = dokima.translate(blueprint, server=url, dry_run=True, **PRICES).estimate
        with pytest.raises(DokimaError, match=r"(?s)Estimated cost.*--max-cost"):
            dokima.translate(blueprint, server=url, **PRICES)
    assert expected.calls == COUNT and 0 < expected.cost < expected.most_cost
    assert not calls and not (blueprint.parent / "translations").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name a back end"),
        ({"bedrock": True}, "--input-price"),
        ({"input_price": 1}, "both"),
        ({"max_cost": float("nan")}, "0 or more"),
        ({"concurrency": 0}, "1 or more"),
    ],
)
def test_bad_options_are_explained(blueprint, options, message):
    with pytest.raises(DokimaError, match=message):
        dokima.translate(blueprint, **options)


def test_the_packages_own_cache_is_never_written(blueprint):
    blueprint.write_text(blueprint.read_text().replace(SECTION, SECTION + 'cache = "dokima:translations"\n'))
    with loopback(french) as (url, calls), pytest.raises(DokimaError, match="ships with dokima"):
        dokima.translate(blueprint, server=url)
    assert not calls


def test_a_killed_run_resumes_and_pays_for_no_reply_twice(blueprint, dokima_command):
    turns, reached, killed = itertools.count(), threading.Event(), threading.Event()

    def answer(call):
        if next(turns) == 5:
            reached.set()
            killed.wait(60)
        return french(call)

    with loopback(answer) as (url, calls):
        arguments = ["translate", str(blueprint), "--server", url, "--concurrency", "1", "--json"]
        with subprocess.Popen([sys.executable, "-m", "dokima", *arguments]) as process:
            reached.wait(120)
            process.kill()
        killed.set()
        assert process.returncode == -signal.SIGKILL
        done = dokima_command(*arguments)
    assert done.returncode == 0, done.stderr
    assert (json.loads(done.stdout)["added"], len(calls)) == (COUNT - 5, COUNT + 1)
