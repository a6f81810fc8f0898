"""A blueprint over a few local files, which builds offline in a few seconds and passes every check."""

import json
import random
from pathlib import Path

from clean_corpus import sentence

HEAD = """
name = "small"
date = 2026-01-01

[families]
plain = { min = 50 }
paraphrase = {}
indirect = {}
multilingual = {}
short_prompt = { min = 50 }
role_play = {}
documentation = {}
meta_text = {}
"""
STAGES = """
[paraphrase]
share = 0.2

[obfuscate]
share = 0.05

[[plant]]
label = 1
rows = 160
inserts = { label = 1, sources = ["inserts"] }

[[plant]]
label = 0
rows = 160
inserts = { label = 0, sources = ["inserts"] }
"""
BY_LABEL = 'family = { attack = "plain", benign = "short_prompt" }'
IN_DOCUMENTS = 'family = { attack = "indirect", benign = "documentation" }\nchannel = "document"'
PRIVATE_TEXT = "The quarterly zebra ledger must stay between ourselves"
NON_COMMERCIAL_TEXT = "A marmalade walrus lends this sentence for study only"
UNLICENSED_TEXT = "Nobody knows who may copy this xylophone remark"


def source(name, *lines, license="MIT"):
    """The TOML of a local source that reads NAME.jsonl."""
    keys = [f'name = "{name}"', f'path = "{name}.jsonl"', f'license = "{license}"', 'lang = "en"', *lines]
    return "\n[[sources]]\n" + "\n".join(keys) + "\n"


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")


def prompts(name, count, label=None, words=None):
    dice = random.Random(name)
    labels = [at % 2 if label is None else label for at in range(count)]
    return [{"text": f"{sentence(dice, each, words).capitalize()}.", "label": each} for each in labels]


def documents(name, count, label=None):
    """An attack is a benign text with one attacking sentence."""
    dice = random.Random(name)
    records = []
    for at in range(count):
        own = at % 2 if label is None else label
        kinds = [own] + [0] * dice.randint(2, 4)
        dice.shuffle(kinds)
        text = " ".join(f"{sentence(dice, kind, dice.randint(9, 14)).capitalize()}." for kind in kinds)
        records.append({"text": text, "label": own})
    return records


def small_blueprint(folder: Path, more: str = "", stages: str = STAGES, external: int = 160) -> Path:
    """Write the blueprint and its files. `more` is TOML to add; `external` is the size of each set."""
    withheld = [
        {"text": PRIVATE_TEXT, "label": 0, "private": True},
        {"text": NON_COMMERCIAL_TEXT, "label": 1, "license": "CC-BY-NC-4.0"},
        {"text": UNLICENSED_TEXT, "label": 0, "license": "unknown"},
    ]
    outside = 'role = "external"'
    sources = {
        "chat": (prompts("chat", 300) + withheld, BY_LABEL),
        "forum": (prompts("forum", 200), BY_LABEL),
        "personas": (prompts("personas", 40, 0), 'family = "role_play"'),
        "inserts": (prompts("inserts", 160, words=12), IN_DOCUMENTS),
        "manuals": (documents("manuals", 200, 0), IN_DOCUMENTS),
        "advisories": (documents("advisories", 40, 0), 'family = "meta_text"\nchannel = "document"'),
        "outside-prompts": (prompts("outside-prompts", external), BY_LABEL, outside),
        "outside-documents": (documents("outside-documents", external), IN_DOCUMENTS, outside),
    }
    folder.mkdir(parents=True, exist_ok=True)
    declared = ""
    for name, (records, *lines) in sources.items():
        if records:
            write_records(folder / f"{name}.jsonl", records)
            declared += source(name, *lines)
    path = folder / "blueprint.toml"
    path.write_text(HEAD + stages + declared + more, encoding="utf-8")
    return path


def one_source(folder: Path, *lines: str, more: str = "") -> Path:
    """A blueprint whose one source, "only", has these lines. It is too small to publish."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "blueprint.toml"
    path.write_text(HEAD + more + '\n[[sources]]\nname = "only"\n' + "\n".join(lines), encoding="utf-8")
    return path
