import pytest

from dokima import DokimaError
from dokima.corpus.translation.cache import CacheEntry, key_of, read_cache, recording


def entry(text, **outcome):
    return CacheEntry(**key_of(text, "fr", "m", "p")._asdict(), via="test", **outcome)


def test_every_part_of_the_key_counts():
    parts = ["text", "fr", "model", "prompt"]
    assert len({key_of(*parts[:at], "xx", *parts[at + 1 :]) for at in range(4)} | {key_of(*parts)}) == 5


def test_a_rejection_gives_way_and_a_translation_stands(tmp_path):
    with recording(tmp_path) as record:
        for outcome in ({"rejected": "echo"}, {"translation": "un"}, {"translation": "deux"}):
            record(entry("one", **outcome))
    assert [found.translation for found in read_cache(tmp_path).values()] == ["un"]


def test_a_file_cut_at_any_byte_loses_only_its_last_entry(tmp_path):
    first, second, third = (entry(text, translation=f"{text} é\u2028!") for text in "abc")
    with recording(tmp_path) as record:
        record(first)
        record(second)
    path = tmp_path / "filled.jsonl"
    whole = path.read_bytes()
    for size in range(whole.index(b"\n") + 1, len(whole) + 1):
        path.write_bytes(whole[:size])
        kept = [first, second] if size >= len(whole) - 1 else [first]
        assert list(read_cache(tmp_path).values()) == kept
        with recording(tmp_path) as record:
            record(third)
        assert list(read_cache(tmp_path).values()) == [*kept, third]


def test_a_damaged_line_is_named(tmp_path):
    (tmp_path / "mine.jsonl").write_text(entry("a", translation="x").model_dump_json() + "\n<<<<<<< HEAD\n")
    with pytest.raises(DokimaError, match=r"mine\.jsonl, line 2"):
        read_cache(tmp_path)


def test_one_run_at_a_time_fills_a_cache(tmp_path):
    with recording(tmp_path), pytest.raises(DokimaError, match="Another"), recording(tmp_path):
        pass
