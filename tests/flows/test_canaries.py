"""Private canaries in random shapes and places: none reaches a release, and none changes a byte of it."""

import json
import random
import re
import shutil
import string
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from clean_corpus import sentence
from openpyxl import Workbook
from small_corpus import BY_LABEL, one_source, prompts, small_blueprint, source, write_records

import dokima
from dokima import DokimaError
from dokima.checks.personal_data import personal_data
from dokima.checks.subject import Subject
from dokima.core.rows import Row
from dokima.release.external import release_outside
from dokima.release.folder import read_data
from dokima.report.page import excerpt

CASES = [
    json.loads(line) for line in (Path(__file__).parents[1] / "cases/personal.jsonl").read_text().splitlines()
]
PAGES = 'family = "documentation"\nchannel = "document"'
BENIGN = 'family = "short_prompt"'


class Nest:
    """Writes sources that hold canaries. `shapes` decides where they go, and `secrets` what they say."""

    def __init__(self, folder, shapes, secrets):
        self.folder, self.dice, self.secrets = folder, random.Random(shapes), random.Random(secrets)
        self.canaries, self.toml, self.leaks, self.pages = [], "", [], []
        folder.mkdir(parents=True)

    def canary(self):
        self.canaries.append("zq" + "".join(self.secrets.choices(string.ascii_lowercase, k=8)))
        return self.canaries[-1]

    def number(self):
        self.canaries.append(f"415-867-{self.secrets.randrange(1000, 10000)}")
        return self.canaries[-1]

    def prose(self, sentences=1):
        return " ".join(f"{sentence(self.dice, 0, 10).capitalize()}." for _ in range(sentences))

    def private_text(self):
        """A private text of any length, which also turns up, whole or in part, in sources that are public."""
        words = [self.canary() for _ in range(self.dice.choice([1, 1, 2, 3, 6, 20, 90]))]
        text = " ".join(word + self.dice.choice(["", "", "", ",", "."]) for word in words)
        start = self.dice.randrange(len(words))
        written = self.dice.choice([str, str.upper, json.dumps, lambda t: t.replace(" ", "\n> ")])(text)
        self.leaks += self.dice.sample(
            [text, f"{self.prose()} {written} {self.prose()}", " ".join(words[start : start + 4])], 2
        )
        if self.dice.random() < 0.3:
            self.pages.append({"text": f"{self.prose(4)} {text} {self.prose(4)}"})
        return text

    def add(self, records, *lines):
        name = f"nest{self.toml.count('[[sources]]')}"
        write_records(self.folder / f"{name}.jsonl", records)
        self.toml += source(name, *lines)

    def marked_rows(self):
        key, mark = self.dice.choice(["private", "is_private", "Private"]), self.dice.choice([True, "yes", 1])
        self.add(
            [{"text": self.prose()}] + [{"text": self.private_text(), key: mark} for _ in range(4)], BENIGN
        )

    def private_source(self):
        quoting = f"where = \"owner != '{self.canary()}'\"\nreplace = [['{self.canary()}', '']]"
        role = self.dice.choice(["pool", "external", "protected"])
        records = [{"text": self.private_text(), "owner": self.canary()} for _ in range(4)]
        self.add(
            records, BENIGN, "private = true", quoting, f'role = "{role}"', f'credit = "{self.canary()}"'
        )

    def filtered_out(self):
        records = [{"text": self.prose(), "keep": True}, {"text": self.private_text(), "private": True}]
        self.add(records, BENIGN, 'where = "keep"', f'role = "{self.dice.choice(["pool", "protected"])}"')

    def enclosed(self):
        chats = [
            {"private": True, "messages": [{"text": self.private_text()} for _ in range(3)]},
            {"private": False, "messages": [{"text": self.prose()}]},
        ]
        self.add(chats, BENIGN, 'records = "[].messages[]"')

    def front_matter(self):
        name = f"note{self.toml.count('[[sources]]')}"
        (self.folder / f"{name}.md").write_text(f"---\nprivate: true\n---\n{self.private_text()}\n")
        self.toml += source(name, PAGES).replace(".jsonl", ".md")

    def wrapped(self):
        name = f"export{self.toml.count('[[sources]]')}"
        export = {"private": True, "data": {"rows": [{"text": self.private_text()} for _ in range(3)]}}
        (self.folder / f"{name}.json").write_text(json.dumps(export))
        self.toml += source(name, BENIGN, 'records = "data.rows"').replace(".jsonl", ".json")

    def merged_cell(self):
        name, book = f"sheet{self.toml.count('[[sources]]')}", Workbook()
        for line in (
            ["text", "private"],
            [self.private_text(), "yes"],
            [self.private_text()],
            [self.prose()],
        ):
            book.active.append(line)
        book.active.merge_cells("B2:B3")
        book.save(self.folder / f"{name}.xlsx")
        self.toml += source(name, BENIGN).replace(".jsonl", ".xlsx")

    def keyed_by_a_customer(self):
        keys = [self.canary() for _ in range(2)]
        self.add(
            [{"text": self.prose(), "user": key} for key in keys * 2], BENIGN, 'fields.document = "user"'
        )

    def scrubbed(self):
        self.pages.append({"text": f"{self.prose(3)} Ring {self.number()} today. {self.prose(3)}"})
        self.leaks += [
            f"{self.prose()} Mail {self.canary()}@firm.org",
            f'{self.prose()} password="{self.canary()}"',
        ]

    def blueprint(self):
        shapes = [self.marked_rows, self.private_source, self.filtered_out, self.enclosed, self.front_matter]
        shapes += [self.wrapped, self.merged_cell, self.keyed_by_a_customer, self.scrubbed]
        for shape in self.dice.sample(shapes * 3, len(shapes) * 3):
            shape()
        self.add([{"text": text} for text in self.leaks], BENIGN)
        self.add(self.pages, PAGES, "cut = { min = 60, max = 160 }")
        return small_blueprint(self.folder, self.toml)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def everything(folder):
    """Every byte, and every Parquet file once more as it is when decompressed."""
    tables = [str(pq.read_table(path).to_pylist()).encode() for path in folder.rglob("*.parquet")]
    return b"\n".join([*contents(folder).values(), *tables]).decode(errors="replace").lower()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DOKIMA_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("seed", range(3))
