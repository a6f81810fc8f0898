import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from safetensors.numpy import load_file
from small_corpus import PRIVATE_TEXT, prompts, small_blueprint
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import BertConfig, BertModel

import dokima
from dokima.core.errors import DokimaError
from dokima.core.locks import alone_in
from dokima.release.folder import read_data
from dokima.train.start import load_start

SWEEP = """
[sweep]
hold_out = ["forum"]
fast = [{{ epochs = 0 }}, {{ epochs = 2 }}]
encoder = [{{ base = '{base}', layers = 1, rank = 4, steps = 120, learning_rate = 0.01 }}]
"""


def write_tiny_encoder(folder):
    tokenizer = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    trainer = trainers.WordLevelTrainer(special_tokens=["[PAD]", "[UNK]", "[CLS]", "[SEP]"])
    tokenizer.train_from_iterator((record["text"] for record in prompts("words", 2000)), trainer)
    frame = [("[CLS]", 2), ("[SEP]", 3)]
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", special_tokens=frame)
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=tokenizer.get_vocab_size(), **sizes)).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    home = tmp_path_factory.mktemp("training")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOKIMA_CACHE", str(home / "cache"))
        write_tiny_encoder(home / "base")
        blueprint = small_blueprint(home / "sources", SWEEP.format(base=home / "base"), external=500)
        built = dokima.build(blueprint, home / "release")
        shutil.rmtree(home / "sources")  # training finds the external sets by their pins
        yield built.folder


@pytest.fixture(scope="module")
def trained(release):
    return dokima.train_detector(release, release.parent / "fast", ledger=release.parent / "ledger.jsonl")


def figure(training, name):
    return next(figure for figure in training.figures if figure.name == name)


def test_the_better_trial_wins_and_is_the_model_that_scans(trained):
    assert [trial.settings["epochs"] for trial in trained.trials] == [2, 0]
    assert figure(trained, "AUROC, external prompts").estimate.value > 0.9
    attacks, benign = ([record["text"] for record in prompts("new", 100, label)] for label in (1, 0))
    blocked = [
        sum(v.blocked for v in dokima.Detector(trained.folder).scan_many(t)) for t in (attacks, benign)
    ]
    assert blocked[0] > 50
    assert blocked[1] < 10


def test_the_card_and_the_report_give_the_gates_beside_the_baselines(trained):
    card, report = ((trained.folder / name).read_text("utf-8") for name in ("README.md", "report.html"))
    for page in (card, report):
        assert str(figure(trained, "recall, the test split")) in page
        assert all(name in page for name in ("model alone", "rules alone", "n-gram probe", "G7"))
        assert PRIVATE_TEXT not in page
    assert "G4 too few samples" in card


def test_a_rerun_refits_nothing_counts_a_look_and_exits_1_for_a_gate_not_passed(
    trained, release, dokima_command, tmp_path
):
    (tmp_path / "rival.py").write_text("def judge(text):\n    return float(len(text) % 2)\n")
    ledger, rival = release.parent / "ledger.jsonl", f"{tmp_path / 'rival.py'}:judge"
    fitted = (trained.trials[0].folder / "linear.safetensors").stat().st_mtime_ns
    done = dokima_command(
        "train", release, "--out", trained.folder, "--ledger", ledger, "--compare", rival, "--json"
    )
    assert done.returncode == 1, done.stderr
    result = json.loads(done.stdout)
    assert result["looks"] == {"test": 2, "sealed": 2}
    assert result["others"][rival][0]["value"] == pytest.approx(0.5, abs=0.15)
    assert (trained.trials[0].folder / "linear.safetensors").stat().st_mtime_ns == fitted


