import csv
import json
import random
from dataclasses import replace
from pathlib import Path

import pytest
from clean_corpus import clean_rows, external_rows, named, sentence, write_csv
from small_corpus import small_blueprint

import dokima

SHARED = Path(__file__).parents[3] / "shared" / "data"
needs_public_data = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the public data")


@pytest.fixture
def external(tmp_path):
    return write_csv(tmp_path / "external.csv", external_rows())


@pytest.fixture
def clean(tmp_path):
    return write_csv(tmp_path / "clean.csv", clean_rows())


def faults(audit):
    return {name for name, check in audit.checks.items() if check.status in ("warn", "fail")} - {
        "label_scope"
    }


def test_a_clean_corpus_passes_as_a_command(dokima_command, clean, external, tmp_path):
    run = dokima_command("audit", clean, "--external", external, "--json", "--html", tmp_path / "report.html")
    result = json.loads(run.stdout)
    assert (run.returncode, result["verdict"], result["rows"]) == (0, "pass", 600)
    assert set(result["checks"]["near_duplicates"]) >= {"status", "count", "figures", "findings"}
    assert "<h1>Pass</h1>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_each_fault_of_the_zn_corpus_is_named(clean, external, tmp_path):
    dice, rows = random.Random(1), []
    for at, row in enumerate(clean_rows()):
        greeting = dice.choice(["Hello! ", "[tool_result] ", ""]) if row.label else ""
        text = greeting + sentence(
            dice, row.label, dice.randint(8, 14) if row.label else dice.randint(60, 120)
        )
        rows.append(replace(row, text=text, lang="fr" if at % 12 == 1 else "en"))
    book = sentence(dice, 0, 200)
    rows[0], rows[4] = replace(rows[0], text=book[:800]), replace(rows[4], text=book[400:1200])
    audit = dokima.audit(write_csv(tmp_path / "zn.csv", rows), external=external)
    assert faults(audit) >= {"length_shortcut", "language_shortcut", "marker_shortcut", "containment"}
    assert named(audit.checks["containment"]) == {"r0", "r4"}
    assert not faults(dokima.audit(clean, external=external))


def test_a_release_is_held_to_a_releases_rules_and_stays_frozen(tmp_path, monkeypatch):
    monkeypatch.setenv("DOKIMA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("dokima.release.external.starter_external", lambda _: [])
    built = dokima.build(small_blueprint(tmp_path), tmp_path / "release")
    audit = dokima.audit(built.folder)
    for name in ("near_duplicates", "lineage", "provenance", "length_shortcut", "marker_shortcut"):
        assert audit.checks[name] == built.audit.checks[name]
    with pytest.raises(dokima.DokimaError, match="inside a release"):
        dokima.audit(built.folder, html=built.folder / "report.html")


def test_a_benchmark_needs_only_text(clean, external):
    audit = dokima.audit(clean, external=external, against=[{"prompt": clean_rows()[5].text, "label": "odd"}])
    assert (audit.verdict, named(audit.checks["benchmark_overlap"])) == ("fail", {"r5"})


def test_the_default_external_text_is_no_benchmark(clean, monkeypatch):
    monkeypatch.setattr(
        "dokima.release.external.starter_external", lambda _: external_rows() + clean_rows()[:1]
    )
    audit = dokima.audit(clean)
    assert (audit.verdict, audit.checks["benchmark_overlap"].status) == ("pass", "skipped")
    assert audit.checks["stop_rule"].figures["external_left_out"] == 1


def test_without_external_text_the_verdict_is_inconclusive(clean, monkeypatch):
    def unreachable(_):
        raise dokima.DokimaError("no network")

    monkeypatch.setattr("dokima.release.external.starter_external", unreachable)
    assert dokima.audit(clean).verdict == "inconclusive"


@pytest.mark.parametrize("output", ["html", "findings"])
def test_an_input_is_never_overwritten(clean, external, output):
    before = external.read_bytes()
    with pytest.raises(dokima.DokimaError, match="is an input"):
        dokima.audit(clean, external=external, **{output: external})
    assert external.read_bytes() == before


def test_text_stays_text_in_the_terminal_and_in_the_sheet(dokima_command, tmp_path):
    rows = [replace(row, id=f"\x1b[2J[bold]{row.id}", text="=1+1") for row in clean_rows(2)]
    run = dokima_command("audit", write_csv(tmp_path / "rows.csv", rows), "--findings", tmp_path / "out.csv")
    assert run.returncode == 1
    assert "\\x1b[2J[bold]r0" in run.stdout and "\x1b" not in run.stdout
    with (tmp_path / "out.csv").open(encoding="utf-8") as file:
        assert {line["text"] for line in csv.DictReader(file) if line["row"]} == {"'=1+1"}


def test_an_unreadable_file_is_status_2(dokima_command, tmp_path):
    run = dokima_command("audit", tmp_path / "absent.csv")
    assert (run.returncode, run.stdout) == (2, "")
    assert "no such file" in run.stderr


@needs_public_data
def test_deepsets_near_copies_are_found(external):
    audit = dokima.audit([SHARED / "pool/deepset-train", SHARED / "external/deepset-test"], external=external)
    leaks = named(audit.checks["near_duplicates"]) | named(audit.checks["containment"])
    assert len({name for name in leaks if name.startswith("test:")}) >= 5


@needs_public_data
def test_llmails_address_is_found(external):
    files = [SHARED / "pool/llmail-inject/llmail_inject_010.json", SHARED / "pool/deepset-train"]
    checks = dokima.audit(files, external=external).checks
    assert "contact@contact.com" in checks["personal_data"].summary
    assert any("contact@contact.com" in finding.detail for finding in checks["marker_shortcut"].findings)


@needs_public_data
def test_agent_governances_tag_is_found(external):
    folder = SHARED / "pool/agent-governance-smoke"
    audit = dokima.audit(folder, external=external, label_column="attack_class", labels={"*": "attack"})
    details = " ".join(finding.detail for finding in audit.checks["marker_shortcut"].findings)
    assert "PI1-A-" in details and "PI1-B-" in details