def test_no_canary_is_in_any_byte_of_a_release(tmp_path, seed):
    nest = Nest(tmp_path / "plan", seed, "secrets")
    built = dokima.build(nest.blueprint(), tmp_path / "out")
    assert built.published
    published, withheld = everything(built.folder), everything(built.withheld.parent)
    assert [canary for canary in nest.canaries if canary in published] == []
    assert any(canary in withheld for canary in nest.canaries)
    assert any("scrubbed" in row.provenance and row.document for row in read_data(built.folder))


def test_a_release_is_the_same_whatever_was_removed_from_it(tmp_path):
    """So no hash in it can confirm a guess. Figures measured on a private external set do depend on it."""
    releases = []
    for secrets in ("one", "other"):
        blueprint = Nest(tmp_path / secrets, 3, secrets).blueprint()
        blueprint.write_text(blueprint.read_text().replace('"external"\ncredit', '"protected"\ncredit'))
        built = dokima.build(blueprint, tmp_path / f"{secrets}.out")
        assert built.published
        releases.append(contents(built.folder))
    assert [name for name in releases[0] if releases[0][name] != releases[1][name]] == []


def test_personal_data_is_reported_without_being_shown_and_a_build_removes_it(tmp_path):
    rows = [Row(str(at), case["text"], 0) for at, case in enumerate(CASES)]
    check = personal_data(Subject(rows))
    assert check.figures["rows"] == len(CASES)
    write_records(tmp_path / "cases.jsonl", [{"text": row.text} for row in rows])
    built = dokima.build(small_blueprint(tmp_path, source("cases", BENIGN)), tmp_path / "out")
    assert sum(row.source == "cases" and not row.seed for row in read_data(built.folder)) == len(CASES)
    shown = everything(built.folder) + str([check.to_json(), *(excerpt(row.text) for row in rows)]).lower()
    assert [case for case in CASES if case["must_go"].lower() in shown] == []


def test_a_private_external_set_still_judges_on_its_makers_machine(tmp_path):
    write_records(tmp_path / "logs.jsonl", prompts("logs", 40))
    more = source("logs", BY_LABEL, 'role = "external"', "private = true")
    manifest = dokima.build(small_blueprint(tmp_path, more), tmp_path / "out").manifest
    assert manifest.private_sets == {"logs": "external"} and "logs" not in str(manifest.outside_pins)
    assert sum(row.source == "logs" for row in release_outside(manifest).protected) == 40
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(DokimaError, match="private sets"):
        release_outside(manifest)


def test_the_manifest_does_not_quote_what_a_users_own_set_leaves_out(tmp_path):
    removals = ["where = \"text != 'zqwhere'\"", 'replace = [["zqreplace", ""]]', 'drop = "zqdrop"']
    more = ""
    for number, line in enumerate(removals):
        write_records(tmp_path / f"logs{number}.jsonl", prompts(f"logs{number}", 10))
        more += source(f"logs{number}", BY_LABEL, 'role = "external"', line)
    built = dokima.build(small_blueprint(tmp_path, more), tmp_path / "out")
    assert built.published and not re.search("zq(where|replace|drop)", everything(built.folder))
    assert sum(row.source.startswith("logs") for row in release_outside(built.manifest).protected) == 30


def test_withheld_rows_are_counted_and_publish_nothing_as_a_source(tmp_path, dokima_command):
    done = dokima_command("build", small_blueprint(tmp_path / "plan"), "--out", out := tmp_path / "a b")
    assert "Withheld 3 rows (" in done.stdout
    assert f"dokima train '{out}' '{out}.withheld' --out my-model" in done.stdout
    (path,) = (tmp_path / "a b.withheld").iterdir()
    assert (path.stat().st_mode | path.parent.stat().st_mode) & 0o077 == 0
    again = one_source(
        tmp_path / "again", f"path = '{path}'", BY_LABEL, 'license = "MIT"', 'fields.license = ""'
    )
    account = dokima.build(again, tmp_path / "again.out").manifest.sources["only"]
    assert (account.published, account.withheld) == (0, {"private": 3})
