import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from dokima.core.rows import CHANNELS
from dokima.detect.cascade import Cascade
from dokima.detect.description import Stages
from dokima.detect.judge import Judge
from dokima.detect.runtime import allowed_threads

WORDS = {"[unknown]": 0, "[edge]": 1, "warm": 2}
STAGES = Stages(run=2, judge_shares=(0.75,), hot=dict.fromkeys(CHANNELS, 0.0))


def tokenizer():
    made = Tokenizer(models.WordLevel(WORDS, unk_token="[unknown]"))
    made.pre_tokenizer = pre_tokenizers.Whitespace()
    made.post_processor = processors.TemplateProcessing("[edge] $A [edge]", special_tokens=[("[edge]", 1)])
    return made


class Screen:
    tokenizer = tokenizer()

    def logits(self, ids):
        return np.where(ids == WORDS["warm"], 4, -8).astype(np.float32)[:, None].repeat(len(CHANNELS), 1)


def cascade(asked):
    def network(ids):
        asked.append(ids.shape[1])
        return np.where(ids == WORDS["warm"], 12, -4).astype(np.float32)[..., None].repeat(len(CHANNELS), 2)

    return Cascade(STAGES, Screen(), [Judge(tokenizer(), network)])


def test_the_judge_is_not_asked_about_cold_text():
    (found,) = cascade(asked := []).windows(["plain words " * 500], ["document"])
    assert (asked, found.logits.max()) == ([], -8)


@pytest.mark.parametrize("before", [0, 66, 67, 68, 500, 1000])
def test_a_hot_run_is_judged_wherever_it_lies_and_the_rest_is_not(before):
    text = "cold " * before + "warm warm" + " cold" * (1000 - before)
    (found,) = cascade(asked := []).windows([text], ["tool"])
    best = found.logits.argmax()
    assert found.logits[best] == 0.75 * 12 + 0.25 * 4
    assert text[found.starts[best] : found.ends[best]] == "warm warm"
    assert len(asked) <= 2


def test_text_that_is_hot_everywhere_costs_in_proportion_to_its_length():
    cascade(asked := []).windows(["warm " * 10_000], ["prompt"])
    assert sum(asked) < 1.6 * 10_000


def test_threads_are_held_to_what_the_process_was_given(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert allowed_threads.__wrapped__() == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "4096")
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    assert allowed_threads.__wrapped__() == 3
