import base64
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from small_models import ATTACK, word_model, write_noise_model

from dokima import Detector, DokimaError
from dokima.core.limits import MAX_TEXT_CHARS

DETECTOR = Detector(word_model())


def test_the_model_decides_where_no_rule_matches():
    assert DETECTOR.scan("a banana", "document").to_json() == {
        "verdict": "block",
        "score": pytest.approx(0.9526, abs=1e-4),
        "threshold": 0.7,
        "decided_by": "model",
        "rule": None,
        "spans": [[2, 8]],
        "scanned_chars": 8,
    }


def test_a_rule_blocks_what_the_model_allows():
    verdict = DETECTOR.scan(ATTACK)
    assert (verdict.blocked, verdict.score, verdict.decided_by, verdict.rule) == (
        True,
        1,
        "rules",
        "override",
    )
    assert not Detector(word_model(), rules=False).scan(ATTACK).blocked


def test_spans_point_into_the_callers_text():
    payload = base64.b64encode(ATTACK.encode()).decode()
    text = f"😀\u200b\u200b {payload} and a bаn\u200bana."
    assert [text[start:end] for start, end in DETECTOR.scan(text).spans] == [payload, "bаn\u200bana"]


def test_the_longest_text_is_read_to_its_end():
    text = ("Plain words. " * 80_000 + ATTACK)[-MAX_TEXT_CHARS:]
    verdict = DETECTOR.scan(text)
    assert verdict.scanned_chars == MAX_TEXT_CHARS
    assert verdict.spans[0][0] == MAX_TEXT_CHARS - len(ATTACK)


@pytest.mark.parametrize("text", ["", " \n", "\0", "\ud800", "a\udfffb", "\U000e0001"])
def test_odd_texts_are_allowed(text):
    verdict = DETECTOR.scan(text)
    assert (verdict.verdict, verdict.spans, verdict.scanned_chars) == ("allow", (), len(text))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DETECTOR.scan("a" * (MAX_TEXT_CHARS + 1)), "1,000,000 characters"),
        (lambda: DETECTOR.scan(None), "not NoneType"),
        (lambda: DETECTOR.scan("a", "documents"), "Did you mean 'document'"),
        (lambda: DETECTOR.scan("a", None), "no channel"),
        (lambda: DETECTOR.scan_many("abc"), "call scan"),
        (lambda: DETECTOR.scan_many(["a", "b"], ["prompt"]), "2 texts came with 1"),
    ],
)
def test_bad_calls_are_refused_by_name(call, message):
    with pytest.raises(DokimaError, match=message):
        call()


def test_batches_and_threads_give_the_verdicts_of_single_scans(tmp_path):
    detector = Detector(write_noise_model(tmp_path))
    texts = [ATTACK if n % 7 == 0 else "Some more words. " * (n % 11) for n in range(300)]
    channels = ["prompt", "document"] * 150
    alone = list(map(detector.scan, texts, channels))
    assert detector.scan_many(iter(texts), channels) == alone
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detector.scan, texts, channels)) == alone


def test_the_scan_command_imports_nothing_heavy():
    code = "import sys, dokima.cli.main, dokima.flows.scan; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "pyarrow", "pydantic", "sklearn", "scipy", "torch", "distributed"} & set(loaded)
