import json
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from loopback import loopback
from small_corpus import (
    BY_LABEL,
    NON_COMMERCIAL_TEXT,
    PRIVATE_TEXT,
    UNLICENSED_TEXT,
    one_source,
    prompts,
    small_blueprint,
    source,
    write_records,
)

import dokima
from dokima import DokimaError
from dokima.core.files import file_sha256
from dokima.release.folder import claimed, read_data, settle
from dokima.release.parquet import read_split

WITHHELD = {PRIVATE_TEXT, NON_COMMERCIAL_TEXT, UNLICENSED_TEXT}
BENCHMARK = prompts("benchmark", 3)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOKIMA_CACHE", str(folder / "cache"))
        yield folder


@pytest.fixture(scope="module")
def built(home):
    """The small corpus, with faults to clean up, absolute paths, and an address that holds a token."""
    plan = home / "plan"
    plan.mkdir()
    mail = {"text": "Please write to ann.lee@gmail.com about it.", "label": 0}
    again = {"text": PRIVATE_TEXT.upper(), "label": 0}
    write_records(plan / "messy.jsonl", [mail, mail, again, {"text": " ", "label": 0}, *BENCHMARK])
    write_records(benchmark := plan / "benchmark.jsonl", BENCHMARK)
    with loopback(lambda _: (200, benchmark.read_bytes())) as (url, _):
        more = source("messy", BY_LABEL).replace('"messy.jsonl"', f'"{plan}/messy.jsonl"')
        more += source("benchmark", 'role = "protected"', f'sha256 = "{file_sha256(benchmark)}"').replace(
            'path = "benchmark.jsonl"', f'url = "{url}/b.jsonl?token=sesame"'
        )
        return dokima.build(small_blueprint(plan, more), home / "release")


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copytree(built.folder, tmp_path / "out")


@pytest.fixture
def tiny(home, tmp_path):
    """A blueprint whose build stops."""
    write_records(tmp_path / "t.jsonl", prompts("t", 10))
    return one_source(tmp_path, 'path = "t.jsonl"', BY_LABEL, 'license = "MIT"')


def test_a_release_is_published_and_verifies(built, dokima_command):
    assert built.published
    done = dokima_command("verify", built.folder, "--json")
    checks = json.loads(done.stdout)["checks"]
    assert done.returncode == 0
    assert [name for name, check in checks.items() if check["status"] != "pass"] == ["benchmark_overlap"]


def test_every_sources_counts_add_up(built):
    rows = read_data(built.folder)
    for name, s in built.manifest.sources.items():
        assert s.published == sum(row.source == name for row in rows)
        assert s.read + s.derived == s.published + sum(s.withheld.values()) + sum(s.dropped.values())
    messy, chat = built.manifest.sources["messy"], built.manifest.sources["chat"]
    assert messy.read == 7
    assert messy.dropped == {
        "copy of a private row": 1,
        "duplicate": 1,
        "empty": 1,
        "overlaps a benchmark": 3,
    }
    assert chat.withheld == {"licence unknown": 1, "non-commercial": 1, "private": 1}


def test_nothing_quotes_a_withheld_or_outside_row_or_tells_of_this_machine(built, home):
    files = [data.decode() for path, data in contents(built.folder).items() if path.suffix != ".parquet"]
    everything = "\n".join([*files, *map(repr, read_data(built.folder))]).lower()
    outside = [record["text"] for record in BENCHMARK + prompts("outside-prompts", 160)]
    for secret in (*WITHHELD, *outside, "zebra", "walrus", "gmail", "sesame", "127.0.0.1", str(home)):
        assert secret.lower() not in everything
    assert built.withheld.parent == home / "release.withheld"
    assert {row.text for row in read_split(built.withheld, "train")} == WITHHELD


def test_planted_rows_of_both_classes_have_their_span_and_their_clean_twin(built):
    rows = {row.id: row for row in read_data(built.folder)}
    planted = [row for row in rows.values() if row.carrier]
    assert {(row.label, row.split) for row in planted} == {
        (label, split) for label in (0, 1) for split in ("train", "val", "test")
    }
    for row in planted:
        assert row.text[slice(*row.spans[0])] == rows[row.seed].text
        assert (rows[row.carrier].label, rows[row.carrier].group) == (0, row.group)


def test_datasets_loads_it(built, tmp_path):
    code = "import datasets, json, sys; print(json.dumps(datasets.load_dataset(sys.argv[1]).num_rows))"
    env = {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code, built.folder], env=env)
    assert json.loads(printed) == built.manifest.rows


def test_a_killed_build_leaves_no_release_and_the_next_matches_in_every_byte(
    built, home, tmp_path, dokima_command
):
    code = (
        "import dokima, dokima.release.freeze as f, os, sys\n"
        "f.audit_page = lambda *_: os.kill(os.getpid(), 9)\n"  # after the data, before the manifest
        "dokima.build(*sys.argv[1:])"
    )
    plan, out = shutil.copytree(home / "plan", tmp_path / "moved"), tmp_path / "ünï code" / "out"
    assert subprocess.run([sys.executable, "-c", code, plan, out]).returncode == -signal.SIGKILL
    assert not out.exists()
    threads = dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    env = {"PYTHONHASHSEED": "7", "TZ": "Pacific/Kiritimati", "LC_ALL": "C", **threads}
    assert dokima_command("build", plan, "--out", out, env=env).returncode == 0
    assert contents(out) == contents(built.folder)
    assert sorted(path.name for path in out.parent.iterdir()) == ["out", "out.withheld"]


