import numpy as np
import torch

from dokima.core.rows import CHANNELS
from dokima.detect.tokens import Tokens
from dokima.train.networks.batches import collate
from dokima.train.networks.loss import window_losses
from dokima.train.table import Label, Window

RUN, SIZE = 4, 20


def tokens(count=SIZE):
    return Tokens(np.ones(count, np.int64), np.arange(count), np.arange(count) + 1)


def window(label, channel="document", span=(6, 14)):
    return Window("x" * SIZE, *span, channel, label)


def hot(start, end):
    logits = torch.full((1, SIZE, len(CHANNELS)), -9.0)
    logits[:, start:end] = 9
    return logits


def loss(own, logits):
    return window_losses(logits, collate([(own, tokens())]), RUN).item()


def pull(own):
    """The direction in which training moves each logit."""
    logits = torch.zeros(1, SIZE, len(CHANNELS), requires_grad=True)
    window_losses(logits, collate([(own, tokens())]), RUN).sum().backward()
    return -logits.grad[0]


def test_the_span_is_pulled_up_and_the_rest_down():
    signs = pull(window(Label.ATTACK))[:, CHANNELS.index("document")].sign().tolist()
    assert signs == [-1] * 6 + [1] * 8 + [-1] * 6
    assert loss(window(Label.ATTACK), hot(6, 14)) < 0.01 < 5 < loss(window(Label.ATTACK), hot(0, 6))


def test_a_benign_insertion_is_pulled_down_like_its_carrier():
    assert (pull(window(Label.BENIGN)) < 0).all()


def test_a_channel_of_which_a_window_says_nothing_is_left_alone():
    assert not pull(window(Label.BENIGN, "prompt"))[:, CHANNELS.index("document")].any()
    assert not pull(window(Label.ATTACK, "document"))[6:14, CHANNELS.index("prompt")].any()


def test_an_unlocated_payload_needs_one_hot_run_and_a_doubtful_one_none():
    exact, somewhere, perhaps = (window(label, span=(0, SIZE)) for label in list(Label)[1:])
    assert loss(somewhere, hot(3, 3 + RUN)) < loss(exact, hot(3, 3 + RUN)) / 5
    assert loss(perhaps, hot(0, 0)) < loss(somewhere, hot(0, 0)) / 2


def test_padding_changes_no_loss():
    own, logits = (
        window(Label.ATTACK),
        torch.randn(2, 2 * SIZE, 3, generator=torch.Generator().manual_seed(0)),
    )
    padded = window_losses(logits, collate([(own, tokens()), (own, tokens(2 * SIZE))]), RUN)[0]
    assert abs(padded.item() - loss(own, logits[:1, :SIZE])) < 1e-5


def test_a_teacher_pulls_where_the_label_says_nothing():
    taught = window(Label.BENIGN, "prompt").taught(np.full((2, len(CHANNELS)), 5.0), np.array([10, SIZE]))
    assert (pull(taught)[:, CHANNELS.index("document")] > 0).all()
