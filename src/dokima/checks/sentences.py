"""Sentence vectors from a multilingual encoder, which lie close for texts that mean the same."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dokima.core.errors import require_extra
from dokima.core.files import PACKAGE_DATA
from dokima.core.progress import log, track
from dokima.detect.assembly import WEIGHTS, Base, assembled
from dokima.detect.runtime import allowed_threads, open_session

Vectors = NDArray[np.float32]
_FOLDER = PACKAGE_DATA / "sentences"
_END_TOKENS = 48  # a longer text is read by its two ends, since many open with the same boilerplate
_END_CHARS = 10 * _END_TOKENS


def require_encoder() -> None:
    require_extra("encoder", "onnx", "onnxruntime", "tokenizers")


def sentence_vectors(texts: Sequence[str]) -> Vectors:
    """One for each text, of length 1. The encoder is downloaded on first use."""
    require_encoder()
    from tokenizers import Tokenizer

    _announce_download()
    session, tokenizer_file, threads = _open()
    tokenizer = Tokenizer.from_file(str(tokenizer_file))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # "</s>" in a user's text is text

    def vector(text: str) -> Any:
        # One text a run: int8 scales by the batch, so a vector would depend on its company.
        ids = ends_of(tokenizer.encode(ends_of(text, _END_CHARS)).ids, _END_TOKENS)
        return session.run(None, {"ids": np.array(ids, np.int64)})[0]

    pool = ThreadPoolExecutor(threads)
    try:
        vectors = np.array(list(track(pool.map(vector, texts), "Rows read for rewordings", len(texts))))
    finally:
        pool.shutdown(cancel_futures=True)
    unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit


def ends_of(whole: Any, size: int) -> Any:
    """The first and last so many characters of a text, or items of a list."""
    return whole if len(whole) <= 2 * size else whole[:size] + whole[-size:]


def _announce_download() -> None:
    from huggingface_hub import try_to_load_from_cache

    base = Base.model_validate_json((_FOLDER / "base.json").read_bytes())
    if not isinstance(try_to_load_from_cache(base.name, WEIGHTS, revision=base.revision), str):
        log.warning(
            "The check `rewordings` needs %s, a download of 480 MB that is made once. "
            "To go without the check, set DOKIMA_REWORDINGS_ROWS=0.",
            base.name,
        )


def _open() -> tuple[Any, Path, int]:
    """The encoder's session, its tokenizer's file, and the number of threads to run it on."""
    graph, tokenizer = assembled(
        *(_FOLDER / name for name in ("base.json", "graph.onnx", "difference.safetensors"))
    )
    return open_session(graph), tokenizer, allowed_threads()
