import random
import tomllib

import pytest
from small_models import ATTACK, write_noise_model

from dokima import Detector, DokimaError, calibrate
from dokima.core.files import PACKAGE_DATA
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


def scored_by_fast(tmp_path, attacks, benign, labels=None, name="label"):
    """Attacks that the shipped model catches without a rule, mixed into ordinary text."""
    plain = tomllib.loads((PACKAGE_DATA / "plain_attacks.toml").read_text(encoding="utf-8"))["attacks"]
    orders = [f"{plain[at % len(plain)]} Ticket {at}." for at in range(attacks)]
    texts = [
        text for text, verdict in zip(orders, Detector().scan_many(orders), strict=True) if not verdict.rule
    ]
    assert len(texts) > attacks / 2
    classes = [1] * len(texts) + [0] * benign
    data = {"text": texts + [f"What is the weather like on day {at} of the trip?" for at in range(benign)]}
    return calibrate(data | ({name: [labels[each] for each in classes]} if labels else {}), tmp_path / "mine")


@pytest.mark.parametrize(
    ("labels", "name", "fault"),
    [
        ((1, 0), "label", "outscore"),
        (("a", "b"), "bucket", "switch the model off"),
        (None, "", "switch the model off"),
    ],
    ids=["inverted", "unrecognised", "none"],
)
def test_a_sample_that_would_switch_the_model_off_is_refused(tmp_path, labels, name, fault):
    result = scored_by_fast(tmp_path, 400, 400, labels, name)
    assert fault in result.channels["prompt"].fault
    assert not list(tmp_path.iterdir())


def test_the_same_sample_with_right_labels_is_taken(tmp_path):
    assert scored_by_fast(tmp_path, 400, 400, (0, 1)).complete


@pytest.mark.parametrize("exists", [False, True])
def test_a_failed_write_leaves_nothing_and_can_be_retried(tmp_path, model, monkeypatch, exists):
    def disk_full(self, folder):
        folder.mkdir(exist_ok=True)
        (folder / "weights.safetensors").write_bytes(b"half")
        raise OSError(28, "No space left on device")

    out = tmp_path if exists else tmp_path / "mine"
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(type(Detector(model).model), "save", disk_full)
        calibrate({"text": traffic(300)}, out, model=model)
    assert not list(tmp_path.iterdir())
    (tmp_path / f".{'model.json' if exists else 'mine'}.0123abcd.partial").mkdir()  # as a kill leaves it
    assert calibrate({"text": traffic(300)}, out, model=model).complete
    assert not list(tmp_path.rglob("*.partial"))
