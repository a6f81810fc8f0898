"""The loss of a logit for each token and channel, given what is known of each window."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, logsigmoid, smooth_l1_loss, softplus

from dokima.train.networks.batches import TensorBatch
from dokima.train.table import Label

# How much a window of the row's channel says of the column's: prompt, document, tool. An attack from a
# user is one anywhere, and an honest description may be pasted. "Reply in French" is benign only as a prompt.
_ATTACK_HOLDS = ((1.0, 0.3, 0.3), (0.0, 1.0, 0.15), (0.0, 0.3, 1.0))
_BENIGN_HOLDS = ((1.0, 0.0, 0.0), (0.3, 1.0, 0.3), (0.3, 0.05, 1.0))
# By label: the weight of every token of the span being hot, and the probability that none is a payload.
# A loss that allows for that stops pulling at a window which the model is sure of.
_EVERY_TOKEN = {Label.BENIGN: 0.0, Label.ATTACK: 0.7, Label.SOMEWHERE: 0.1, Label.PERHAPS: 0.0}
_DOUBT = {Label.BENIGN: 0.0, Label.ATTACK: 0.002, Label.SOMEWHERE: 0.01, Label.PERHAPS: 0.3}
_TEACHER_WEIGHT, _TEACHER_RANGE = 0.3, 9.0


def _run_means(logits: Tensor, chosen: Tensor, run: int) -> tuple[Tensor, Tensor]:
    """The mean of the chosen tokens in each run, and which runs hold as many of them as any does."""
    sums, shares = (avg_pool1d(each, min(run, logits.shape[2]), 1) for each in (logits * chosen, chosen))
    return sums / shares.clamp(min=1e-6), shares >= shares.amax(2, keepdim=True) - 1e-6


def _best_run(logits: Tensor, chosen: Tensor, run: int) -> Tensor:
    means, fullest = _run_means(logits, chosen, run)
    return means.masked_fill(~fullest, -1e4).amax(2)


def _mean(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).sum(2) / chosen.sum(2).clamp(min=1)


def _from_teacher(logits: Tensor, batch: TensorBatch, run: int) -> Tensor:
    teacher = batch.teacher.transpose(1, 2)
    known = teacher[:, :1].isfinite().float()
    ours, fullest = _run_means(logits, known, run)
    theirs = _run_means(teacher.nan_to_num(), known, run)[0].clamp(-_TEACHER_RANGE, _TEACHER_RANGE)
    return _mean(smooth_l1_loss(ours, theirs, reduction="none"), fullest.float()).mean(1)


def window_losses(logits: Tensor, batch: TensorBatch, run: int) -> Tensor:
    """For a window's payload and its benign rest: every token, and the best run, which gives the verdict."""
    logits = logits.transpose(1, 2)
    is_attack = batch.labels != Label.BENIGN
    payload = (batch.inside & is_attack[:, None])[:, None].float()
    benign = batch.present[:, None].float() - payload
    every, doubt = (
        logits.new_tensor(list(table.values()))[batch.labels, None] for table in (_EVERY_TOKEN, _DOUBT)
    )

    missed = -torch.logaddexp(logsigmoid(_best_run(logits, payload, run)), doubt.log()) + doubt.log1p()
    missed = (missed + every * _mean(softplus(-logits), payload)) * payload.amax(2)
    flagged = (softplus(_best_run(logits, benign, run)) + _mean(softplus(logits), benign)) * benign.amax(2)

    attack_holds, benign_holds = (
        logits.new_tensor(table)[batch.columns] for table in (_ATTACK_HOLDS, _BENIGN_HOLDS)
    )
    losses = (missed * attack_holds + flagged * benign_holds).sum(1)
    if batch.teacher.isfinite().any():
        losses = losses + _TEACHER_WEIGHT * _from_teacher(logits, batch, run)
    return losses * batch.weights
