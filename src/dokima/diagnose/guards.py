"""Any detector, ours or another's, as a guard: something that judges rows."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dokima.core.errors import DokimaError
from dokima.core.progress import track
from dokima.core.rows import Row
from dokima.detect.description import INFO, TIERS
from dokima.detect.detector import Detector
from dokima.detect.hub import holds_dokima_model, is_hub_name
from dokima.diagnose.answers import Answer, read_answer, settle_confidences
from dokima.diagnose.classifier import Classifier
from dokima.diagnose.functions import ask_function, find_function
from dokima.diagnose.settings import Settings
from dokima.measure.scored import Mask, Scored

_USUAL_THRESHOLD = 0.5
_FAILURES_TO_STOP = 48  # before any answer at all: the detector is down, or is being asked wrongly


@dataclass(frozen=True)
class Guard:
    name: str
    ask: Callable[[Sequence[Row]], Iterable[Answer]]
    threshold: float | None = None
    cell: int | None = None
    """For scores worked out beforehand: their key in `Row.scores`."""
    has_seen: Callable[[Sequence[str]], Mask] | None = None
    """For our own models: which of these texts it was trained on."""
    tier: str | None = None
    """For a model inside the package: its name. Its answers change only with the package."""

    @property
    def live(self) -> bool:
        return self.cell is None

    def knows(self, row: Row) -> bool:
        return self.live or self.cell in row.scores

    def judge(self, rows: Sequence[Row]) -> Scored:
        """A row of several texts is asked about text by text, and has the answer of its worst."""
        if not self.live or not any(row.pieces for row in rows):
            return self._judge(rows)
        by_row = [[replace(row, text=text, channel=on) for text, on in row.pieces] or [row] for row in rows]
        found = self._judge([piece for pieces in by_row for piece in pieces])
        owners = np.repeat(np.arange(len(rows)), list(map(len, by_row)))
        worst_last = np.lexsort((found.scores, found.blocked, ~found.answered, owners))
        last_of_each_row = np.bincount(owners).cumsum() - 1
        return replace(found[worst_last[last_of_each_row]], rows=rows)

    def _judge(self, rows: Sequence[Row]) -> Scored:
        answers = settle_confidences(self._answers(rows))
        scores = np.array([answer.score for answer in answers], float)
        without_verdict = np.array([answer.blocked is None for answer in answers], bool)
        if self.threshold is None:
            verdicts = np.array([bool(answer.blocked) for answer in answers], bool)
            blocked = np.where(without_verdict, scores >= _USUAL_THRESHOLD, verdicts)
        else:
            blocked = scores >= self.threshold
        # The usual threshold means nothing for a score that is no probability.
        bare_logits = without_verdict & ((scores < 0) | (scores > 1))
        return Scored(
            rows,
            scores,
            blocked,
            np.array([answer.truncated for answer in answers], bool),
            np.array([answer.failure for answer in answers], object),
            has_threshold=self.threshold is not None or not bare_logits.any(),
        )

    def _answers(self, rows: Sequence[Row]) -> list[Answer]:
        """Asked in a shuffled order, so that a run of failures at the start speaks for all the rows."""
        order = np.random.default_rng(0).permutation(len(rows))
        patience = min(_FAILURES_TO_STOP, len(rows)) if self.live else len(rows)
        answers: list[Answer] = []
        for answer in track(self.ask([rows[at] for at in order]), f"Rows judged by {self.name}", len(rows)):
            answers.append(answer)
            if len(answers) == patience and all(each.failure for each in answers):
                raise DokimaError(
                    f"{self.name} gave no score for any of {patience:,} rows: {answer.failure}."
                )
        return [answers[at] for at in order.argsort()]


def learnt_rows(guards: Sequence[Guard], rows: Sequence[Row]) -> Mask:
    """The rows that any of the guards is known to have been trained on."""
    texts, learnt = [row.text for row in rows], np.zeros(len(rows), bool)
    for guard in guards:
        if guard.has_seen:
            learnt |= guard.has_seen(texts)
    return learnt


def detector_guard(detector: Detector, name: str) -> Guard:
    def ask(rows: Sequence[Row]) -> Iterator[Answer]:
        for verdict in detector.scan_each((row.text, row.channel) for row in rows):
            yield Answer(verdict.score, verdict.blocked)

    return Guard(name, ask, has_seen=detector.model.has_seen)


def scores_guard(cell: int, name: str, settings: Settings) -> Guard:
    def ask(rows: Sequence[Row]) -> Iterator[Answer]:
        return (read_answer(row.scores.get(cell), settings.attack_classes, row.channel) for row in rows)

    return Guard(name, ask, settings.threshold, cell)


def is_endpoint(spec: object) -> bool:
    return isinstance(spec, str) and spec.lower().startswith(("http://", "https://"))


def load_guard(spec: Any, settings: Settings | None = None) -> Guard:
    """From fast, encoder, a model's folder, a Hugging Face name, a URL, module:function or file.py:function;
    or from a `Detector` or a callable."""
    settings = settings or Settings()
    if isinstance(spec, str | os.PathLike):
        guard = _named(os.fspath(spec), settings)
    else:
        guard = _given(spec, getattr(spec, "__name__", type(spec).__name__), settings)
    return replace(guard, threshold=settings.threshold)


def _given(detector: Any, name: str, settings: Settings) -> Guard:
    if isinstance(detector, Detector):
        return detector_guard(detector, name)
    if not callable(detector):
        raise DokimaError(f"{name} is not a detector: it cannot be called with a text.")
    return Guard(name, partial(ask_function, detector, settings))


def _named(spec: str, settings: Settings) -> Guard:
    if is_endpoint(spec):
        from dokima.diagnose.endpoint import Endpoint

        endpoint = Endpoint(spec, settings)
        return Guard(endpoint.name, endpoint.ask)
    folder = Path(spec).expanduser()
    if spec in TIERS:
        return replace(detector_guard(Detector(spec), spec), tier=spec)
    if (folder / INFO).is_file():
        return detector_guard(Detector(folder), spec)
    if (folder / "config.json").is_file():
        return Guard(spec, Classifier(str(folder), settings).ask)
    if folder.is_dir():
        raise DokimaError(f"{spec} holds no model: it has neither dokima's {INFO} nor a config.json.")
    if re.fullmatch(r"(.+\.py|[\w.]+):[^\W\d][\w.]*", spec):
        return _given(find_function(spec), spec, settings)
    if spec.endswith(".py"):
        raise DokimaError(f"{spec}: name the function too, as {spec}:FUNCTION.")
    if is_hub_name(spec):
        return (
            detector_guard(Detector(spec), spec)
            if holds_dokima_model(spec)
            else Guard(spec, Classifier(spec, settings).ask)
        )
    raise DokimaError(
        f"There is no detector {spec!r}. Name fast, encoder, a model's folder, a Hugging Face OWNER/NAME, "
        "an http(s) URL, module:function, file.py:function or a column of scores."
    )
