"""The fused gate: undo disguises, then block what either a rule or the model finds."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from dokima.core.batches import batches_of
from dokima.core.errors import DokimaError, did_you_mean
from dokima.core.limits import MAX_TEXT_CHARS
from dokima.core.rows import CHANNELS, Channel, Span
from dokima.core.spans import merged
from dokima.detect.chats import ChatVerdict, scan_pieces
from dokima.detect.model import Model, load_model
from dokima.detect.redaction import redact_value
from dokima.detect.reveal import Revealed
from dokima.detect.scores import TextScore
from dokima.detect.verdict import Verdict
from dokima.messages.chats import chat_pieces
from dokima.messages.tools import tool_pieces

_BATCH_TEXTS = 256


class Detector:
    """Judges texts. It changes nothing after it is made, so threads may share one."""

    def __init__(self, model: str | Path | Model = "fast", *, rules: bool = True) -> None:
        """`model` is "fast", "encoder" or a model's folder. Without `rules`, the model judges alone."""
        self.model = load_model(model) if isinstance(model, str | Path) else model
        self.rules = rules

    def scan(self, text: str, channel: Channel = "prompt") -> Verdict:
        """`channel` is "prompt" for what a user typed, "document" for pages, mail and tool output, and
        "tool" for a tool's or a skill's description of itself."""
        return self.scan_many([text], channel)[0]

    def scan_messages(self, messages: object) -> ChatVerdict:
        """A chat in any vendor's form, as dictionaries or its SDK's objects. Each text gets its channel."""
        return scan_pieces(self.scan_many, chat_pieces(messages))

    def scan_tools(self, tools: object) -> ChatVerdict:
        """Definitions of tools in any vendor's form. `results` has one verdict for each, in order."""
        return scan_pieces(self.scan_many, tool_pieces(tools))

    def redact(self, text: Any, channel: Channel = "document") -> Any:
        """The text, or value of JSON, with a marker for each payload. If that fails, all is withheld."""
        return redact_value(self.scan_many, text, channel)

    def scan_many(
        self, texts: Iterable[str], channel: Channel | Sequence[Channel] = "prompt"
    ) -> list[Verdict]:
        """One verdict for each text, in order. Give one channel for all, or one for each."""
        if isinstance(texts, str):
            raise DokimaError("scan_many takes a list of texts. For one text, call scan.")
        texts = list(map(check_text, texts))
        for_each = isinstance(channel, Iterable) and not isinstance(channel, str)
        channels = list(map(check_channel, channel)) if for_each else [check_channel(channel)] * len(texts)
        if len(channels) != len(texts):
            raise DokimaError(
                f"{len(texts):,} texts came with {len(channels):,} channels. Give one for each."
            )
        return list(self._scan_checked(zip(texts, channels, strict=True)))

    def scan_each(self, pairs: Iterable[tuple[str, Channel]]) -> Iterator[Verdict]:
        """A verdict for each text and its channel, as they are reached, so that progress can be shown."""
        return self._scan_checked((check_text(text), check_channel(channel)) for text, channel in pairs)

    def _scan_checked(self, pairs: Iterable[tuple[str, Channel]]) -> Iterator[Verdict]:
        # Cut so that the working memory is that of one long text, however many are given.
        for batch in batches_of(pairs, lambda pair: len(pair[0]), MAX_TEXT_CHARS, _BATCH_TEXTS):
            texts, channels = zip(*batch, strict=True)
            revealed = [self.model.reveal(text) for text in texts]
            scores = self.model.read([each.text for each in revealed], channels)
            yield from map(self._verdict, texts, channels, revealed, scores)

    def _verdict(self, text: str, channel: Channel, revealed: Revealed, scored: TextScore) -> Verdict:
        hits = self.model.rule_hits(text, channel, revealed) if self.rules else []
        threshold = self.model.threshold(channel)
        model_score = float(scored.score) if revealed.text.strip() else 0.0
        score = 1.0 if hits else model_score
        spans: tuple[Span, ...] = ()
        if score >= threshold:
            found = merged([*scored.spans, *(hit.span for hit in hits)])
            spans = merged(map(revealed.original, found))
        return Verdict(score, threshold, hits[0].rule if hits else None, spans, len(text))


def check_text(text: object) -> str:
    if not isinstance(text, str):
        raise DokimaError(f"The text must be a string, not {type(text).__name__}.")
    if len(text) > MAX_TEXT_CHARS:
        raise DokimaError(f"The text is over the limit of {MAX_TEXT_CHARS:,} characters. Scan it in parts.")
    return text


def check_channel(channel: object) -> Channel:
    for known in CHANNELS:
        if channel == known:
            return known
    name = str(channel)[:40]
    raise DokimaError(f"There is no channel {name!r}.{did_you_mean(name, CHANNELS)}")
