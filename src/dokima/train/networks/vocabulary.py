"""The small network's tokenizer, and what pretrained encoders make of each of its pieces."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from dokima.core.files import cache_folder, replacing
from dokima.core.hashing import digest
from dokima.core.progress import track
from dokima.detect.assembly import TOKENIZER, base_file
from dokima.detect.tokens import load_tokenizer, lowered
from dokima.train.networks.judge import load_base, pinned
from dokima.train.networks.trainer import DEVICE, has_bfloat16

_UNKNOWN = "[unknown]"
_WORDS = "|".join(
    (
        r"\n",
        r"\p{Han}{1,6}",
        r"[\p{L}&&[^\p{Han}]][\p{L}\p{M}&&[^\p{Han}]]{0,19}",  # a word, or 20 letters of a longer one
        r"[!-/:-@\[-`{-~]{1,4}",  # ASCII punctuation
        r"\S",
    )
)
_CORPUS_SHARE = 0.2  # of the vocabulary is for whole words of the corpus that the base would cut up
_FEWEST_TEXTS = 4
_BATCH_PIECES = 256


def _tokenizer(pieces: Iterable[str]) -> Tokenizer:
    vocabulary = {piece: number for number, piece in enumerate((_UNKNOWN, *pieces))}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token=_UNKNOWN, continuing_subword_prefix=""))
    squeezed = normalizers.Replace(Regex(r"\d+"), "0"), normalizers.Replace(Regex(r"\n\s+"), "\n")
    tokenizer.normalizer = normalizers.Sequence(list(squeezed))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(_WORDS), "removed", invert=True)
    return tokenizer


def _words(splitter: Tokenizer, text: str) -> list[str]:
    return [word for word, _ in splitter.pre_tokenizer.pre_tokenize_str(lowered(text))]


def build_tokenizer(texts: Sequence[str], base: str, size: int) -> Tokenizer:
    """Longest match over the base's pieces in small letters, commonest first, and the corpus's own words."""
    splitter, source = _tokenizer(()), load_tokenizer(base_file(base, pinned(base), TOKENIZER))
    decoded = (lowered(source.decode([number]).strip()) for number in range(source.get_vocab_size()))
    whole = (p for p in decoded if "\ufffd" not in p and (_words(splitter, p) == [p] or _is_tail(p)))
    inherited = list(dict.fromkeys(("\n", "0", *whole)))
    words = Counter(word for text in track(texts, "Vocabulary") for word in set(_words(splitter, text)))
    common = [word for word in sorted(words, key=lambda w: (-words[w], w)) if words[word] >= _FEWEST_TEXTS]
    # One character that is missing would make its whole word unknown.
    characters = sorted({character for word in (*inherited, *common) for character in word})
    kept = dict.fromkeys((*characters, *inherited[: int(size * (1 - _CORPUS_SHARE)) - len(characters)]))
    return _tokenizer(islice(kept | dict.fromkeys((*common, *inherited)), max(size, len(characters))))


def _is_tail(piece: str) -> bool:
    """In Indic scripts and Thai, a piece from within a word may start with a vowel sign."""
    return bool(piece) and all(unicodedata.category(character)[0] in "LM" for character in piece)


@torch.inference_mode()
def _encoded(pieces: Sequence[str], base: str) -> NDArray[np.float16]:
    revision = pinned(base)
    body, tokenizer = (
        load_base(base, revision).to(DEVICE),
        load_tokenizer(base_file(base, revision, TOKENIZER)),
    )
    ids = [tokenizer.encode(f" {piece}").ids for piece in pieces]
    order = sorted(range(len(ids)), key=lambda number: len(ids[number]))
    alike = [list(numbers) for _, numbers in groupby(order, lambda number: len(ids[number]))]
    batches = [each[at : at + _BATCH_PIECES] for each in alike for at in range(0, len(each), _BATCH_PIECES)]
    vectors = torch.zeros(len(ids), body.config.hidden_size)
    for batch in track(batches, f"Batches of pieces through {base}"):
        with torch.autocast(DEVICE, torch.bfloat16, enabled=has_bfloat16()):
            states = body(input_ids=torch.tensor([ids[n] for n in batch], device=DEVICE)).last_hidden_state
        vectors[batch] = states.float().mean(1).cpu()
    return np.asarray(vectors.half().numpy())


def _standardised(vectors: NDArray[np.float16]) -> NDArray[np.float32]:
    """Half whitened, so that neither a few loud directions nor the noise in faint ones prevails."""
    centred = vectors.astype(np.float32) - vectors.mean(0, dtype=np.float32)
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    turned = centred @ (directions * np.maximum(variances, 1e-4 * variances.max()) ** -0.25 @ directions.T)
    return np.asarray(turned / np.sqrt((turned**2).mean(1, keepdims=True) + 1e-9), np.float32)


def _remembered(pieces: Sequence[str], base: str) -> NDArray[np.float16]:
    """Encoding takes minutes, and the vocabularies of two corpora are mostly the same."""
    path = cache_folder() / "pieces" / digest(base, pinned(base))[:20]
    keys = np.array([int(digest(piece)[:15], 16) for piece in pieces])
    stored = load_file(path) if path.exists() else {}
    if len(new := np.flatnonzero(~np.isin(keys, stored.get("keys", [])))):
        made = {"keys": keys[new], "vectors": _encoded([pieces[number] for number in new.tolist()], base)}
        stored = {name: np.concatenate([stored[name], made[name]]) for name in made} if stored else made
        if not Path(base).is_dir():  # a folder's weights may change under the same name
            with replacing(path) as scratch:
                save_file(stored, scratch)
    order = stored["keys"].argsort()
    return np.asarray(stored["vectors"][order[stored["keys"][order].searchsorted(keys)]])


def piece_vectors(tokenizer: Tokenizer, bases: Sequence[str]) -> NDArray[np.float32]:
    """An encoder's output for a piece alone lies near that for its translations, as its inputs do not."""
    pieces = [str(tokenizer.id_to_token(number)) for number in range(tokenizer.get_vocab_size())]
    return np.hstack([_standardised(_remembered(pieces, base)) for base in bases])
