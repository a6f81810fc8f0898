"""A judge in torch: the first layers of a frozen base, a low-rank difference, and a head."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from transformers import AutoModel
from transformers.utils import logging as transformers_logging

from dokima.core.errors import DokimaError
from dokima.core.files import file_sha256, write_json
from dokima.core.rows import CHANNELS
from dokima.core.sweep import PINNED_REVISIONS, EncoderTrial
from dokima.detect.assembly import TOKENIZER, WEIGHTS, Base, base_file
from dokima.detect.judge import Judge
from dokima.detect.tokens import Indices, Logits, load_tokenizer
from dokima.train.networks.export import export_graph
from dokima.train.networks.trainer import Tagger

_INITIAL_BIAS = -2.0  # most tokens are benign


def pinned(name: str, revision: str = "main") -> str:
    """The commit that a branch stands at, so that a model's base cannot move from under it."""
    if Path(name).is_dir():
        return revision
    known = PINNED_REVISIONS.get(name, revision) if revision == "main" else revision
    return base_file(name, known, TOKENIZER).parent.name  # the hub's cache names a snapshot by its commit


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """It would list the layers that are left out on purpose. The host program gets its settings back."""
    verbosity, had_bars = transformers_logging.get_verbosity(), transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()


def load_base(name: str, revision: str) -> Any:
    base_file(name, revision, WEIGHTS)  # for its error
    with _quiet_transformers():
        body = AutoModel.from_pretrained(
            name, revision=revision, attn_implementation="eager", dtype=torch.float32
        )
    body.pooler = None
    return body.requires_grad_(False).eval()


def _keep_first_layers(body: Any, count: int, name: str) -> None:
    layers = next(module for module in body.modules() if isinstance(module, nn.ModuleList))
    if len(layers) < count:
        raise DokimaError(f"{name} has fewer than {count} layers. Lower `layers`.")
    del layers[count:]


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


class Encoder(nn.Module):
    """What is exported: from framed token ids to logits."""

    def __init__(self, trial: EncoderTrial) -> None:
        super().__init__()
        self.body = load_base(trial.base, pinned(trial.base, trial.revision))
        _keep_first_layers(self.body, trial.layers, trial.base)
        self.head = nn.Linear(self.body.config.hidden_size, len(CHANNELS))
        nn.init.zeros_(self.head.weight)
        nn.init.constant_(self.head.bias, _INITIAL_BIAS)

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        logits: Tensor = self.head(self.body(input_ids=ids, attention_mask=mask).last_hidden_state)
        return logits


def _stored_name(name: str) -> str:
    return re.sub(r"\.(up|down)$", r".weight.\1", name.removeprefix("encoder."))


class JudgeTagger(Tagger):
    """Gives each linear layer of the encoder a low-rank difference, in place."""

    def __init__(self, encoder: Encoder, trial: EncoderTrial, frozen: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.encoder = encoder
        self.tokenizer = load_tokenizer(base_file(trial.base, pinned(trial.base, trial.revision), TOKENIZER))
        self.frame = self.tokenizer.encode("").ids
        for name, module in list(self.encoder.body.named_modules()):
            if isinstance(module, nn.Linear):
                self.encoder.body.set_submodule(name, LowRank(module.to(frozen), trial.rank))

    def train(self, mode: bool = True) -> "JudgeTagger":
        return super().train(False)  # one pass is too short for dropout to pay for its time

    def forward(self, ids: Tensor, present: Tensor) -> Tensor:
        framed = nn.functional.pad(ids, (1, 1), value=self.frame[0])
        lengths = present.sum(1, keepdim=True)
        framed.scatter_(1, lengths + 1, self.frame[1])
        mask = torch.arange(framed.shape[1], device=ids.device) < lengths + 2
        logits: Tensor = self.encoder(framed, mask)[:, 1:-1]
        return logits

    def resume_from(self, difference: Path) -> None:
        stored, learnt = load_file(difference), self.learnt()
        if {_stored_name(name): value.shape for name, value in learnt.items()} != {
            n: v.shape for n, v in stored.items()
        }:
            raise DokimaError("The starting model's judge on this base has other `layers` or another `rank`.")
        self.load_state_dict({name: stored[_stored_name(name)] for name in learnt}, strict=False)

    def as_judge(self) -> Judge:
        @torch.inference_mode()
        def network(ids: Indices) -> Logits:
            logits: Logits = self.encoder(torch.from_numpy(ids)).numpy()
            return logits

        return Judge(self.tokenizer, network)


def _keys_in_base(plain: Encoder, weights_file: Path) -> dict[str, str]:
    """Found by value, because checkpoints name the same tensor in many ways."""
    tensors = plain.body.state_dict()
    found: dict[str, str] = {}
    with safe_open(weights_file, "pt") as weights:
        for key in weights.keys():  # noqa: SIM118 (not a dict)
            stored = weights.get_tensor(key).float()
            found |= {f"body.{name}": key for name, value in tensors.items() if torch.equal(value, stored)}
    if lost := [name for name in tensors if f"body.{name}" not in found]:
        raise DokimaError(f"The base has no weights for {lost[0]}.")
    return found


def export_judge(tagger: JudgeTagger, trial: EncoderTrial, files: Sequence[Path]) -> Judge:
    """Stores our difference, and none of the base's weights. Returns the judge as it was before export."""
    base_json, graph, difference = files
    plain = Encoder(trial)  # the tagger's own base may have been rounded to bfloat16
    revision = pinned(trial.base, trial.revision)
    export_graph(plain, graph, ["logits"], {}, weights=False)
    difference.write_bytes(
        save({_stored_name(n): value.detach().half() for n, value in tagger.learnt().items()})
    )
    paths = {file: base_file(trial.base, revision, file) for file in (WEIGHTS, TOKENIZER)}
    hashes = {file: file_sha256(path) for file, path in paths.items()}
    base = Base(
        name=trial.base, revision=revision, sha256=hashes, tensors=_keys_in_base(plain, paths[WEIGHTS])
    )
    write_json(base_json, base.model_dump() | {"layers": trial.layers, "rank": trial.rank})
    exact = JudgeTagger(plain, trial).eval()
    exact.load_state_dict(tagger.learnt(), strict=False)
    return exact.as_judge()
