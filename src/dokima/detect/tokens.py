"""A text as tokens, and the overlapping windows in which a network reads them."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dokima.text.normalise import lower_keeping_offsets

Indices = NDArray[np.int64]
Logits = NDArray[np.float32]
_PIECE_CHARS = 8000  # the tokenizer's working memory stays within the processor's cache


class Tokens(NamedTuple):
    ids: Indices
    starts: Indices
    ends: Indices


def load_tokenizer(path: Path) -> Any:
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # it raises nothing narrower
        raise ValueError(f"{path.name} cannot be read: {error}") from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # "</s>" in a user's text is text
    return tokenizer


def lowered(text: str) -> str:
    """Capitals would shatter words into rare tokens."""
    return lower_keeping_offsets(text).encode("utf-8", "replace").decode()


def tokens_of(tokenizer: Any, text: str) -> Tokens:
    """Without the tokens that frame a window."""
    text, start = lowered(text), 0
    ids: list[int] = []
    offsets = [np.empty(0, np.int64)]
    while start < len(text):
        end = start + _PIECE_CHARS
        if end < len(text) and (space := text.rfind(" ", start + _PIECE_CHARS // 2, end)) > 0:
            end = space
        encoding = tokenizer.encode(text[start:end], add_special_tokens=False)
        ids += encoding.ids
        offsets.append(np.fromiter(chain.from_iterable(encoding.offsets), np.int64) + start)
        start = end
    edges = np.concatenate(offsets)
    return Tokens(np.array(ids, np.int64), edges[::2], edges[1::2])


def overlapping_windows(count: int, size: int, overlap: int) -> Iterator[tuple[slice, slice]]:
    """What each window reads, and the part of that for which it answers. The parts tile the tokens."""
    answered = 0
    while answered < count:
        start = max(min(answered - overlap // 2, count - size), 0)
        end = min(start + size, count)
        until = end if end == count else end - overlap // 2
        yield slice(start, end), slice(answered, until)
        answered = until


def within(part: slice, window: slice) -> slice:
    return slice(part.start - window.start, part.stop - window.start)


def run_means(values: NDArray[Any], run: int) -> NDArray[np.float64]:
    """The mean of each run of so many tokens. A shorter text is one run."""
    run = min(run, len(values))
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, dtype=float, out=sums[1:])
    return (sums[run:] - sums[:-run]) / run


def aligned(logits: Logits, ends: Indices, onto: Tokens) -> Logits:
    """One tokenizer's logits for another's tokens: each takes those of the token that holds its middle."""
    holders = ends.searchsorted((onto.starts + onto.ends) // 2, "right")
    return logits[np.minimum(holders, len(logits) - 1)]
