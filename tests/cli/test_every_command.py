"""What holds for all commands: their outputs, their terminal, and input that is nested too deeply."""

import csv
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from clean_corpus import clean_rows, external_rows, write_csv
from small_corpus import prompts, small_blueprint, write_records

import dokima
from dokima import DokimaError
from dokima.release.folder import hashes, read_data


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    built = dokima.build(
        small_blueprint(home, "\n[stop_rule]\ntransfer = { prompt = 0.9 }"), home / "release"
    )
    assert built.published
    return built.folder


@pytest.fixture
def rows(tmp_path):
    return write_csv(tmp_path / "rows.csv", [replace(row, source="Источник 源") for row in clean_rows(120)])


WRITERS = {
    "split": lambda rows, inside: dokima.split(rows, inside / "data" / "train.parquet"),
    "set aside": lambda rows, inside: dokima.split(rows, set_aside=inside / "aside.csv"),
    "audit page": lambda rows, inside: dokima.audit(rows, external=rows, html=inside / "report.html"),
    "findings": lambda rows, inside: dokima.audit(rows, external=rows, findings=inside / "findings.csv"),
    "evaluate": lambda rows, inside: dokima.evaluate(rows, len, external=rows, html=inside / "report.html"),
    "calibrate": lambda rows, inside: dokima.calibrate(rows, inside / "model"),
    "init": lambda rows, inside: dokima.init(inside),
    "build": lambda rows, inside: dokima.build(inside.resolve().parent, inside / "again"),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_nothing_is_written_inside_a_release(release, rows, tmp_path, writer):
    before, link = hashes(release), tmp_path / "link"
    link.symlink_to(release)
    with pytest.raises(DokimaError, match="inside a release"):
        WRITERS[writer](rows, link)
    assert hashes(release) == before


def test_a_releases_transfer_floor_is_not_applied_to_other_text(release):
    real = [{"text": row["text"]} for row in prompts("real", 60, 0)]
    real += [row | {"channel": "document"} for row in real]
    labels = {row.text: row.label for row in read_data(release)}
    result = dokima.evaluate(release, lambda text: labels.get(text, 0), external=real)
    assert result.detectors[0].checks["stop_rule"].status == "pass"


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_the_set_aside_sheet_holds_no_live_formula(tmp_path, suffix):
    both = [{"text": "=1+1", "label": label, "@note": " +A1", "number": -1.5} for label in (0, 1)]
    dokima.split(prompts("rows", 50) + both, set_aside=(path := tmp_path / f"aside.{suffix}"))
    with path.open(newline="") as file:
        first = next(csv.DictReader(file, delimiter="," if suffix == "csv" else "\t"))
    assert (first["text"], first["'@note"], first["number"]) == ("'=1+1", "' +A1", "-1.5")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_killed_as_it_writes_leaves_no_output_and_its_scratch_is_cleared(rows, tmp_path, number):
    program = (
        "import os; from pyarrow import csv; from dokima.cli.main import main; "
        f"csv.write_csv = lambda *_: os.kill(os.getpid(), {int(number)}); main()"
    )
    out = tmp_path / "out" / "split.csv"
    assert subprocess.run([sys.executable, "-c", program, "split", rows, "--out", out]).returncode
    assert [path.suffix for path in out.parent.iterdir()] == [".partial"] * (number == signal.SIGKILL)
    dokima.split(rows, out)
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("command", ["audit", "evaluate", "split", "init"])
def test_what_the_terminal_cannot_encode_is_escaped(dokima_command, rows, tmp_path, command):
    real = write_csv(
        tmp_path / "real.csv", [replace(r, source="Мир", label=1 - r.label) for r in external_rows()]
    )
    arguments = {"split": [rows, "--out", tmp_path / "Мир.csv"], "init": [tmp_path / "Мир"]}
    done = dokima_command(
        command, *arguments.get(command, [rows, "--external", real]), env={"PYTHONIOENCODING": "cp1252"}
    )
    assert done.returncode < 2 and "\\u041c\\u0438\\u0440" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("more", "lock"),
    [
        ("deep = " + "[" * 5000 + "]" * 5000, "{}"),
        ("deep = " + "{ a = " * 5000 + "1" + "}" * 5000, "{}"),
        ("where = '" + "(" * 5000 + "a" + ")" * 5000 + "'", "{}"),
        ("drop = '" + "(" * 5000 + "a" + ")" * 5000 + "'", "{}"),
        ("", "[" * 5000 + "]" * 5000),
    ],
    ids=["arrays", "tables", "query", "pattern", "lock"],
)
def test_a_deeply_nested_blueprint_is_refused_by_name(tmp_path, more, lock):
    path = small_blueprint(tmp_path, more)
    path.with_suffix(".lock").write_text(lock)
    with pytest.raises(DokimaError, match=r"blueprint\.(toml|lock)"):
        dokima.build(path, tmp_path / "out")


def test_a_build_keeps_the_splits_of_its_previous_release(release, tmp_path):
    path = small_blueprint(tmp_path)
    path.write_text(f"seed = 7\nprevious = '{release}'\n{path.read_text()}")
    write_records(tmp_path / "personas.jsonl", prompts("personas", 300, 0))
    before = {row.id: row.split for row in read_data(release)}
    after = {row.id: row.split for row in read_data(dokima.build(path, tmp_path / "out").folder)}
    common = before.keys() & after.keys()
    assert len(common) > 800 and all(before[name] == after[name] for name in common)
