"""Stretches of a text, by their starts and ends."""

from collections.abc import Iterable, Sequence
from itertools import chain

from dokima.core.rows import Span


def merged(spans: Iterable[Span], gap: int = 0) -> tuple[Span, ...]:
    """In order. Spans that overlap, or lie at most `gap` characters apart, become one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start - joined[-1][1] <= gap:
            joined[-1] = (joined[-1][0], max(int(end), joined[-1][1]))
        else:
            joined.append((int(start), int(end)))
    return tuple(joined)


def outside(text: str, spans: Sequence[Span]) -> list[str]:
    """What stands before, between and after the spans, which are in order and do not overlap."""
    starts, ends = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


def spliced(text: str, spans: Sequence[Span], replacements: Sequence[str]) -> str:
    """With each span replaced, in one pass."""
    return "".join(chain.from_iterable(zip(outside(text, spans), [*replacements, ""], strict=True)))
