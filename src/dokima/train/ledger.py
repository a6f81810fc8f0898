"""What is written down so that it cannot be changed afterwards: the registration, and each look."""

import datetime
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_state_path

from dokima.core.errors import DokimaError
from dokima.core.files import write_json, write_text
from dokima.release.manifest import Manifest

REGISTRATION = "evidence/registration.json"


def register(out: Path, manifest: Manifest, tier: str) -> None:
    """Before the first fit. A run resumes only under the very same registration."""
    sweep = manifest.sweep.model_dump(mode="json")
    registration = {
        "corpus": manifest.name,
        "corpus_digest": manifest.corpus_digest,
        "seed": manifest.seed,
        "tier": tier,
        "gates": manifest.gates.model_dump(mode="json"),
        "grid": sweep[tier],
        "hold_out": sweep["hold_out"],
        "false_alarms": sweep["false_alarms"],
    }
    path = out / REGISTRATION
    if path.exists():
        if json.loads(path.read_bytes()) != registration:
            raise DokimaError(
                f"{out} holds a run of another corpus, tier, grid or gates. Choose another --out."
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


def read_ledger(ledger: Path) -> list[dict[str, Any]]:
    try:
        lines = ledger.read_text("utf-8").splitlines() if ledger.exists() else []
        entries = [json.loads(line) for line in lines if line.strip()]
        if all(entry["corpus_digest"] and isinstance(entry["sealed"], list) for entry in entries):
            return entries
    except (ValueError, KeyError, TypeError):
        pass
    raise DokimaError(f"{ledger} is not a ledger. Name another with --ledger.")


def record_look(ledger: Path, corpus_digest: str, sealed: Collection[str], what: Mapping[str, Any]) -> Looks:
    """`sealed` names the sealed sets by their files' hashes, so that a new corpus resets no count."""
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    entry: dict[str, Any] = {"time": now, "corpus_digest": corpus_digest, "sealed": sorted(sealed), **what}
    with FileLock(ledger.with_name(f".{ledger.name}.lock")):
        entries = [*read_ledger(ledger), entry]
        write_text(ledger, "".join(f"{json.dumps(each)}\n" for each in entries))
    return Looks(
        sum(each["corpus_digest"] == corpus_digest for each in entries),
        sum(not set(each["sealed"]).isdisjoint(sealed) for each in entries),
    )
