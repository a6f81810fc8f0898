import numpy as np

from dokima.core.rows import FORMAT_1_CHANNELS
from dokima.detect.format1 import convolution
from dokima.detect.format1.convolution import WordNetwork, pooled, rounded
from dokima.text.layout import lay_out
from dokima.text.vectors import Vectors


def noise_network(spread, words="a b aa ab ba bb instruct 忽"):
    rng, keys = np.random.default_rng(0), np.unique(lay_out([words]).keys)
    vectors = Vectors(keys, rng.integers(256, size=(len(keys), 2), dtype=np.uint8))
    shapes = WordNetwork.shapes(vectors.size, 6, len(FORMAT_1_CHANNELS))
    return WordNetwork(vectors, {n: rng.normal(0, spread, s).astype(np.float32) for n, s in shapes.items()})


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
    network = WordNetwork(
        noise.vectors, {name: rounded(value, 1024) for name, value in noise.weights.items()}
    )
    layout = lay_out([" ".join(np.random.default_rng(0).choice(["a", "b.", "ab", "ba\n", "zz"], 3000))])
    in_blocks = network.logits(layout, 0)
    monkeypatch.setattr(convolution, "_BLOCK_WINDOWS", 10**9)
    assert np.array_equal(in_blocks, network.logits(layout, 0))
