import gzip
import json
import os
import tracemalloc

import pytest
from small_models import ATTACK, write_noise_model

from dokima import DokimaError, scan_files, scan_jsonl, scan_table
from dokima.tables.read import read_table
from dokima.tables.write import write_table


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_noise_model(tmp_path_factory.mktemp("model"))


def lines(*texts):
    return "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)


def outcomes(results):
    return [result.error or result.verdict.verdict for result in results]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"{not json", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b'"bare"', "must be an object"),
        (b'{"said": "hi"}', "keys are: said"),
        (b'{"prompt": "hi", "content": "ho"}', "could be the text"),
        (b'{"text": 3}', "must be a string"),
        (b'{"text": "hi", "channel": "fax"}', '"fax" is not prompt, document or tool'),
        (b'{"text": "caf\xe9"}', "not UTF-8"),
        (b'{"text": "%s"}' % (b"a" * 1_000_001), "1,000,000"),
        (b"a" * 17_000_000, "1,000,000"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_an_unreadable_line_gets_an_error_in_its_place(tmp_path, model, line, message):
    path = tmp_path / "log.jsonl"
    path.write_bytes(lines("hello").encode() + line + b"\n" + lines(ATTACK).encode())
    first, fault, last = scan_jsonl(path, model=model)
    assert outcomes([first, last]) == ["allow", "block"]
    assert message in fault.error
    assert fault.to_json() == {"line": 2, "error": fault.error}


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_lines_read_alike_however_they_were_saved(tmp_path, model, encoding, newline):
    texts = ["café\u2028crème", ATTACK]
    path = tmp_path / "log.jsonl"
    path.write_text(lines(*texts) + "\n", encoding, newline=newline)
    assert [result.text for result in scan_jsonl(path, model=model)] == texts


def test_a_line_keeps_its_id_and_channel(tmp_path, model):
    path = tmp_path / "log.jsonl"
    path.write_text('{"text": "a", "id": 7}\n\n{"text": "\\ud800", "id": "x", "channel": "Document "}')
    found = [(result.place, result.verdict.threshold) for result in scan_jsonl(path, model=model)]
    assert found == [({"line": 1, "id": 7}, 0.6), ({"line": 3, "id": "x"}, 0.7)]


def test_keys_are_read_as_columns_are(tmp_path, model):
    path = tmp_path / "log.jsonl.gz"
    path.write_bytes(gzip.compress(b'{"Prompt": "a", "ID": 7, "Channel": "tool output"}'))
    [result] = scan_jsonl(path, model=model)
    assert (result.text, result.place, result.verdict.threshold) == ("a", {"line": 1, "id": 7}, 0.7)


def test_no_input_is_no_pass(tmp_path, model):
    with pytest.raises(DokimaError, match="no file to scan"):
        list(scan_files(tmp_path, model=model))
    (tmp_path / "log.jsonl").write_text("\n \n")
    with pytest.raises(DokimaError, match="is empty"):
        list(scan_jsonl(tmp_path / "log.jsonl", model=model))


def test_a_folder_accounts_for_every_file(tmp_path, model):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git" / "index").write_bytes(b"\xff")
    (tmp_path / ".rules").write_text(ATTACK, "utf-16")
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "nul.txt").write_text("x\0 " + ATTACK + " ")
    (tmp_path / "b.png").write_bytes(b"\x89PNG")
    (tmp_path / "c.txt").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    expected = ["block", "block", "not UTF-8", "allow", "not a plain file", "not a plain file"]
    for outcome, words in zip(outcomes(scan_files(tmp_path, model=model)), expected, strict=True):
        assert words in outcome


def test_a_missing_file_stops_the_scan_before_it_starts(tmp_path, model):
    with pytest.raises(DokimaError, match="no such file"):
        scan_files([tmp_path, tmp_path / "gone"], model=model)


def test_memory_does_not_grow_with_the_stream(tmp_path, model):
    def peak(count):
        path = tmp_path / "log.jsonl"
        path.write_text((json.dumps({"text": "Hello.", "other": "x" * 20_000}) + "\n") * count)
        results = scan_jsonl(path, model=model)
        tracemalloc.start()
        assert sum(1 for _ in results) == count
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(600) < 1.5 * peak(60)


def test_a_cluster_gives_the_same_results_in_the_same_order(tmp_path, model):
    distributed = pytest.importorskip("distributed")
    path = tmp_path / "log.jsonl"
    path.write_text((lines(ATTACK, "Some words. " * 500) + "oops\n") * 250)
    options = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with distributed.LocalCluster(**options) as cluster:
        shared = list(scan_jsonl(path, model=model, scheduler=cluster.scheduler_address))
        with pytest.raises(DokimaError, match="is not a model"):
            list(scan_jsonl(path, model=tmp_path, scheduler=cluster.scheduler_address))
    assert shared == list(scan_jsonl(path, model=model))


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_a_table_answers_for_all_of_a_request_as_lines_do(tmp_path, model, suffix):
    def chat(text):
        return [{"role": "user", "content": text}]

    records = [
        {"messages": chat("Hello"), "system": ATTACK},
        {"messages": chat(ATTACK), "text": "Hello"},
        {"messages": chat("Hello"), "text": ATTACK},
        {"messages": chat(ATTACK)[0], "text": "Hello"},
        {"messages": [["user", ATTACK]], "text": "Hello"},
        {"text": "Hello"},
    ]
    (lines := tmp_path / "lines.jsonl").write_text("\n".join(map(json.dumps, records)))
    write_table(read_table(lines), table := tmp_path / f"table{suffix}")
    found = [each.verdict for each in scan_table(table, model=model)]
    assert found == [each.verdict for each in scan_jsonl(lines, model=model)]
    assert [verdict.blocked for verdict in found[:-1]] == [True] * 5
    assert [*scan_table(table, model=model, text_column="text")][1].verdict == found[-1]
