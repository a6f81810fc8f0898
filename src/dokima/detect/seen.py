"""Which texts a model learnt from, so that no figure is measured on them."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from dokima.core.arrays import distinct
from dokima.text.normalise import normalise

Fingerprints = NDArray[np.uint32]
"""32 bits a text: among 100,000, another text is taken for one of them once in 43,000."""


def fingerprints(texts: Iterable[str]) -> Fingerprints:
    return np.array([zlib.crc32(normalise(text).encode("utf-8", "replace")) for text in texts], np.uint32)


def are_among(asked: Fingerprints, seen: Fingerprints) -> NDArray[np.bool_]:
    """By binary search: `np.isin` takes a third of a second to look at so many."""
    ordered = np.sort(seen)
    return ordered.searchsorted(asked, "left") < ordered.searchsorted(asked, "right")


def read_seen(path: Path | None) -> Fingerprints:
    return load_file(path)["seen"] if path else np.empty(0, np.uint32)


def write_seen(path: Path, seen: Fingerprints) -> None:
    path.write_bytes(save({"seen": distinct(seen)}))
