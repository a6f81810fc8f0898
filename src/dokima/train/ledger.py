"""What is written down so that it cannot be changed afterwards: the registration, and each look."""

import datetime
import json
import secrets
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_state_path

from dokima.core.errors import DokimaError
from dokima.core.files import write_json, write_text

REGISTRATION = "evidence/registration.json"
Look = dict[str, Any]


def register(out: Path, registration: Mapping[str, Any]) -> None:
    """Before the first fit. A run resumes only under the very same registration."""
    path = out / REGISTRATION
    if path.exists():
        if json.loads(path.read_bytes()) != registration:
            raise DokimaError(
                f"{out} holds a run of another corpus, tier, starting model, grid or gates. "
                "Choose another --out."
            )
    elif out.exists() and (not out.is_dir() or any(p.name != "evidence" for p in out.iterdir())):
        raise DokimaError(f"{out} holds other files, so it is left alone. Choose another --out.")
    else:
        write_json(path, registration)


def default_ledger() -> Path:
    return user_state_path("dokima") / "ledger.jsonl"


@dataclass(frozen=True)
class Looks:
    """How often the ledger has seen these rows scored, this time included."""

    test: int
    sealed: int


def read_ledger(ledger: Path) -> list[Look]:
    try:
        lines = ledger.read_text("utf-8").splitlines() if ledger.exists() else []
        entries = [json.loads(line) for line in lines if line.strip()]
        if all(entry["corpus_digest"] and isinstance(entry["sealed"], list) for entry in entries):
            return entries
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise DokimaError(f"{ledger} is not a ledger. Name another with --ledger.")


def _amend(ledger: Path, change: Callable[[list[Look]], list[Look]]) -> list[Look]:
    with FileLock(ledger.with_name(f".{ledger.name}.lock")):
        entries = change(read_ledger(ledger))
        write_text(ledger, "".join(f"{json.dumps(each)}\n" for each in entries))
    return entries


def record_look(ledger: Path, corpus_digest: str, sealed: Collection[str], what: Mapping[str, Any]) -> Look:
    """Before any row is scored. `sealed` names sets by their hashes, so a new corpus resets no count."""
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    look = {
        "time": now,
        "id": secrets.token_hex(4),
        "corpus_digest": corpus_digest,
        "sealed": sorted(sealed),
        **what,
    }
    _amend(ledger, lambda entries: [*entries, look])
    return look


def record_result(ledger: Path, look: Look, gates: Mapping[str, str]) -> list[Look]:
    """Returns every look at the same test split or at any of the same sealed sets, oldest first."""
    judged = {**look, "gates": dict(gates)}
    entries = _amend(ledger, lambda entries: [judged if each == look else each for each in entries])
    return [each for each in entries if _same_test(each, look) or _same_sealed(each, look)]


def _same_test(one: Look, other: Look) -> bool:
    return bool(one["corpus_digest"] == other["corpus_digest"])


def _same_sealed(one: Look, other: Look) -> bool:
    return not set(one["sealed"]).isdisjoint(other["sealed"])


def count_looks(history: Collection[Look], look: Look) -> Looks:
    return Looks(
        sum(_same_test(each, look) for each in history), sum(_same_sealed(each, look) for each in history)
    )
