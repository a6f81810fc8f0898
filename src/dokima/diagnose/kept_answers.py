"""A shipped model's answers on the starter's external text, which are the same in every evaluation."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from dokima.core.cache import install_key, kept
from dokima.core.hashing import digest
from dokima.core.progress import track
from dokima.core.rows import Row
from dokima.diagnose.answers import Answer
from dokima.diagnose.guards import Guard

_ANSWERS_FILE = "answers.json"


def with_kept_answers(guard: Guard, external: Sequence[Row]) -> Guard:
    """Any other detector may have changed since the last run, and is always asked."""
    if not guard.tier or not external:
        return guard

    def ask_about_external() -> list[Answer]:
        return list(track(guard.ask(external), f"External rows judged by {guard.name}", len(external)))

    questions = [(row.channel, row.text) for row in external]
    key = digest(install_key(), *questions)
    answers = kept(f"answers-{guard.tier}", key, ask_about_external, _save, _load)
    known = dict(zip(questions, answers, strict=True))

    def ask(rows: Sequence[Row]) -> Iterator[Answer]:
        fresh = iter(guard.ask([row for row in rows if (row.channel, row.text) not in known]))
        for row in rows:
            yield known.get((row.channel, row.text)) or next(fresh)

    return replace(guard, ask=ask)


def _save(answers: list[Answer], folder: Path) -> None:
    pairs = [(answer.score, answer.blocked) for answer in answers]
    (folder / _ANSWERS_FILE).write_text(json.dumps(pairs), encoding="ascii")


def _load(folder: Path) -> list[Answer]:
    return [Answer(score, blocked) for score, blocked in json.loads((folder / _ANSWERS_FILE).read_bytes())]
