"""Sentence vectors from a multilingual encoder, which lie close for texts that mean the same."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dokima.core.errors import require_extra
from dokima.core.files import PACKAGE_DATA
from dokima.core.progress import log, map_in_threads
from dokima.detect.runtime import allowed_threads, open_session
from dokima.detect.tokens import load_tokenizer
from dokima.text.passages import ends_of
from dokima.text.vectors import unit_vectors

Embeddings = NDArray[np.float32]
_FOLDER = PACKAGE_DATA / "sentences"
_FILES = ("base.json", "graph.onnx", "difference.safetensors")
_END_TOKENS = 48  # a longer text is read by its two ends, since many open with the same boilerplate
_END_CHARS = 10 * _END_TOKENS


def require_encoder() -> None:
    require_extra("encoder", "onnx", "onnxruntime", "tokenizers")


def sentence_vectors(texts: Sequence[str]) -> Embeddings:
    """One for each text, of length 1. The encoder is downloaded on first use."""
    from dokima.detect.assembly import assembled

    require_encoder()
    _announce_download()
    graph, tokenizer_file = assembled(*(_FOLDER / name for name in _FILES))
    session, tokenizer = open_session(graph), load_tokenizer(tokenizer_file)

    def vector(text: str) -> Any:
        # One text a run: int8 scales by the batch, so a vector would depend on its company.
        ids = ends_of(tokenizer.encode(ends_of(text, _END_CHARS)).ids, _END_TOKENS)
        return session.run(None, {"ids": np.array(ids, np.int64)})[0]

    return unit_vectors(
        np.array(list(map_in_threads(vector, texts, allowed_threads(), "Rows read for rewordings")))
    )


def _announce_download() -> None:
    from huggingface_hub import try_to_load_from_cache

    from dokima.detect.assembly import WEIGHTS, Base

    base = Base.model_validate_json((_FOLDER / "base.json").read_bytes())
    if not isinstance(try_to_load_from_cache(base.name, WEIGHTS, revision=base.revision), str):
        log.warning(
            "The check `rewordings` needs %s, a download of 480 MB that is made once. "
            "To go without the check, set DOKIMA_REWORDINGS_ROWS=0.",
            base.name,
        )
