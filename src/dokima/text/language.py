"""The language of a text, from py3langid."""

from functools import cache
from typing import Any

# Enough to tell languages apart, and it keeps the cost per text flat.
_SAMPLE_CHARS = 400
# On a few words the identifier's best guess is often a rare language. English must lose by this much
# log-likelihood before another language is named.
_ENGLISH_HEAD_START = 8.0


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])  # ISO 639-1
    return identifier


def rank_languages(text: str) -> dict[str, float]:
    """Log-likelihood by ISO 639-1 code, best first."""
    return dict(_identifier().rank(" ".join(text[:_SAMPLE_CHARS].split())))


def language_of(text: str) -> str:
    scores = rank_languages(text)
    best = next(iter(scores))
    return best if scores[best] > scores["en"] + _ENGLISH_HEAD_START else "en"
