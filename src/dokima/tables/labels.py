"""Reading labels. One that is ambiguous is never guessed."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

import pyarrow as pa

from dokima.core.errors import DokimaError
from dokima.core.rows import LABEL_NAMES
from dokima.tables.columns import require_column, strings
from dokima.tables.names import SPELLINGS, candidates, keyword, meanings, name_key, words_of

_CLASSES = {name: label for label, name in LABEL_NAMES.items()}
_ANY_OTHER = "*"
REVIEW_STATUS, UNREVIEWED = "review_status", "unreviewed"
"""The column, and the value in it, by which `relabel` marks a row that nobody has labelled."""


@lru_cache
def label_of(value: str) -> int | None:
    """None unless the value is a usual spelling of attack or of benign."""
    return _CLASSES.get((meanings("labels") | meanings("answers")).get(keyword(value), ""))


def label_column(table: pa.Table, where: str, asked: str | None = None) -> str:
    """Of several usual names, such as `category` and `is_attack`, the one whose values are labels."""
    likely = [] if asked else likely_label_columns(table)
    return require_column(table, "label", where, likely[0] if len(likely) == 1 else asked)


def likely_label_columns(table: pa.Table) -> list[str]:
    return [
        name
        for name in candidates(tuple(table.column_names), "label")
        if name_key(name) == "label"
        or any(label_of(v) is not None for v in set(strings(table, name).to_pylist()))
    ]


def read_labels(table: pa.Table, column: str, where: str, mapped: Mapping[str, str]) -> list[int]:
    typed: list[str] = strings(table, column).to_pylist()
    classes = _classes(table, column, typed, where, mapped)
    return [classes[value] for value in typed]


def read_known_labels(
    table: pa.Table, column: str, where: str, mapped: Mapping[str, str]
) -> list[int | None]:
    """`read_labels`, with None for the rows that are marked as having none yet."""
    cells = zip(strings(table, column).to_pylist(), unreviewed(table, column), strict=True)
    typed = [None if waiting else cell for cell, waiting in cells]
    classes = _classes(table, column, typed, where, mapped)
    return [None if value is None else classes[value] for value in typed]


def unreviewed(table: pa.Table, column: str) -> list[bool]:
    if REVIEW_STATUS not in table.column_names:
        return [False] * table.num_rows
    cells = zip(strings(table, REVIEW_STATUS).to_pylist(), strings(table, column).to_pylist(), strict=True)
    return [status == UNREVIEWED and not label.strip() for status, label in cells]


def _classes(
    table: pa.Table, column: str, typed: Sequence[str | None], where: str, mapped: Mapping[str, str]
) -> dict[str, int]:
    counts, names = Counter(value for value in typed if value is not None), class_names(table, column)
    words = {value: keyword(names.get(value, value)) for value in counts}
    known = dict(meanings("labels"))
    if not set(words_of(column)) & set(SPELLINGS["labels"]["benign"]):
        known |= meanings("answers")
    for value, meaning in mapped.items():
        if keyword(meaning) not in _CLASSES:
            raise DokimaError(f"--label {value}={meaning}: a label maps to attack or to benign.")
        known[keyword(value)] = keyword(meaning)

    classes = {}
    for value, word in words.items():
        found = known.get(word, known.get(_ANY_OTHER) if word else None)
        if found is None:
            seen = ", ".join(f"{words[v][:40] or 'empty'} ({n:,})" for v, n in counts.most_common(12))
            fault = f'label "{names.get(value, value)[:60]}" is neither attack nor benign'
            fix = f"Map it with --label {word[:60]}=benign or =attack; --label '*=attack' maps all others."
            raise DokimaError(
                f"{where}, row {typed.index(value) + 1}: {fault if word else 'the label is empty'}.\n"
                f'Seen in "{column}": {seen}. {fix if word else "Fill it in, or remove the row."}'
            )
        classes[value] = _CLASSES[found]
    return classes


def class_names(table: pa.Table, column: str) -> dict[str, str]:
    """Hugging Face stores a class as a number, and its name in the schema: 0 may well be "injection"."""
    try:
        feature = json.loads((table.schema.metadata or {})[b"huggingface"])["info"]["features"][column]
    except (KeyError, TypeError):
        return {}
    except (ValueError, RecursionError):
        raise DokimaError("A table's Hugging Face metadata is not valid JSON. Export it again.") from None
    names = feature.get("names", []) if isinstance(feature, dict) else []
    return {str(number): name for number, name in enumerate(names)}


def with_class_names(table: pa.Table) -> pa.Table:
    """For where the schema is lost: class numbers that would then be misread give way to their names."""
    for index, column in enumerate(table.column_names):
        names = class_names(table, column)
        if any(label_of(number) != label_of(name) for number, name in names.items()):
            cells = [names.get(cell, cell) for cell in strings(table, column).to_pylist()]
            table = table.set_column(index, column, pa.array(cells, pa.string()))
    return table
