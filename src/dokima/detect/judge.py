"""A judge: a large pretrained encoder with our trained difference, asked only about hot windows."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dokima.core.errors import require_extra
from dokima.core.rows import CHANNELS
from dokima.detect.runtime import open_session
from dokima.detect.tokens import Indices, Logits, load_tokenizer, overlapping_windows, tokens_of, within

_MOST_TOKENS, _OVERLAP = 192, 32  # for a window whose script the judge's tokenizer cuts very finely


@dataclass(frozen=True)
class Judge:
    tokenizer: Any
    network: Callable[[Indices], Logits]
    """From a batch of framed token ids to a logit for each token and channel."""

    def read(self, text: str) -> tuple[Logits, Indices]:
        """For each of the judge's own tokens, its logits and where it ends."""
        tokens = tokens_of(self.tokenizer, text)
        first, last = self.tokenizer.encode("").ids
        logits = np.empty((len(tokens.ids), len(CHANNELS)), np.float32)
        # One window a call: int8 ranges are set per call, so in a batch a text's score would hang on others.
        for window, part in overlapping_windows(len(tokens.ids), _MOST_TOKENS, _OVERLAP):
            framed = np.concatenate(([first], tokens.ids[window], [last]))
            logits[part] = self.network(framed[None])[0, 1:-1][within(part, window)]
        return logits, tokens.ends


def load_judge(base: Path, graph: Path, difference: Path) -> Judge:
    require_extra("encoder", "onnx")
    from dokima.detect.assembly import assembled

    runnable, tokenizer = assembled(base, graph, difference)
    session = open_session(runnable)
    return Judge(load_tokenizer(tokenizer), lambda ids: session.run(None, {"ids": ids})[0])
