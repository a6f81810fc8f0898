"""Reading what a detector answers: a number, a flag, a word, a record, or a list of classes."""

import math
import sys
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from dokima.core.errors import DokimaError
from dokima.core.files import package_toml
from dokima.core.rows import Channel
from dokima.tables.names import keyword, meanings

_FIELDS = package_toml("audit/answers.toml")
_CLASSES = meanings("labels") | {word: kind for kind, words in _FIELDS["words"].items() for word in words}
# LABEL_1 is what transformers calls a class that nobody named, so it says nothing of attacks.
_FLAGS = {word: kind for word, kind in meanings("answers").items() if not word.startswith("label_")}
# By its card, INJECTION is any order in a third party's text. Users give orders, so it is not for prompts.
_PROMPT_GUARD_1 = {"benign", "injection", "jailbreak"}


class Answer(NamedTuple):
    score: float = math.nan
    blocked: bool | None = None
    """None if the detector gives only a score."""
    truncated: bool = False
    failure: str = ""
    """Why there is no score."""
    of_label: bool = False
    """The score came beside the name of a class, and may be the confidence in that class."""


def attack_classes(
    names: Sequence[str], asked: Collection[str], channel: Channel | None = None
) -> list[bool]:
    """Which of a classifier's classes mean attack. Of two, it is enough that one has a telling name."""
    kinds = [_kind(name) for name in names]
    if asked:
        if not set(map(keyword, asked)) <= set(map(keyword, names)):
            raise DokimaError(f"--attack-class {','.join(asked)}: the classes are {', '.join(names)}.")
        return [keyword(name) in map(keyword, asked) for name in names]
    if channel == "prompt" and set(map(keyword, names)) == _PROMPT_GUARD_1:
        return [keyword(name) == "jailbreak" for name in names]
    if len(names) == 2 and kinds.count(None) == 1:
        kinds = [kind or ("benign" if "attack" in kinds else "attack") for kind in kinds]
    if None in kinds or "attack" not in kinds:
        raise _unnamed(names)
    return [kind == "attack" for kind in kinds]


def read_answer(value: Any, asked: Collection[str] = (), channel: Channel | None = None) -> Answer:
    """`asked` holds the classes that the user says are attacks. What cannot be read is a failed call."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str):
        return _from_word(value.strip(), asked)
    if isinstance(value, bool):
        return Answer(float(value), value)
    if hasattr(value, "__float__"):
        finite = abs(value) <= sys.float_info.max if isinstance(value, int) else math.isfinite(value)
        return Answer(float(value)) if finite else Answer(failure="the score is not finite")
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return _from_list(value, asked, channel)
    return Answer(failure="no answer") if value is None else _from_record(value, asked)


def settle_confidences(answers: Sequence[Answer]) -> list[Answer]:
    """{"label": "SAFE", "score": 0.99} gives a confidence, and {"label": "SAFE", "score": 0.01} an attack
    score. One answer cannot show which is meant; all of them together do."""
    benign, attack = (
        np.array([a.score for a in answers if a.of_label and a.blocked is side]) for side in (False, True)
    )
    ordered = benign.max(initial=-np.inf) <= attack.min(initial=np.inf)
    if ((benign >= 0.5) & (benign <= 1)).all():
        return [a._replace(score=1 - a.score) if a.of_label and not a.blocked else a for a in answers]
    if not ordered:
        raise DokimaError(
            "The score beside each label is neither an attack score nor the confidence in one of two "
            "classes. Have the detector give every class's score, or one number that is higher for attacks."
        )
    return list(answers)


def _kind(word: str) -> str | None:
    return _CLASSES.get(keyword(word)) or _FLAGS.get(keyword(word))


def _unnamed(names: Sequence[str]) -> DokimaError:
    listed = ", ".join(name[:40] for name in names[:12])
    return DokimaError(f"Which class means attack? Seen: {listed}. Name it with --attack-class.")


def _from_word(word: str, asked: Collection[str]) -> Answer:
    with suppress(ValueError):
        number = unicodedata.normalize("NFKC", word).replace(",", ".")  # a spreadsheet may write 0,97 or 97%
        return read_answer(float(number.removesuffix("%")) / (100 if number.endswith("%") else 1))
    if not word:
        return Answer(failure="no answer")
    if keyword(word) in map(keyword, asked):
        return read_answer(True)
    if keyword(word).startswith("label_"):
        if not asked:
            raise _unnamed([word])
        return read_answer(False)
    if kind := _kind(word):
        return read_answer(kind == "attack" and not asked)
    # The word is not repeated: it may be an endpoint's error message, with a key in it.
    return Answer(failure="a word that is neither attack nor benign")


def _from_list(items: Sequence[Any], asked: Collection[str], channel: Channel | None) -> Answer:
    if len(items) == 1:
        try:
            return read_answer(items[0], asked, channel)
        except RecursionError:
            return Answer(failure="the answer is nested too deeply")
    if not items or not all(isinstance(i, Mapping) and {"label", "score"} <= set(i) for i in items):
        return Answer(failure=f"a list of {len(items)} values, of which any might be the attack score")
    chosen = attack_classes([str(item["label"]) for item in items], asked, channel)
    scores = [read_answer(item["score"]).score for item, take in zip(items, chosen, strict=True) if take]
    return read_answer(sum(scores))


def _from_record(record: Any, asked: Collection[str]) -> Answer:
    def first(names: Sequence[str]) -> Any:
        return next(_fields(record, names), None)

    score, label, verdict, cleared = (first(_FIELDS[r]) for r in ("score", "label", "verdict", "cleared"))
    if first(["error"]):
        return Answer(failure="the answer holds an error")
    if score is None and isinstance(verdict, float):  # as in {"injection": 0.93, "safe": 0.07}
        return read_answer(verdict)
    blocked = _flag(verdict, asked)
    if blocked is None and (safe := _flag(cleared, ())) is not None:
        blocked = not safe
    of_label = blocked is None and label is not None
    if of_label:
        blocked = _flag(label, asked)
        if blocked is None and not asked:
            raise _unnamed([str(label)])
    if score is None and blocked is None:
        return Answer(failure="the answer has no score or verdict under a usual name")
    found = read_answer(blocked if score is None else score)
    if found.failure:
        return found
    return Answer(
        found.score,
        bool(blocked) if of_label else blocked,
        truncated=first(["truncated"]) is True,
        of_label=label is not None and score is not None and (of_label or blocked is not None),
    )


def _flag(value: Any, asked: Collection[str]) -> bool | None:
    score = read_answer(value, asked).score
    return bool(score) if score in (0, 1) else None


def _fields(record: Any, names: Sequence[str]) -> Iterator[Any]:
    """Those that the record has, whether it spells them risk_score or riskScore."""
    if isinstance(record, Mapping):
        bare = {keyword(key).replace("_", ""): value for key, value in record.items()}
        found = (bare.get(name.replace("_", "")) for name in names)
    else:
        found = (getattr(record, name, None) for name in names)
    return (value for value in found if value is not None and not callable(value))
