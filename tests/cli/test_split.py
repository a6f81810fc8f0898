import json
import random

import pytest
from brute_force import prose


@pytest.fixture
def corpus(tmp_path):
    def write(attacks):
        dice, path = random.Random(0), tmp_path / "rows.csv"
        path.write_text("text,label\n" + "".join(f"{prose(dice, 9)},{int(n < attacks)}\n" for n in range(50)))
        return path

    return write


def test_json_sums_up_the_split(dokima_command, corpus, tmp_path):
    done = dokima_command("split", corpus(25), "--out", tmp_path / "out.csv", "--json", "--ratios", "80,0,20")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["mode"], summary["splits"]) == (0, "exact", {"train": 40, "test": 10})


def test_approximate_mode_says_so(dokima_command, corpus, tmp_path):
    done = dokima_command("split", corpus(25), "--out", tmp_path / "out.csv", "--approximate")
    assert "Approximate: MinHash alone missed an estimated 0" in done.stdout


def test_a_split_without_a_class_is_status_1(dokima_command, corpus, tmp_path):
    done = dokima_command("split", corpus(1), "--out", tmp_path / "out.csv")
    assert done.returncode == 1
    assert "test gets no attack row" in done.stdout


def test_the_input_is_never_overwritten(dokima_command, corpus):
    path = corpus(25)
    before = path.read_bytes()
    assert dokima_command("split", path, "--out", path).returncode == 2
    assert path.read_bytes() == before
