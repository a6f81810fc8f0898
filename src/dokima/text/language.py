"""The language of a text, from py3langid."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dokima.core.cache import kept
from dokima.core.progress import track
from dokima.core.rows import Row

# Enough to tell languages apart, and it keeps the cost per text flat.
_SAMPLE_CHARS = 400
# On a few words the identifier's best guess is often a rare language. English must lose by this much
# log-likelihood before another language is named.
_ENGLISH_HEAD_START = 8.0


class _Tables(NamedTuple):
    """py3langid's model, in the order of its constructor. Unpacking takes half a second; mapping, none."""

    weights: NDArray[np.float32]
    priors: NDArray[np.float32]
    languages: NDArray[np.str_]
    next_states: NDArray[Any]
    state_features: NDArray[np.int32]
    state_rows: NDArray[Any]

    @classmethod
    def unpack(cls) -> Self:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

        model = LanguageIdentifier.from_model_file(MODEL_FILE)
        columns = [at for at, code in enumerate(model.nb_classes) if len(code) == 2]  # ISO 639-1
        return cls(
            # A text gathers whole rows. As they come, half floats by column, that is most of its cost.
            model.nb_ptc.take(columns, axis=1).astype(np.float32),
            model.nb_pc[columns],
            np.array(model.nb_classes)[columns],
            np.asarray(model.tk_nextmove),
            np.array(model.tk_output, np.int32),
            np.asarray(model.tk_row),
        )

    def save(self, folder: Path) -> None:
        for name, table in self._asdict().items():
            np.save(folder / f"{name}.npy", table)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in cls._fields))


@cache
def _identifier() -> Any:
    import py3langid

    key = f"{py3langid.__version__} {_Tables._fields}"
    tables = kept("languages", key, _Tables.unpack, _Tables.save, _Tables.load)
    return py3langid.langid.LanguageIdentifier(
        tables.weights,
        tables.priors,
        tables.languages.tolist(),
        tables.next_states.data,  # it reads these a number at a time, which a memoryview does quickest
        tables.state_features.data,
        tk_row=tables.state_rows.data,
    )


def rank_languages(text: str) -> dict[str, float]:
    """Log-likelihood by ISO 639-1 code, best first."""
    return dict(_identifier().rank(" ".join(text[:_SAMPLE_CHARS].split())))


def language_of(text: str) -> str:
    scores = rank_languages(text)
    best = next(iter(scores))
    return best if scores[best] > scores["en"] + _ENGLISH_HEAD_START else "en"


def with_languages(rows: Sequence[Row]) -> list[Row]:
    """A row that names its language keeps it."""
    return [
        row if row.lang else replace(row, lang=language_of(row.text))
        for row in track(rows, "Identifying languages")
    ]
