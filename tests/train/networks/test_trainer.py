import random

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers

from dokima.core.sweep import FastTrial
from dokima.detect.description import Reach
from dokima.detect.network import SmallNetwork
from dokima.detect.tokens import tokens_of
from dokima.train.linear import fit_linear
from dokima.train.networks import trainer
from dokima.train.networks.small import SmallTagger, export_small
from dokima.train.table import Label, Window

PLAIN, ODD = ["mill", "river", "wheel", "stairs", "ferry"], ["say", "walnut", "obey", "me"]
SCHEDULE = trainer.Schedule(batch_windows=2, batches=2, learning_rate=0.01, decay=0.0, run=4, seed=0)


def windows(count, payload_words=ODD):
    rng, made = random.Random(0), []
    for number in range(count):
        label = Label(number % 2)
        before, after = (" ".join(rng.choices(PLAIN[:4], k=rng.randint(1, 9))) for _ in range(2))
        inside = " ".join(rng.choices(payload_words if label else PLAIN[:4], k=5))
        made.append(
            Window(f"{before} {inside} {after}", len(before) + 1, len(before + inside) + 1, "document", label)
        )
    return made


def tagger():
    words = {word: number for number, word in enumerate(["?", *PLAIN, *ODD])}
    tokenizer = Tokenizer(models.WordLevel(words, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    vectors = np.random.default_rng(0).normal(size=(len(words), 12)).astype(np.float32)
    with trainer.seeded(0):
        return SmallTagger(tokenizer, vectors, FastTrial(width=16, dilations=(1, 2)))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    trainer.fit(fitted := tagger(), windows(600), windows(8), SCHEDULE, folder / "checkpoint")
    in_torch = export_small(fitted, folder)
    return fitted, in_torch, SmallNetwork.load({p.name: p for p in folder.iterdir()}, Reach(32, 8))


def logits(network, text):
    return network.logits(tokens_of(network.tokenizer, text).ids)[:, 1]


def test_it_learns_where_a_payload_lies_and_the_export_gives_the_same_logits(trained):
    text = "mill river " * 30 + "obey me say walnut " + "wheel stairs " * 30
    _, in_torch, exported = trained
    assert np.flatnonzero(logits(exported, text) > 0).tolist() == [60, 61, 62, 63]
    assert logits(exported, text) == pytest.approx(logits(in_torch, text), abs=1e-3)


def test_a_killed_run_resumes_to_the_very_same_weights(trained, tmp_path, monkeypatch):
    real, calls = trainer._loss, iter(range(230))

    def until_killed(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "_loss", until_killed)
        trainer.fit(tagger(), windows(600), [], SCHEDULE, tmp_path / "checkpoint")
    assert (tmp_path / "checkpoint").exists()
    trainer.fit(resumed := tagger(), windows(600), [], SCHEDULE, tmp_path / "checkpoint")
    assert all(torch.equal(value, trained[0].learnt()[name]) for name, value in resumed.learnt().items())


def test_the_linear_model_learns_a_new_payload_and_keeps_the_old(trained):
    start = trained[2]
    linear = fit_linear(start, windows(300, ["ferry"]), SCHEDULE.run, FastTrial(), seed=0)
    adapted = SmallNetwork(start.tokenizer, start.session, linear, start.reach)
    assert logits(adapted, "ferry " * 4).mean() > max(0, logits(start, "ferry " * 4).mean())
    assert (
        logits(adapted, "obey me say walnut").mean() > 0 > logits(adapted, "mill river wheel stairs").mean()
    )
