"""Fitting the encoder tier, on a GPU if there is one, with checkpoints to resume from."""

import math
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import save
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import avg_pool1d, logsigmoid
from torch.nn.utils.rnn import pad_sequence

from dokima.core.files import replacing
from dokima.core.progress import log, track
from dokima.core.rows import ATTACK, BENIGN
from dokima.core.sweep import EncoderTrial, FastTrial
from dokima.detect.encoder import RUN_TOKENS, EncoderScorer, load_tokenizer
from dokima.detect.model import TIER_FILES
from dokima.train.crops import PERHAPS, SOMEWHERE, Crop, batches
from dokima.train.examples import Example
from dokima.train.fast import fit_grams, stored_grams
from dokima.train.network import Tagger, export_encoder

_CHECKPOINT_STEPS = 100
_NO_MARK = -1
# Each mark's sign, the weight of its mean, and the chance that it is wrong. A loss that allows for that
# chance stops pulling at a crop which the model is sure of.
_MARKS = {ATTACK: (1, 1.0, 0.0), SOMEWHERE: (1, 0.2, 0.005), PERHAPS: (1, 0.0, 0.25), BENIGN: (-1, 1.0, 0.0)}


def _loss(logits: Tensor, marks: Tensor) -> Tensor:
    """For a crop's attack tokens and its benign ones: the mean, and the best run, which gives the verdict."""
    total = logits.new_zeros(())
    for mark, (sign, of_mean, doubt) in _MARKS.items():
        mine = (marks == mark).float()
        counts = mine.sum(1)
        run = min(RUN_TOKENS, logits.shape[1])
        sums, shares = (avg_pool1d(values[:, None], run, 1)[:, 0] for values in (logits * mine, mine))
        fullest = shares >= shares.amax(1, keepdim=True) - 1e-6
        best = (sums / shares.clamp(min=1e-6)).masked_fill(~fullest, -1e4).amax(1)
        mean = (logits * mine).sum(1) / counts.clamp(min=1)
        of_best = -torch.logaddexp(logsigmoid(sign * best), best.new_tensor(doubt).log())
        total += ((of_best - of_mean * logsigmoid(sign * mean)) * (counts > 0)).sum()
    return total


def _has_bfloat16(device: str) -> bool:
    """In hardware, where it more than doubles the speed. Emulated, it is slower than float32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(map(torch.cpu.get_capabilities().get, ("amx_bf16", "avx512_bf16")))


def _step_loss(tagger: Tagger, batch: Sequence[Crop], frame: Sequence[int], device: str) -> Tensor:
    ids = pad_sequence([torch.tensor([frame[0], *crop.ids, frame[1]]) for crop in batch], True)
    marks = pad_sequence([torch.tensor(crop.marks) for crop in batch], True, _NO_MARK)
    mask = torch.arange(ids.shape[1]) < torch.tensor([[len(crop.ids) + 2] for crop in batch])
    with torch.autocast(device, torch.bfloat16, enabled=_has_bfloat16(device)):
        both = tagger(ids.to(device), mask.to(device)).float()
    logits = both[range(len(batch)), 1:-1, [crop.channel for crop in batch]]
    # By the root of the count: a batch of many short crops neither swamps the others nor counts as one.
    return _loss(logits, marks.to(device)) / (5 * math.sqrt(len(batch)))


def _save(path: Path, step: int, tagger: Tagger, optimiser: torch.optim.Optimizer) -> None:
    tensors = {"step": torch.tensor(step), **tagger.learnt()}
    for name, value in tagger.learnt().items():
        tensors |= {f"{name}:{key}": moment for key, moment in optimiser.state[value].items()}
    with replacing(path) as scratch:
        save_file({name: value.detach().cpu() for name, value in tensors.items()}, scratch)


def _restore(path: Path, tagger: Tagger, optimiser: torch.optim.Optimizer) -> int:
    if not path.exists():
        return 0
    tensors, state = load_file(path), optimiser.state_dict()
    tagger.load_state_dict(tensors, strict=False)
    for number, name in enumerate(tagger.learnt()):
        state["state"][number] = {k.split(":")[1]: v for k, v in tensors.items() if k.startswith(f"{name}:")}
    optimiser.load_state_dict(state)
    return int(tensors["step"])


def fit_encoder(examples: Sequence[Example], trial: EncoderTrial, seed: int, folder: Path) -> EncoderScorer:
    """Writes the model's files into `folder`, and returns the trained model as it was before export."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(seed)
    frozen = torch.bfloat16 if _has_bfloat16(device) else torch.float32
    tagger = Tagger(trial).adapt(trial.rank, frozen).to(device)
    tokenizer = load_tokenizer(tagger.tokenizer_file)
    optimiser = torch.optim.AdamW(tagger.learnt().values(), weight_decay=0.0, fused=True)
    checkpoint = folder / "checkpoint.safetensors"
    done = _restore(checkpoint, tagger, optimiser)
    log.info("Fine-tuning %s on the %s, from step %d", trial.base, device, done)
    remaining = islice(enumerate(batches(examples, tokenizer, seed), 1), done, trial.steps)
    for step, batch in track(remaining, "Steps", trial.steps - done):
        share = min(step / (0.05 * trial.steps), 1 - (step - 1) / trial.steps)
        optimiser.param_groups[0]["lr"] = trial.learning_rate * share
        _step_loss(tagger, batch, tokenizer.encode("").ids, device).backward()
        torch.nn.utils.clip_grad_norm_(tagger.learnt().values(), 2.0)
        optimiser.step()
        optimiser.zero_grad()
        if step % _CHECKPOINT_STEPS == 0 or step == trial.steps:
            _save(checkpoint, step, tagger, optimiser)
    export_encoder(tagger.learnt(), trial, folder)
    grams = fit_grams(examples, FastTrial(), seed)
    (folder / TIER_FILES["encoder"][-1]).write_bytes(save(stored_grams(grams)))
    trained = Tagger(trial).adapt(trial.rank).to(device)
    trained.load_state_dict(tagger.learnt(), strict=False)

    @torch.inference_mode()
    def network(ids: NDArray[np.int64]) -> NDArray[np.float32]:
        return np.asarray(trained(torch.from_numpy(ids).to(device)).cpu().numpy())

    return EncoderScorer(tokenizer, network, grams)
