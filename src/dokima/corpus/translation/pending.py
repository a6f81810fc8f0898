"""What the cache holds of the translations that a blueprint wants, and what is still to be asked."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from dokima.corpus.translation.budget import CostEstimate
from dokima.corpus.translation.cache import CacheEntry, Key, read_cache
from dokima.corpus.translation.calls import Request

# At 0, a second try would bring the same rejected reply.
_RETRY_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Translation:
    """The first four describe the cache as it now stands, and the rest this run."""

    cache: Path
    translated: int
    rejected: Mapping[str, int]
    missing: int
    estimate: CostEstimate
    added: int = 0
    failed: int = 0
    spent: float = 0.0
    stopped: str | None = None
    """Why some of what was to be sent has no reply."""


def pending(
    requests: Mapping[Key, Request], cache: Mapping[Key, CacheEntry], retry: bool
) -> dict[Key, Request]:
    again = [key for key in requests if retry and key in cache and cache[key].rejected]
    fresh = {key: request for key, request in requests.items() if key not in cache}
    return fresh | {key: replace(requests[key], temperature=_RETRY_TEMPERATURE) for key in again}


def cache_status(folder: Path, keys: Collection[Key], expected: CostEstimate) -> Translation:
    cache = read_cache(folder)
    entries = [cache[key] for key in keys if key in cache]
    rejected = Counter(entry.rejected for entry in entries if entry.rejected)
    translated = len(entries) - rejected.total()
    return Translation(folder, translated, dict(rejected.most_common()), len(keys) - len(entries), expected)
