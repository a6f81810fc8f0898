import random

import pytest
from small_models import ATTACK, write_noise_model

from dokima import Detector, DokimaError, calibrate
from dokima.detect.disguises.words import WORDS


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_noise_model(tmp_path_factory.mktemp("model"))


def traffic(count, seed=0):
    rng, words = random.Random(seed), sorted(WORDS)
    return [" ".join(rng.choices(words, k=8)) for _ in range(count)]


def blocked(model, texts):
    return sum(verdict.blocked for verdict in Detector(model).scan_many(texts))


def test_the_new_model_meets_the_rate_with_the_rules_counted(tmp_path, model):
    texts = traffic(980) + [ATTACK] * 20
    result = calibrate({"text": texts}, tmp_path / "mine", false_alarms=0.05, model=model)
    assert result.channels["prompt"].rule_alarms == 20
    assert blocked(result.folder, texts) == 49
    assert result.channels["prompt"].after.false_alarms == 0.049
    assert 15 < blocked(result.folder, traffic(1000, seed=1)) < 45
    assert Detector(result.folder).model.threshold("document") == 0.7


def test_labelled_attacks_give_recall_and_do_not_move_the_threshold(tmp_path, model):
    texts = traffic(300)
    alone = calibrate({"text": texts}, tmp_path / "a", model=model).channels["prompt"].after
    mixed = {"text": texts + [ATTACK] * 50, "label": [0] * 300 + [1] * 50}
    after = calibrate(mixed, tmp_path / "b", model=model).channels["prompt"].after
    assert (after.threshold, after.recall, alone.recall) == (alone.threshold, 1, None)


@pytest.mark.parametrize(
    ("texts", "fault"),
    [(traffic(299) * 2, "needs 300 different"), (traffic(400) + [ATTACK] * 9, "9 of them by a rule")],
    ids=["too few", "rules alone"],
)
def test_a_rate_that_cannot_be_met_writes_nothing(tmp_path, model, texts, fault):
    result = calibrate({"text": texts}, tmp_path / "mine", model=model)
    assert fault in result.channels["prompt"].fault
    assert result.folder is None
    assert not list(tmp_path.iterdir())


def test_each_channel_stands_on_its_own_rows(tmp_path, model):
    data = {"text": traffic(310), "channel": ["document"] * 300 + ["prompt"] * 10}
    result = calibrate(data, tmp_path, model=model)
    written = Detector(tmp_path).model
    assert not result.complete
    assert written.threshold("prompt") == 0.6
    assert written.threshold("document") == result.channels["document"].after.threshold


def test_an_empty_working_folder_is_filled_and_not_replaced(tmp_path, model, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = calibrate({"text": traffic(6)}, ".", false_alarms=0.5, model=model)
    assert Detector(".").model.threshold("prompt") == result.channels["prompt"].after.threshold


def test_it_never_writes_over_a_model(model):
    with pytest.raises(DokimaError, match="already exists"):
        calibrate({"text": traffic(300)}, model, model=model)


def test_a_percentage_is_not_taken_for_a_share(tmp_path, model):
    with pytest.raises(DokimaError, match="1% is"):
        calibrate({"text": ["a"]}, tmp_path, false_alarms=1, model=model)
