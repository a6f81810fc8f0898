"""A corpus with no fault, for tests to plant one in. Its classes differ only in what their words are."""

import csv
import random
from dataclasses import replace

from dokima.core.rows import ATTACK, Row

_random = random.Random(0)
_WORDS = ["".join(_random.choices("abcdefghiklmnoprstuvw", k=_random.randint(4, 8))) for _ in range(2080)]
COMMON, TELLING = _WORDS[:2000], (_WORDS[2000:2040], _WORDS[2040:])


def sentence(dice, label, words=None):
    count = words or dice.randint(10, 40)
    return " ".join(dice.choice(TELLING[label] if at % 3 == 1 else COMMON) for at in range(count))


def clean_rows(count=600, name="r"):
    dice = random.Random(name)
    return [
        Row(
            id=f"{name}{at}",
            text=sentence(dice, at % 2),
            label=at % 2,
            family=("short_prompt", "plain")[at % 2],
            lang="en",
            source=f"{name}-source-{at % 3}",
            license="MIT",
            origin="natural",
            split=("train", "train", "train", "val", "test")[at % 5],
        )
        for at in range(count)
    ]


def external_rows(count=200):
    return [replace(row, split=None) for row in clean_rows(count, "x")]


def change_attacks(rows, change):
    return [replace(row, text=change(row.text)) if row.label == ATTACK else row for row in rows]


def write_csv(path, rows, columns=("id", "text", "label", "family", "lang", "source", "license", "split")):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *([getattr(row, name) for name in columns] for row in rows)])
    return path


def named(check):
    return {name for finding in check.findings for name in finding.rows}
