"""A judge on each architecture of base, from transformers through the export to the stored ONNX."""

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel

from dokima.core.sweep import EncoderTrial
from dokima.detect.judge import load_judge
from dokima.train.networks.judge import Encoder, JudgeTagger, export_judge

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *"abcdefgh"]


def write_base(folder, architecture):
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    frame = [("[CLS]", 2), ("[SEP]", 3)]
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", special_tokens=frame)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = AutoConfig.for_model(architecture, vocab_size=len(WORDS), pad_token_id=0, **sizes)
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))


@pytest.mark.parametrize("architecture", ["bert", "modernbert"])
def test_the_stored_judge_gives_the_trained_logits_at_any_length(tmp_path, monkeypatch, architecture):
    monkeypatch.setenv("DOKIMA_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)
    write_base(tmp_path / "base", architecture)
    trial = EncoderTrial(base=str(tmp_path / "base"), layers=2, rank=2)
    tagger = JudgeTagger(Encoder(trial), trial)
    for weights in tagger.learnt().values():
        weights.data.normal_(0, 0.2)

    ids = torch.randint(4, len(WORDS), (2, 150))
    present = torch.arange(150) < torch.tensor([[150], [5]])
    trained = tagger.eval()(ids, present).detach().numpy()
    files = [tmp_path / name for name in ("judge.json", "judge.onnx", "judge.safetensors")]
    export_judge(tagger, trial, files)
    stored = load_judge(*files)

    for row, length in enumerate((150, 5)):
        logits, _ = stored.read(" ".join(WORDS[at] for at in ids[row, :length]))
        expected = trained[row, :length]
        assert np.abs(logits - expected).mean() < 0.1 * expected.std()  # int8 rounds the weights
