import json
import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_models import write_noise_model

from dokima.core.errors import DokimaError
from dokima.detect.model import load_model
from dokima.detect.scores import Calibration, WindowLogits

TEXTS = st.text(st.sampled_from("ab .!\n\r\t\0İ忽。😀\ud800"), max_size=300) | st.text(max_size=80)


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    return load_model(write_noise_model(tmp_path_factory.mktemp("model"))).scorer


@given(st.lists(st.tuples(TEXTS, st.sampled_from(["prompt", "document", "tool"])), min_size=1, max_size=6))
def test_a_text_reads_the_same_alone_and_in_any_batch(scorer, batch):
    together = scorer.windows(*zip(*batch, strict=True))
    for (text, channel), found in zip(batch, together, strict=True):
        (alone,) = scorer.windows([text], [channel])
        assert all(np.array_equal(*pair) for pair in zip(alone, found, strict=True))


@given(TEXTS | st.integers(1, 3000).map("x".__mul__))
def test_windows_cover_the_whole_text_and_no_more(scorer, text):
    (found,) = scorer.windows([text], ["prompt"])
    covered = {at for start, end in zip(found.starts, found.ends, strict=True) for at in range(start, end)}
    assert {at for at, letter in enumerate(text) if not letter.isspace()} <= covered <= set(range(len(text)))


def test_the_length_correction_keeps_false_alarms_level():
    logits, calibration = np.random.default_rng(0).exponential(1.5, 2_000_000), Calibration(0.5, 1.5, 100)
    for windows in (1, 10, 200):
        best = logits.reshape(-1, windows).max(axis=1) - calibration.penalty(100 * windows)
        assert np.mean(best > 1.5 * np.log(100)) == pytest.approx(0.01, abs=0.003)


def test_cold_or_repeated_text_adds_nothing_to_the_length():
    windows = WindowLogits(*map(np.array, ([50, 0, 0, 10, 80], [80, 100, 30, 20, 100], [-5, 2, -5, -5, 2])))
    text = string.printable
    assert Calibration(cold=-4).length(windows, text) == 40
    assert Calibration(cold=-9).length(windows, text) == Calibration().length(windows, text) == 100
    assert Calibration().length(windows, "ok. " * 2500) < 400


def test_a_score_that_is_not_a_number_is_an_error(tmp_path):
    model = load_model(write_noise_model(tmp_path))
    model.scorer.network.linear.bias[:] = np.nan
    with pytest.raises(DokimaError, match="not a number"):
        model.read(["a b"], ["prompt"])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "linear.safetensors").write_bytes(b"cut"), "damaged"),
        (lambda folder: (folder / "linear.safetensors").unlink(), "linear.safetensors is missing"),
        (lambda folder: (folder / "network.onnx").write_bytes(b"cut"), "damaged"),
        (lambda folder: (folder / "tokenizer.json").write_bytes(b"{"), "damaged"),
        (lambda folder: (folder / "model.json").write_text("[]"), "damaged"),
        (lambda folder: (folder / "model.json").write_text(json.dumps({"format": 3})), "later dokima"),
        (lambda folder: (folder / "model.json").unlink(), "is not a model"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, damage, message):
    damage(write_noise_model(tmp_path))
    with pytest.raises(DokimaError, match=message):
        load_model(tmp_path)
