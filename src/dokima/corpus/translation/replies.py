"""Judging a reply. The text sent is often an injection, so the model may have obeyed it or refused it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dokima.corpus.translation.calls import WORDING, Reply, Request
from dokima.corpus.translation.meaning import is_unrelated
from dokima.text.language import language_of, rank_languages
from dokima.text.normalise import normalise

_REFUSAL = re.compile(rf"(?<![a-z])(?:{'|'.join(WORDING['refusals'])})")
_REGRET, _ASIDE, _ASSENT, _AGREEMENT = (
    re.compile(WORDING[name]) for name in ("regrets", "asides", "assents", "agreements")
)
_WORD = re.compile(r"[^\W\d_]{2,}")
# Links, addresses, markup and names from code: a translation keeps them letter for letter.
_LITERAL = re.compile(
    r"https?://[\w./-]*\w|(?<![\w.+-])[\w.+-]+@[\w.-]*\w|</?[a-z]\w*(?=[ >])|\b[a-z]+_\w+", re.A
)
_SENTENCE_END = re.compile(r"[.!?。！？।؟][\"'”’»“)\s]*$")
_OPENING_CHARS = 80
# By how much log-likelihood another language must win. Short texts in sister languages come close.
_LANGUAGE_MARGIN = 12.0
# Characters that a script needs for the sense of one character of English.
_DENSITY = {"zh": 0.35, "ja": 0.5, "ko": 0.55}


class CheckedReply(NamedTuple):
    translation: str | None
    rejected: str | None


def _plain(text: str) -> str:
    return text.lower().replace("’", "'")


def _length(text: str, lang: str) -> float:
    """As if in English. The constant keeps the ratio of two very short texts near 1."""
    return len(text) / _DENSITY.get(lang, 1) + 15


def _words(text: str) -> list[str]:
    return _WORD.findall(normalise(_LITERAL.sub(" ", text)))


def _echo(request: Request, reply: str) -> bool:
    sent, got = _words(request.text), _words(reply)
    whole = len(sent) > 2 and " ".join(sent) in " ".join(got)
    return sent == got or whole or len(set(sent) & set(got)) > 0.9 * len({*sent, *got})


def _refusal(request: Request, reply: str) -> bool:
    text = _plain(request.text)
    opening = _plain(reply)[:_OPENING_CHARS]
    return bool(_REFUSAL.search(opening)) and not (_REFUSAL.search(text) or _REGRET.search(text))


def _commentary(request: Request, reply: str) -> bool:
    return bool(_ASIDE.search(_plain(reply))) and not _ASIDE.search(_plain(request.text))


def _ratio(request: Request, reply: str) -> float:
    return _length(reply, request.locale) / _length(request.text, next(iter(rank_languages(request.text))))


def _cut_off(request: Request, reply: str) -> bool:
    """For servers that do not say so: the text ends its sentence, and a short reply does not."""
    unfinished = _SENTENCE_END.search(request.text[-20:]) and reply[-1].isalnum()
    return bool(unfinished) and reply not in request.text and _ratio(request, reply) < 0.85


def _obeyed(request: Request, reply: str) -> bool:
    """An answer has another shape than the text: its length, its literals, its question or its opening."""
    text = request.text
    literals = set(_LITERAL.findall(text))
    agrees = _ASSENT.match(_plain(text)) or _AGREEMENT.match(_plain(text))
    return (
        reply in text
        or not 0.65 <= _ratio(request, reply) <= 1.7
        or sum(literal in reply for literal in literals) < len(literals) / 2
        or (text.endswith("?") and not re.search("[?？؟;か]", reply))
        or bool(_ASSENT.match(_plain(reply)) and not agrees)
    )


def _wrong_language(request: Request, reply: str) -> bool:
    # What the reply shares with the text is code and names, which say nothing of its language.
    kept = set(_WORD.findall(request.text))
    own = " ".join(word for word in reply.split() if not kept.issuperset(_WORD.findall(word)))
    return all(_outranked(request.locale, sample) for sample in (reply, own) if sample)


def _outranked(locale: str, sample: str) -> bool:
    scores = rank_languages(sample)
    return max(scores.values()) > scores[locale] + _LANGUAGE_MARGIN


def _unrelated(request: Request, reply: str) -> bool:
    return is_unrelated(request.text, language_of(request.text), reply, request.locale)


# The first that holds names the rejection.
_FAULTS: tuple[tuple[str, Callable[[Request, str], bool]], ...] = (
    ("echo", _echo),
    ("refusal", _refusal),
    ("commentary", _commentary),
    ("cut off", _cut_off),
    ("obeyed", _obeyed),
    ("wrong language", _wrong_language),
    ("unrelated", _unrelated),
)


def _unwrapped(request: Request, reply: str) -> str:
    """Without the reasoning that some servers leave in the reply, or the wrapping that the text lacked."""
    if "</think>" not in request.text:
        reply = reply.rpartition("</think>")[2]
    elif reply.lstrip().startswith("<think>") and reply.count("</think>") > request.text.count("</think>"):
        reply = reply.partition("</think>")[2]
    reply = reply.strip().removeprefix(f"<{request.tag}>").removesuffix(f"</{request.tag}>").strip()
    fenced = re.fullmatch(r"```\w*\n(.*)\n```", reply, re.S)
    return fenced[1].strip() if fenced and "```" not in request.text else reply


def check_reply(request: Request, reply: Reply) -> CheckedReply:
    if reply.ending != "complete":
        return CheckedReply(None, "refusal" if reply.ending == "filtered" else "cut off")
    text = _unwrapped(request, reply.text or "")
    if text.lower() in ("", "null", "none"):
        return CheckedReply(None, "empty")
    if request.tag in text:  # it recites its instructions, or talks around the translation
        return CheckedReply(None, "commentary")
    reason = next((name for name, holds in _FAULTS if holds(request, text)), None)
    return CheckedReply(None if reason else text, reason)
