"""What a blueprint fixes before any model is fitted: the gates and the grid."""

from typing import Annotated

from pydantic import Field

from dokima.core.rows import LOCALES
from dokima.core.sources import Count, Lang, Name, Section, Share

Positive = Annotated[float, Field(gt=0)]
Whole = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(gt=0, lt=1)]

JUDGE_BASE = "ibm-granite/granite-embedding-97m-multilingual-r2"
SENTENCE_BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PINNED_REVISIONS = {
    JUDGE_BASE: "d0638e6c9b1f30388df3fd3187951b547c422883",
    SENTENCE_BASE: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "answerdotai/ModernBERT-base": "8949b909ec900327062f0ebf497f51aef5e6f0c8",
    "FacebookAI/xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
}
"""What `main` means for the bases that dokima's own grids name."""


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
    """What a run fits of the fast tier. All else is kept from the model that it starts from."""

    epochs: Count = 3
    """Rounds of fitting the linear model, each on the runs of tokens that the last got wrong."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    linear_share: Annotated[float, Field(ge=0)] = 1.0
    steps: Count = 0
    """Of training a small network, which needs torch. With none, the starting model's is kept."""
    width: Annotated[int, Field(ge=1)] = 128
    dilations: Annotated[tuple[Whole, ...], Field(min_length=1)] = (1, 2, 4, 8, 1, 16)
    decay: Annotated[float, Field(ge=0)] = 0.05
    blur: Annotated[float, Field(ge=0)] = 0.3
    network_rate: Positive = 3e-3
    vocabulary: Whole = 90_000
    vector_bases: Annotated[tuple[str, ...], Field(min_length=1)] = (JUDGE_BASE, SENTENCE_BASE)
    taught_windows: Count = 0
    """How many windows the starting model's judges label, for the small network to learn from."""


class EncoderTrial(Section):
    """What a run fits of a judge. The starting model's judge on the same base is trained further."""

    base: str = JUDGE_BASE
    revision: str = "main"
    layers: Whole = 12
    rank: Whole = 32
    steps: Count = 2000
    learning_rate: Positive = 1e-3
    share: Share = 0.7
    hot: Annotated[float, Field(gt=0, le=1)] = 0.2
    """The share of benign validation rows that go to the judges."""
    fast: FastTrial = FastTrial(epochs=0)


class Grid(Section):
    choosing_rows: Whole | None = None
    """At most so many validation rows, and as many held-out ones, set thresholds and pick the winner."""
    fast: Annotated[tuple[FastTrial, ...], Field(min_length=1)] = (FastTrial(),)
    encoder: Annotated[tuple[EncoderTrial, ...], Field(min_length=1)] = (EncoderTrial(),)


class Sweep(Grid):
    hold_out: tuple[Name, ...] = ()
    false_alarms: Rate = 0.01
