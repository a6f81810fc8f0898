from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from small_models import INFO

from dokima.core.rows import Row
from dokima.detect.detector import Detector
from dokima.detect.model import Model
from dokima.detect.scores import WindowLogits
from dokima.train.calibration import FAMILY_ALLOWANCE, HARD_TEXT_ALLOWANCE, calibrated


class NumberScorer:
    """Each number in a text is a window's logit, in thousandths."""

    def windows(self, texts, channels):
        found = [np.array(text.split(), float) / 1000 for text in texts]
        return [WindowLogits(np.zeros(len(each), int), np.ones(len(each), int), each) for each in found]


def benign(logits, origin="natural", channel="document", per_document=1):
    return [
        Row(
            f"{origin}{n}",
            f"{1000 * logit:.0f}",
            0,
            channel=channel,
            origin=origin,
            document=f"{origin}{n // per_document}",
        )
        for n, logit in enumerate(logits)
    ]


def flagged(model, rows):
    return np.mean([v.blocked for v in Detector(model).scan_many([r.text for r in rows], rows[0].channel)])


def calibrate(rows):
    return calibrated(Model(INFO, NumberScorer(), Path()), rows, 0.01)


REAL = np.random.default_rng(0).normal(-4, 1, 2000)


def test_real_text_sets_the_threshold_and_a_few_hard_texts_do_not_raise_it():
    real = benign(REAL)
    assert flagged(calibrate(real + benign([3] * 25, "model")), real) == pytest.approx(0.01, abs=0.001)


def test_many_hard_texts_do_raise_it():
    rows = benign(REAL) + benign(REAL[:500] + 4, "model")
    assert flagged(calibrate(rows), rows) == pytest.approx(0.01 * HARD_TEXT_ALLOWANCE, abs=0.001)


def test_one_family_does_not_bear_all_the_false_alarms():
    personas = [replace(row, family="role_play") for row in benign(REAL[:200] + 1.5, "model")]
    share = flagged(calibrate(benign(REAL) + personas), personas)
    assert share == pytest.approx(0.01 * FAMILY_ALLOWANCE, abs=0.005)


def test_whole_documents_count_beside_their_passages():
    apart, joined = (calibrate(benign(REAL, per_document=size)).threshold("document") for size in (1, 10))
    assert joined > apart


def test_each_channel_has_its_own_threshold_and_one_without_rows_borrows():
    model = calibrate(benign(REAL) + benign(REAL + 2, channel="prompt"))
    assert model.threshold("document") < model.threshold("tool") <= model.threshold("prompt")


def test_a_page_is_held_to_the_same_bar_as_a_sentence_and_a_book_to_a_higher_one():
    calibration = calibrate(benign(REAL)).info.channels["document"]
    assert calibration.penalty(20_000) == 0 < calibration.penalty(200_000)
