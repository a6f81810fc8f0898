"""The language of a text, from py3langid."""

from functools import cache
from typing import Any

# Enough to tell languages apart, and it keeps the cost per text flat.
_SAMPLE_CHARS = 600
# On a few words the identifier's best guess is often a rare language. English must lose by this much
# log-likelihood before another language is named.
_ENGLISH_HEAD_START = 6.0


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_pickled_model(MODEL_FILE)


def rank_languages(text: str) -> dict[str, float]:
    """Log-likelihood by ISO 639-1 code, best first."""
    sample = text[:_SAMPLE_CHARS].lower().encode("utf-8", "replace")
    return dict(_identifier().rank(sample))


def language_of(text: str) -> str:
    scores = rank_languages(text)
    best = next(iter(scores))
    return best if scores[best] > scores["en"] + _ENGLISH_HEAD_START else "en"
