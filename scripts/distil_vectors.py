"""Remake the word vectors that check translations: what an encoder says of each word alone, in 40 bytes.

    python scripts/distil_vectors.py RELEASE

The words are those of the release's training rows and of the encoder's own vocabulary. No label is used.
"""

import json
import math
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import track
from safetensors.numpy import save
from transformers import AutoModel

from dokima.core.sweep import PINNED_REVISIONS, SENTENCE_BASE, EncoderTrial
from dokima.corpus.translation.meaning import WORD_VECTORS
from dokima.detect.assembly import TOKENIZER, base_file
from dokima.detect.tokens import load_tokenizer
from dokima.release.folder import read_data
from dokima.release.manifest import read_manifest
from dokima.text.layout import lay_out
from dokima.text.vectors import LEVELS, SHIFTS
from dokima.train.examples import divide

TEACHER = EncoderTrial(base=SENTENCE_BASE, revision=PINNED_REVISIONS[SENTENCE_BASE])
WORDS, SIZE = 150_000, 160
# Latin, Cyrillic, Arabic, Devanagari and Hangul words, and single ideographs and kana.
WORD = re.compile(
    r"[a-z0\u00c0-\u024f\u1e00-\u1eff\u0400-\u045f\u0620-\u064a\u0900-\u097f\uac00-\ud7ff]+|[\u3040-\u9fff]"
)


def counted_words(release: Path) -> Counter[str]:
    rows = divide(read_data(release), read_manifest(release).sweep.hold_out).train
    texts = (row.text for row in rows if row.seed is None or row.provenance.get("transform") == "translate")
    counts = Counter(word for text in texts for word in set(WORD.findall(re.sub(r"\d", "0", text.lower()))))
    vocabulary = json.loads(base_file(TEACHER.base, TEACHER.revision, TOKENIZER).read_bytes())
    for piece, log_probability in vocabulary["model"]["vocab"]:
        word = piece.lower().removeprefix("▁")
        if WORD.fullmatch(word) and (piece[0] == "▁" or "\u3040" <= word <= "\u9fff"):
            counts[word] += math.exp(log_probability) * 2e6  # as if seen in two million words
    return Counter({word: count for word, count in sorted(counts.items()) if len(word) < 20})


@torch.inference_mode()
def meanings(words: list[str]) -> NDArray[np.float32]:
    tokenizer = load_tokenizer(base_file(TEACHER.base, TEACHER.revision, TOKENIZER))
    encoder = AutoModel.from_pretrained(TEACHER.base, revision=TEACHER.revision, attn_implementation="eager")
    ids = [encoding.ids for encoding in tokenizer.encode_batch(words)]
    lengths, found = np.array(list(map(len, ids))), np.zeros((len(ids), encoder.config.hidden_size), "f")
    alike = [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
    for batch in track([same[at : at + 256] for same in alike for at in range(0, len(same), 256)], "Words"):
        found[batch] = encoder(torch.tensor([ids[at] for at in batch])).last_hidden_state.mean(1).numpy()
    return found / np.linalg.norm(found, axis=1, keepdims=True)


def packed(vectors: NDArray[np.float32], counts: NDArray[np.float64]) -> NDArray[np.uint8]:
    """Principal components, half whitened, and turned at random so that each number gets an equal share."""
    shares = np.sqrt(counts) / np.sqrt(counts).sum()
    centred = vectors - shares @ vectors
    variances, axes = np.linalg.eigh((centred * shares[:, None]).T @ centred)
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(SIZE, SIZE)))[0]
    short = centred @ (axes[:, -SIZE:] / variances[-SIZE:] ** 0.25 @ turn)
    short *= SIZE**0.5 / np.linalg.norm(short, axis=1, keepdims=True)
    levels = np.digitize(short, (LEVELS[1:] + LEVELS[:-1]) / 2).reshape(len(short), -1, len(SHIFTS))
    return (levels << SHIFTS).sum(2).astype(np.uint8)


def main(release: Path) -> None:
    words, counts = zip(*counted_words(release).most_common(), strict=True)
    layout = lay_out(words)
    keys = layout.keys[layout.word_owners.searchsorted(np.arange(len(words)) + 1)]
    commonest = np.sort(np.unique(keys, return_index=True)[1])[:WORDS]  # one word speaks for each key
    chosen = commonest[keys[commonest].argsort()]
    vectors = packed(meanings([words[at] for at in chosen]), np.array(counts)[chosen])
    WORD_VECTORS.write_bytes(save({"keys": keys[chosen], "packed": vectors}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
