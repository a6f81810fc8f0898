"""From what the user named, and the options that go with it, to one guard for each detector."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from dokima.core.errors import DokimaError
from dokima.core.rows import Row
from dokima.detect.description import TIERS
from dokima.diagnose.guards import Guard, is_endpoint, load_guard, scores_guard
from dokima.diagnose.settings import Settings
from dokima.tables.columns import values
from dokima.tables.inputs import Part
from dokima.tables.names import keyword
from dokima.tables.rows import ReadOptions, reviewed

_COLUMN = "column:"


class DetectorSpec(NamedTuple):
    name: str | None
    spec: Any
    settings: Settings


def line_up(detector: Any, options: Mapping[str, Any]) -> list[DetectorSpec]:
    """`detector` is one, a list, or a mapping from names. Each option has one value, or one for each."""
    named: list[tuple[str | None, Any]] = [(None, detector)]
    if isinstance(detector, Mapping):
        named = [(str(name), spec) for name, spec in detector.items()]
    elif isinstance(detector, list | tuple) and not any(
        isinstance(item, Real | np.bool_) for item in detector
    ):
        named = [(None, spec) for spec in detector]
    if not named:
        raise DokimaError("No detector was named.")
    each = {option: _for_each(option, value, len(named)) for option, value in options.items()}
    hosts = {spec.split("/")[2] for _, spec in named if is_endpoint(spec)}
    if len(hosts) > 1 and len(_listed(options.get("key_env"))) == 1:
        raise DokimaError("One key is not sent to two hosts. Give --key-env once for each, with '' for none.")
    return [
        DetectorSpec(name, spec, Settings(**{option: chosen[at] for option, chosen in each.items()}))
        for at, (name, spec) in enumerate(named)
    ]


def with_scores(
    rows: Sequence[Row],
    parts: Sequence[Part],
    read_options: ReadOptions,
    entries: Sequence[DetectorSpec],
    external: bool = False,
) -> list[Row]:
    """The rows are from `whole_records`. Each takes along its scores that were worked out beforehand."""
    has_row = reviewed(parts, read_options)
    kept: list[dict[int, object]] = [{} for _ in has_row]
    for at, entry in enumerate(entries):
        for index, score in _scores(entry.spec, parts, None if external else len(kept)):
            kept[index][at] = score
    return [replace(row, scores=cells) for row, cells in zip(rows, compress(kept, has_row), strict=True)]


def has_scores(parts: Sequence[Part], entries: Sequence[DetectorSpec]) -> bool:
    """Whether any detector's scores were worked out beforehand, one for each record."""
    return any(
        any(_column(spec, part) for part in parts) if isinstance(spec, str) else _is_list(spec)
        for _, spec, _ in entries
    )


def make_guards(entries: Sequence[DetectorSpec], rows: Sequence[Row]) -> list[Guard]:
    """The rows come from `with_scores`. All are loaded before any runs, so that a mistake shows at once."""
    guards, seen = [], Counter[str]()
    for at, (name, spec, settings) in enumerate(entries):
        column = spec.removeprefix(_COLUMN) if isinstance(spec, str) else "scores"
        if any(at in row.scores for row in rows):
            guard = scores_guard(at, column, settings)
        elif isinstance(spec, str) and spec != column:
            raise DokimaError(f'There is no column "{column}" in the data.')
        else:
            guard = load_guard(spec, settings)
        name = name or guard.name
        seen[name] += 1
        guards.append(replace(guard, name=name if seen[name] == 1 else f"{name} ({seen[name]})"))
    return guards


def _scores(spec: Any, parts: Sequence[Part], count: int | None) -> Iterator[tuple[int, Any]]:
    """By position: a column's cells, or the caller's own list if it is meant for these `count` rows."""
    if isinstance(spec, str):
        start = 0
        for part in parts:
            if column := _column(spec, part):
                yield from enumerate(values(part.table, column), start)
            start += part.table.num_rows
    elif count and _is_list(spec):
        scores = list(spec)
        if len(scores) != count:
            raise DokimaError(f"There are {len(scores):,} scores for {count:,} rows. Give one for each.")
        yield from enumerate(scores)


def _is_list(spec: Any) -> bool:
    return isinstance(spec, Iterable) and not callable(spec)


def _column(spec: str, part: Part) -> str | None:
    if spec in TIERS:
        return None
    asked, names = spec.removeprefix(_COLUMN), part.table.column_names
    return asked if asked in names else next((n for n in names if keyword(n) == keyword(asked)), None)


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _for_each(option: str, value: Any, count: int) -> list[Any]:
    given = [None if item == "" else item for item in _listed(value)] or [None]
    if len(given) not in (1, count):
        raise DokimaError(
            f"--{option.replace('_', '-')} is given {len(given)} times. Give it once, "
            "or once for each detector in their order, with '' for none."
        )
    if option == "threshold":
        given = [None if item is None else _number(item) for item in given]
    return given * (count // len(given))


def _number(value: Any) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except ValueError:
        pass
    raise DokimaError(f"--threshold {value}: give a number, such as 0.5.")
