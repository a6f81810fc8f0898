"""The encoder tier in torch: the first layers of a frozen base, a low-rank difference, and a head."""

import re
import warnings
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn
from transformers import AutoModel
from transformers.utils import logging as transformers_logging

from dokima.core.errors import DokimaError
from dokima.core.files import file_sha256, write_json
from dokima.core.rows import FORMAT_1_CHANNELS
from dokima.core.sweep import EncoderTrial
from dokima.detect.assembly import TOKENIZER, WEIGHTS, Base, base_file
from dokima.detect.model import TIER_FILES


class LowRank(nn.Module):
    """A frozen linear layer plus `up @ down` (LoRA; Hu et al. 2021)."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) * frozen.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, states: Tensor) -> Tensor:
        flat = states.flatten(0, -2)
        low = flat @ self.down.T
        summed: Tensor = self.frozen(flat).addmm_(low, self.up.T.to(low.dtype))
        return summed.view(*states.shape[:-1], -1)


class Tagger(nn.Module):
    def __init__(self, trial: EncoderTrial) -> None:
        super().__init__()
        transformers_logging.set_verbosity_error()  # it lists the layers that are left out on purpose
        transformers_logging.disable_progress_bar()
        self.weights_file = base_file(trial.base, trial.revision, WEIGHTS)
        self.tokenizer_file = base_file(trial.base, trial.revision, TOKENIZER)
        self.body = AutoModel.from_pretrained(
            trial.base,
            revision=trial.revision,
            num_hidden_layers=trial.layers,
            attn_implementation="eager",
            dtype=torch.float32,
        ).requires_grad_(False)
        self.body.pooler = None
        self.head = nn.Linear(self.body.config.hidden_size, len(FORMAT_1_CHANNELS))
        self.eval()  # for good: a sweep is too short for dropout to pay for its time

    def adapt(self, rank: int, frozen: torch.dtype = torch.float32) -> "Tagger":
        for name, module in list(self.body.named_modules()):
            if isinstance(module, nn.Linear):
                self.body.set_submodule(name, LowRank(module.to(frozen), rank))
        return self

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        logits: Tensor = self.head(self.body(input_ids=ids, attention_mask=mask).last_hidden_state)
        return logits

    def learnt(self) -> dict[str, Tensor]:
        return {name: value for name, value in self.named_parameters() if value.requires_grad}


def _keys_in_base(plain: Tagger, trial: EncoderTrial) -> dict[str, str]:
    """Found by value, because checkpoints name the same tensor in many ways."""
    tensors = plain.body.state_dict()
    found: dict[str, str] = {}
    with safe_open(plain.weights_file, "pt") as weights:
        for key in weights.keys():  # noqa: SIM118 (not a dict)
            stored = weights.get_tensor(key).float()
            found |= {f"body.{name}": key for name, value in tensors.items() if torch.equal(value, stored)}
    if lost := [name for name in tensors if f"body.{name}" not in found]:
        raise DokimaError(f"{trial.base} has no weights for {lost[0]}. Does it have {trial.layers} layers?")
    return found


def export_encoder(learnt: dict[str, Tensor], trial: EncoderTrial, folder: Path) -> None:
    plain = Tagger(trial)
    base_name, graph_name, difference_name, _ = TIER_FILES["encoder"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tracing warns of every branch
        torch.onnx.export(
            plain,
            (torch.full((1, 16), 5),),
            folder / graph_name,
            input_names=["ids"],
            dynamic_axes={"ids": {1: "tokens"}},
            export_params=False,
            do_constant_folding=False,
            opset_version=17,
            dynamo=False,
        )
    difference = {
        re.sub(r"\.(up|down)$", r".weight.\1", name): value.detach().cpu().half()
        for name, value in learnt.items()
    }
    (folder / difference_name).write_bytes(save(difference))
    hashes = {WEIGHTS: file_sha256(plain.weights_file), TOKENIZER: file_sha256(plain.tokenizer_file)}
    base = Base(name=trial.base, revision=trial.revision, sha256=hashes, tensors=_keys_in_base(plain, trial))
    write_json(folder / base_name, base.model_dump())