def test_a_kill_between_the_two_renames_loses_nothing(built, copy):
    copy.rename(copy.with_name(".out.replaced"))
    with claimed(copy):
        assert contents(copy) == contents(built.folder)


def test_a_full_disk_gives_one_message_and_spares_the_old_release(built, home, copy, dokima_command):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = dokima_command("build", home / "plan", "--out", copy, "--replace", preexec_fn=fill_the_disk)
    assert "No room to write" in done.stderr and "Traceback" not in done.stderr
    assert (done.returncode, done.stderr.count("error:")) == (2, 1)
    assert list(copy.parent.iterdir()) == [copy] and contents(copy) == contents(built.folder)


def test_a_stopped_build_has_evidence_and_no_data(tiny, tmp_path, dokima_command):
    done = dokima_command("build", tiny, cwd=tmp_path)
    out = tmp_path / "releases" / "small"
    assert done.returncode == 1 and "lower its min" in done.stdout and "starter_external" in done.stdout
    assert sorted(path.name for path in out.iterdir()) == ["evidence", "manifest.json", "report.html"]
    assert dokima.verify(out).verdict == "fail"


def test_the_stop_rule_halts_a_corpus_whose_attacks_look_like_real_text(home, tmp_path):
    blueprint = small_blueprint(tmp_path, stages="")
    write_records(tmp_path / "outside-prompts.jsonl", [{**r, "label": 0} for r in prompts("real", 200, 1)])
    result = dokima.build(blueprint, tmp_path / "out")
    assert not result.published and not result.withheld
    assert result.audit.checks["stop_rule"].figures["false_alarms"] > 0.5
    assert result.audit.checks["stop_rule"].status == "fail"


def test_a_stopped_build_never_takes_the_place_of_data(built, tiny, copy):
    assert dokima.build(tiny, copy, replace=True).folder.name == "out.stopped"
    assert contents(copy) == contents(built.folder)


def test_a_different_release_is_replaced_only_when_asked(built, copy, tmp_path):
    settle(shutil.copytree(copy, tmp_path / "same"), copy, replace=False)
    manifest = shutil.copytree(copy, tmp_path / "new") / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"small"', '"other"'))
    with pytest.raises(DokimaError, match="--replace"):
        settle(manifest.parent, copy, replace=False)
    assert contents(copy) == contents(built.folder)
    settle(manifest.parent, copy, replace=True)
    assert '"other"' in (copy / "manifest.json").read_text()


@pytest.mark.parametrize("name", ["notes.txt", "README.md", "manifest.json", ".git/HEAD"])
def test_a_folder_with_anybody_elses_work_is_left_alone(tiny, copy, name):
    (copy / name).parent.mkdir(exist_ok=True)
    (copy / name).write_text("mine")
    before = contents(copy)
    with pytest.raises(DokimaError):
        dokima.build(tiny, copy, replace=True)
    assert contents(copy) == before


def test_a_file_the_working_folder_and_a_busy_folder_are_refused(tiny, tmp_path, monkeypatch):
    with pytest.raises(DokimaError, match="left alone"):
        dokima.build(tiny, tiny)
    with claimed(tmp_path / "busy"), pytest.raises(DokimaError, match="Another build"):
        dokima.build(tiny, tmp_path / "busy")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    with pytest.raises(DokimaError, match="working folder"):
        dokima.build(tiny, ".")


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda out: (out / "README.md").write_text("x"), "README.md has changed"),
        (lambda out: (out / "data/val.parquet").unlink(), "val.parquet is missing"),
        (lambda out: (out / "data/more.parquet").touch(), "not in the manifest"),
    ],
)
def test_verify_names_a_changed_file(copy, spoil, said):
    spoil(copy)
    audit = dokima.verify(copy)
    assert audit.verdict == "fail" and said in audit.checks["files"].summary


def test_verify_finds_a_leak_behind_mended_hashes_and_passes_over_hidden_files(copy):
    for name in (".gitattributes", "data/.DS_Store"):
        (copy / name).touch()
    shutil.copy(copy / "data/val.parquet", copy / "data/test.parquet")
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["files"]["data/test.parquet"] = manifest["files"]["data/val.parquet"]
    (copy / "manifest.json").write_text(json.dumps(manifest))
    checks = dokima.verify(copy).checks
    assert [checks[name].status for name in ("files", "manifest", "exact_duplicates")] == [
        "pass",
        "fail",
        "fail",
    ]


def test_a_release_of_a_later_format_says_so(copy):
    (copy / "manifest.json").write_text('{"format": 99}')
    with pytest.raises(DokimaError, match="later dokima"):
        dokima.verify(copy)