def test_the_registration_comes_before_the_first_fit_and_no_look_before_the_choice(
    release, tmp_path, monkeypatch
):
    def killed(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("dokima.train.sweep.fit_stages", killed)
    with pytest.raises(KeyboardInterrupt):
        dokima.train_detector(release, tmp_path / "model", ledger=tmp_path / "ledger")
    registration = json.loads((tmp_path / "model/evidence/registration.json").read_text())
    assert (
        registration["corpus_digest"] == json.loads((release / "manifest.json").read_text())["corpus_digest"]
    )
    assert (registration["gates"]["G2"]["test"], len(registration["grid"])) == (0.9, 2)
    assert not (tmp_path / "ledger").exists()


def test_another_run_or_other_files_in_the_folder_are_left_alone(trained, release, tmp_path):
    with pytest.raises(DokimaError, match="another corpus, tier"):
        dokima.train_detector(release, trained.folder, tier="encoder")
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(DokimaError, match="holds other files"):
        dokima.train_detector(release, tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_a_release_that_was_changed_is_not_trained_on(release, tmp_path):
    shutil.copytree(release, tmp_path / "copy")
    shutil.copy(release / "data/test.parquet", tmp_path / "copy/data/train.parquet")
    with pytest.raises(DokimaError, match=r"train\.parquet has changed"):
        dokima.train_detector(tmp_path / "copy", tmp_path / "model")


def test_two_runs_cannot_share_an_output(release, tmp_path):
    with alone_in(tmp_path / "model", ""), pytest.raises(DokimaError, match="Another run"):
        dokima.train_detector(release, tmp_path / "model", look=False)


def test_a_trial_that_other_code_made_is_not_reused_and_no_look_is_taken_unasked(
    release, tmp_path, monkeypatch
):
    (grid := tmp_path / "grid.toml").write_text("fast = [{ epochs = 0 }]")
    options = {"grid": grid, "look": False, "ledger": tmp_path / "ledger"}
    first = dokima.train_detector(release, tmp_path / "model", **options)
    monkeypatch.setattr("dokima.train.sweep._code_digest", lambda: "later code")
    second = dokima.train_detector(release, tmp_path / "model", **options)
    assert first.trials[0].folder != second.trials[0].folder
    assert not (second.figures or second.passed or (tmp_path / "ledger").exists())


def test_rows_that_the_starting_model_learnt_from_judge_nothing(trained, release):
    rows, start = read_data(release), load_start([trained.folder])
    learnt = next(row for row in rows if row.split == "train" and row.source != "forum")
    fresh = [row for row in rows if row.split == "test"]
    assert start.unseen([*fresh, learnt, replace(learnt, text="another text of its group")]) == fresh
    assert trained.info.started_from in (trained.folder / "README.md").read_text("utf-8")


def test_training_the_fast_tier_needs_no_torch(release, tmp_path):
    script = (
        "import sys, dokima; dokima.train_detector(*sys.argv[1:], look=False); print('torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, release, tmp_path / "model"], capture_output=True)
    assert done.stdout.strip() == b"False", done.stderr


def test_a_judge_trains_exports_and_teaches_a_small_network(trained, release, tmp_path):
    options = {"ledger": tmp_path / "ledger", "changed": "A judge was added."}
    training = dokima.train_detector(
        release, tmp_path / "judge", tier="encoder", start=trained.folder, **options
    )
    assert figure(training, "AUROC, external prompts").estimate.value > 0.8
    assert figure(training, "the export agrees with the trained model").estimate.value > 0.95
    assert "A judge was added." in (tmp_path / "judge/README.md").read_text("utf-8")
    stored = load_file(tmp_path / "judge/judge1.safetensors")
    assert all(name.endswith((".up", ".down")) or name.startswith("head.") for name in stored)

    small = "steps = 40, width = 16, dilations = [1], taught_windows = 200, epochs = 0, network_rate = 0.01"
    (tmp_path / "grid.toml").write_text(
        f"fast = [{{ {small}, vector_bases = ['{release.parent / 'base'}'] }}]"
    )
    options = {"start": tmp_path / "judge", "grid": tmp_path / "grid.toml", "look": False}
    (student,) = dokima.train_detector(release, tmp_path / "student", **options).trials
    assert student.aurocs["validation, prompts"] > 0.8
    assert sum(student.agrees) >= 0.99 * len(student.agrees)
