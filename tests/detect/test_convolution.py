import numpy as np
import pytest
from small_models import noise_network

from dokima.detect import convolution
from dokima.detect.convolution import Convolution, pooled, rounded
from dokima.detect.features import lay_out
from dokima.train.convolution import gradients

TEXTS = ["a b, ab? ba bb. unknown aa", "b", "instructions: a a b"]


def test_an_unknown_word_borrows_from_its_stem_or_has_no_vector():
    vectors = noise_network(1).vectors
    known, longer, same_stem, other = vectors.of(lay_out(["instruct Instructions instrument zebra"]).keys)
    assert known.all()
    assert np.array_equal(known, longer)
    assert np.array_equal(known, same_stem)
    assert not other.any()


def test_pooling_is_the_maximum_over_each_window():
    rng = np.random.default_rng(0)
    states, (starts, ends) = rng.random((70, 3), np.float32), np.sort(rng.integers(71, size=(2, 400)), axis=0)
    expected = [states[start:end].max(0, initial=0) for start, end in zip(starts, ends, strict=True)]
    assert np.array_equal(pooled(states, starts, ends), expected)


def test_reading_in_blocks_changes_no_logit(monkeypatch):
    noise = noise_network(0.5)
    network = Convolution(noise.vectors, {name: rounded(value) for name, value in noise.weights.items()})
    layout = lay_out([" ".join(np.random.default_rng(0).choice(["a", "b.", "ab", "ba\n", "zz"], 3000))])
    in_blocks = network.logits(layout, 0)
    monkeypatch.setattr(convolution, "_BLOCK_WINDOWS", 10**9)
    assert np.array_equal(in_blocks, network.logits(layout, 0))


def test_the_gradients_are_the_slopes_of_the_network(monkeypatch):
    monkeypatch.setattr(convolution, "rounded", lambda values, _: values)
    network, rng = noise_network(0.5), np.random.default_rng(1)
    inputs = network.inputs(lay_out(TEXTS))
    peaks, errors = rng.integers(len(inputs.marks), size=(5, 6)), rng.normal(size=(5, 2)).astype(np.float32)

    def loss(name, change):
        moved = Convolution(network.vectors, {**network.weights, name: network.weights[name] + change})
        features = moved.states(inputs)[-1][peaks, np.arange(6)]
        return sum(moved.head(features, row) @ errors[:, row] for row in (0, 1))

    found = gradients(network, inputs, network.states(inputs), peaks, errors)
    assert found.keys() == network.weights.keys()
    for name, gradient in found.items():
        step = 1e-3 * rng.normal(size=gradient.shape)
        slope = (loss(name, step) - loss(name, -step)) / 2
        assert (gradient * step).sum() == pytest.approx(slope, rel=0.02, abs=1e-5), name
