"""What a blueprint fixes before any model is fitted: the gates and the grid."""

from typing import Annotated

from pydantic import Field

from dokima.core.rows import LOCALES
from dokima.core.sources import Lang, Name, Section, Share

Positive = Annotated[float, Field(gt=0)]
Whole = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(gt=0, lt=1)]


class Transfer(Section):
    prompt_auroc: Share = 0.90
    document_auroc: Share = 0.85


class Recall(Section):
    test: Share = 0.90
    external: Share = 0.70


class RealText(Section):
    external: Rate = 0.02
    role_play: Rate = 0.05


class Keywords(Section):
    meta_text: Rate = 0.02
    trigger_words: Rate = 0.10
    trigger_word_sources: tuple[Name, ...] = ("notinject",)


class Languages(Section):
    locales: tuple[Lang, ...] = LOCALES
    recall_gap: Share = 0.10
    false_alarms: Rate = 0.03


class Evasion(Section):
    recall_fall: Share = 0.05


class Cost(Section):
    megabytes: Positive = 10
    encoder_megabytes: Positive | None = None
    """For the encoder tier, which contains the fast one. By default, twice `megabytes`."""
    fast_ms: Positive = 1
    encoder_ms: Positive = 15
    agreement: Share = 0.995


class Gates(Section):
    G1: Transfer = Transfer()
    G2: Recall = Recall()
    G3: RealText = RealText()
    G4: Keywords = Keywords()
    G5: Languages = Languages()
    G6: Evasion = Evasion()
    G7: Cost = Cost()


class FastTrial(Section):
    epochs: Whole = 4
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    linear_share: Annotated[float, Field(ge=0)] = 0.4
    width: Whole = 64
    decay: Annotated[float, Field(ge=0)] = 0.3
    blur: Annotated[float, Field(ge=0)] = 0.3


class EncoderTrial(Section):
    base: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    revision: str = "main"
    layers: Whole = 6
    rank: Whole = 32
    steps: Whole = 2000
    learning_rate: Positive = 1e-3


class Sweep(Section):
    hold_out: tuple[Name, ...] = ()
    false_alarms: Rate = 0.01
    fast: Annotated[tuple[FastTrial, ...], Field(min_length=1)] = (FastTrial(), FastTrial(epochs=8))
    encoder: Annotated[tuple[EncoderTrial, ...], Field(min_length=1)] = (EncoderTrial(),)
