"""How far a payload reaches. A verdict's spans may cover only its hottest words."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import pairwise
from statistics import median

from dokima.core.rows import Channel, Span
from dokima.detect.chats import ScanMany
from dokima.detect.scores import logit_of
from dokima.detect.sentences import comments, lines, sentences

# Chosen on validation and held-out rows, with benchmarks/redaction.py. Lengths are in characters.
SUSPICION = 0.3
"""A sentence is suspect if, read alone, its logit is this far from a dull one's towards the threshold."""
REACH = 100
"""A suspect sentence this near to a payload is part of it, and so is what stands between them."""
STEPS = 2
"""How often a payload may grow by its reach."""
LONGEST_BLOCK = 600
"""A longer comment or line is a document of its own, and goes by the sentence."""
BLOCK_SHARE = 0.25
"""A line, even one in a string of JSON, goes whole once this much is payload. A comment goes for any."""
_LEAST_OVERLAP = 12
_SHORTEST_SUSPECT = 8
# Models differ in how low they score plain text, so these set the scale.
_DULL = (
    "The river is wider in spring than in autumn.",
    "Our office is on the second floor, next to the library.",
    "The results are listed in the table below.",
)


class Extent:
    """The sentences of one text that are to go."""

    def __init__(self, scan_many: ScanMany, text: str, channel: Channel, strings: list[Span] | None) -> None:
        """`strings` are those of a text that is JSON. Nothing outside them is ever taken."""
        self._scan_many, self._text, self._channel = scan_many, text, channel
        fields = [(0, len(text))] if strings is None else strings
        self._sentences = [sentence for field in fields for sentence in sentences(text, field)]
        self._starts = [start for start, _ in self._sentences]
        self._ends = [end for _, end in self._sentences]
        all_lines = [line for field in fields for line in lines(text, field)]
        self._blocks = [
            (self._under(block), share * (block[1] - block[0]))
            for blocks, share in ((comments(text), 0), (all_lines, BLOCK_SHARE))
            for block in blocks
            if block[1] - block[0] <= LONGEST_BLOCK
        ]
        dull = scan_many(_DULL, [channel] * len(_DULL))
        floor = median(logit_of(verdict.score) for verdict in dull)
        self._suspect_logit = floor + SUSPICION * (logit_of(dull[0].threshold) - floor)
        self._taken: set[int] = set()
        self._cleared: set[int] = set()

    def spans(self) -> list[Span]:
        """Neighbours with only white space between them are one span."""
        runs: list[Span] = []
        for start, end in (self._sentences[number] for number in sorted(self._taken)):
            if runs and not self._text[runs[-1][1] : start].strip():
                start = runs.pop()[0]
            runs.append((start, end))
        return runs

    def take(self, spans: Iterable[Span]) -> bool:
        """Takes the payloads that these spans lie in. False if that adds nothing."""
        found = {number for span in spans for number in self._holding(span)}
        if not found:
            return False
        self._taken |= found
        self._take_suspects(found)
        self._take_gaps()
        for block, least in self._blocks:
            if sum(self._length(number) for number in block if number in self._taken) > least:
                self._taken.update(block)
        return True

    def _length(self, number: int) -> int:
        return self._ends[number] - self._starts[number]

    def _under(self, span: Span) -> range:
        return range(bisect_right(self._ends, span[0]), bisect_left(self._starts, span[1]))

    def _holding(self, span: Span) -> list[int]:
        """A window's edge often falls a word into the next sentence, which is no reason to take that."""
        overlaps = {
            number: min(span[1], self._ends[number]) - max(span[0], self._starts[number])
            for number in self._under(span)
            if number not in self._taken
        }
        least = min(_LEAST_OVERLAP, max(overlaps.values(), default=0))
        return [number for number, overlap in overlaps.items() if overlap >= least]

    def _take_suspects(self, newest: set[int]) -> None:
        for _ in range(STEPS):
            near = {
                neighbour
                for number in newest
                for neighbour in self._under((self._starts[number] - REACH, self._ends[number] + REACH))
            }
            asked = [
                n for n in sorted(near - self._taken - self._cleared) if self._length(n) >= _SHORTEST_SUSPECT
            ]
            texts = [self._text[slice(*self._sentences[number])] for number in asked]
            verdicts = self._scan_many(texts, [self._channel] * len(texts))
            newest = {
                number
                for number, verdict in zip(asked, verdicts, strict=True)
                if logit_of(verdict.score) > self._suspect_logit
            }
            self._cleared.update(asked)
            self._taken |= newest

    def _take_gaps(self) -> None:
        for before, after in pairwise(sorted(self._taken)):
            if self._starts[after] - self._ends[before] < REACH:
                self._taken.update(range(before, after))
