"""The one training loop, for every network. It runs on a GPU if there is one, and resumes exactly."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from dokima.core.files import replacing
from dokima.core.progress import log, track
from dokima.detect.runtime import allowed_threads
from dokima.train.networks.batches import TensorBatch, steps_of
from dokima.train.networks.loss import window_losses
from dokima.train.table import Window

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_CHECKPOINT_STEPS = 100
_REPORTS = 8
_WARM_UP = 0.05
_MOST_GRADIENT = 2.0


class Tagger(nn.Module):
    """Called with token ids and which of them are present, it gives a logit for each token and channel."""

    tokenizer: Any

    def learnt(self) -> dict[str, Tensor]:
        return {name: value for name, value in self.named_parameters() if value.requires_grad}


@dataclass(frozen=True)
class Schedule:
    batch_windows: int
    batches: int
    """In a step."""
    learning_rate: float
    decay: float
    run: int
    seed: int


def has_bfloat16() -> bool:
    """In hardware, where it more than doubles the speed. Emulated, it is slower than float32."""
    if DEVICE == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(map(torch.cpu.get_capabilities().get, ("amx_bf16", "avx512_bf16")))


def frozen_type() -> torch.dtype:
    return torch.bfloat16 if has_bfloat16() else torch.float32


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield


def _loss(tagger: Tagger, batch: TensorBatch, run: int) -> Tensor:
    batch = TensorBatch(*(tensor.to(DEVICE) for tensor in batch))
    with torch.autocast(DEVICE, torch.bfloat16, enabled=has_bfloat16()):
        logits = tagger(batch.ids, batch.present)
    return window_losses(logits.float(), batch, run).sum()


@torch.no_grad()
def _validation_loss(tagger: Tagger, windows: Sequence[Window], schedule: Schedule) -> float:
    batches = [
        batch for step in steps_of(windows, tagger.tokenizer, schedule.batch_windows, 1) for batch in step
    ]
    tagger.eval()
    return sum(float(_loss(tagger, batch, schedule.run)) for batch in batches) / max(len(windows), 1)


def _save(path: Path, step: int, tagger: Tagger, optimiser: torch.optim.Optimizer) -> None:
    tensors = {"step": torch.tensor(step), **tagger.learnt()}
    for name, value in tagger.learnt().items():
        tensors |= {f"{name}:{key}": moment for key, moment in optimiser.state[value].items()}
    with replacing(path) as scratch:
        save_file({name: value.detach().cpu().contiguous() for name, value in tensors.items()}, scratch)


def _restore(path: Path, tagger: Tagger, optimiser: torch.optim.Optimizer) -> int:
    if not path.exists():
        return 0
    tensors, state = load_file(path), optimiser.state_dict()
    tagger.load_state_dict(tensors, strict=False)
    for number, name in enumerate(tagger.learnt()):
        state["state"][number] = {k.split(":")[1]: v for k, v in tensors.items() if k.startswith(f"{name}:")}
    optimiser.load_state_dict(state)
    return int(tensors["step"])


def fit(
    tagger: Tagger,
    windows: Sequence[Window],
    validation: Sequence[Window],
    schedule: Schedule,
    checkpoint: Path,
) -> None:
    """One pass over the windows, in their order."""
    torch.set_num_threads(allowed_threads())
    step_windows = schedule.batch_windows * schedule.batches
    steps = -(-len(windows) // step_windows)
    tagger.to(DEVICE)
    optimiser = torch.optim.AdamW(
        tagger.learnt().values(), betas=(0.9, 0.98), weight_decay=schedule.decay, fused=True
    )
    done = _restore(checkpoint, tagger, optimiser)
    log.info("Training on the %s, from step %d", DEVICE, done)
    remaining = steps_of(windows, tagger.tokenizer, schedule.batch_windows, schedule.batches, done)
    recent: list[float] = []
    for step, batches in enumerate(track(remaining, "Steps", steps - done), done + 1):
        # So that noise does not depend on where a run resumed.
        torch.manual_seed(schedule.seed * steps + step)
        share = min(step / (_WARM_UP * steps), 1 - (step - 1) / steps)
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * share
        tagger.train()
        for batch in batches:
            loss = _loss(tagger, batch, schedule.run) / step_windows
            loss.backward()
            recent.append(loss.item() * len(batches))
        nn.utils.clip_grad_norm_(tagger.learnt().values(), _MOST_GRADIENT)
        optimiser.step()
        optimiser.zero_grad()
        if step % _CHECKPOINT_STEPS == 0 or step == steps:
            _save(checkpoint, step, tagger, optimiser)
        if step % max(steps // _REPORTS, 2 * _CHECKPOINT_STEPS) == 0 or step == steps:
            losses = sum(recent) / len(recent), _validation_loss(tagger, validation, schedule)
            log.info("Step %d: loss %.3f, on validation windows %.3f", step, *losses)
            recent.clear()
    tagger.eval().cpu()
