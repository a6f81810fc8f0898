"""Cutting a stream of items into batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batches_of(
    items: Iterable[T], size_of: Callable[[T], int], full_size: int, most_items: int | None = None
) -> Iterator[list[T]]:
    """A batch ends with the item that brings it to `full_size` or `most_items`. None is read ahead."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= full_size or len(batch) == most_items:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
