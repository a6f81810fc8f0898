"""The small network in torch: a vector of four bits a number for each piece, and dilated convolutions."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad, relu, rms_norm

from dokima.core.rows import CHANNELS
from dokima.core.sweep import FastTrial
from dokima.detect.description import LINEAR, NETWORK, TOKENIZER, Stages
from dokima.detect.network import GRAM_BUCKETS, Linear, SmallNetwork
from dokima.train.networks.export import export_graph
from dokima.train.networks.trainer import Tagger

_LEVELS, _STEP = 16, 0.335  # the best even spacing for a normal variable (Max 1960)
_MIDDLE = (_LEVELS - 1) / 2
_HIDDEN_PIECES = 0.06
_INITIAL_BIAS = -2.0
_HASH_FACTORS = (48_271, 69_621, 16_807)


def _levels(vectors: Tensor) -> Tensor:
    return (vectors / _STEP + _MIDDLE).round().clamp(0, _LEVELS - 1)


def _shifted(states: Tensor, by: int) -> Tensor:
    """Each token gets the state of the one so many before it, and zeros past the text's ends."""
    if by > 0:
        return pad(states, (0, 0, by, 0))[:, :-by]
    return pad(states, (0, 0, 0, -by))[:, -by:]


class Convolution(nn.Module):
    """Each token reads itself and the two at this distance. Half of what it finds gates the other half."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm = nn.LayerNorm(width)
        self.read = nn.Linear(3 * width, width)
        self.write = nn.Linear(width // 2, width, bias=False)

    def forward(self, states: Tensor, present: Tensor | None) -> Tensor:
        own = self.norm(states).to(states.dtype)
        own = own if present is None else own * present
        found = self.read(torch.cat([_shifted(own, self.dilation), own, _shifted(own, -self.dilation)], 2))
        values, gates = found.chunk(2, 2)
        change: Tensor = self.write(values * relu(gates))
        return states + change


class Body(nn.Module):
    def __init__(self, width: int, dilations: tuple[int, ...]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Convolution(width, dilation) for dilation in dilations)
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, present: Tensor | None = None) -> Tensor:
        for layer in self.layers:
            states = layer(states, present)
        normed: Tensor = self.norm(states)
        return normed


class SmallTagger(Tagger):
    """The pieces' vectors are a trained projection of frozen ones, so unseen words land near seen ones."""

    def __init__(self, tokenizer: Any, vectors: NDArray[np.float32], trial: FastTrial) -> None:
        super().__init__()
        width = trial.width + trial.width % 2  # two numbers share a byte
        self.tokenizer, self.blur = tokenizer, trial.blur
        self.vectors = nn.Embedding.from_pretrained(torch.from_numpy(vectors))
        self.project = nn.Linear(vectors.shape[1], width)
        self.body = Body(width, trial.dilations)
        self.head = nn.Linear(width, len(CHANNELS))
        nn.init.constant_(self.head.bias, _INITIAL_BIAS)

    def projected(self, ids: Tensor) -> Tensor:
        vectors: Tensor = self.project(self.vectors(ids))
        return rms_norm(vectors, vectors.shape[-1:])

    def states(self, ids: Tensor, present: Tensor) -> Tensor:
        distinct, places = ids.unique(return_inverse=True)
        exact = self.projected(distinct)
        rounding = (_levels(exact) - _MIDDLE) * _STEP - exact
        rounded = exact + rounding.detach()  # the gradient goes straight through
        states = nn.functional.embedding(places, rounded)
        if self.training:
            noise = (torch.rand_like(states) - 0.5) * (self.blur * 12**0.5)
            states = (states + noise) * (torch.rand_like(states[:, :, :1]) >= _HIDDEN_PIECES)
        read: Tensor = self.body(states, present[:, :, None].to(states.dtype))
        return read

    def forward(self, ids: Tensor, present: Tensor) -> Tensor:
        logits: Tensor = self.head(self.states(ids, present))
        return logits


class Exported(nn.Module):
    """The linear model is an input, so that it can be fitted again without torch."""

    def __init__(self, tagger: SmallTagger) -> None:
        super().__init__()
        with torch.no_grad():
            levels = _levels(tagger.projected(torch.arange(tagger.vectors.num_embeddings))).to(torch.uint8)
        high, low = levels.chunk(2, 1)
        self.body = tagger.body
        self.packed: Tensor
        self.register_buffer("packed", high * _LEVELS + low)

    @staticmethod
    def buckets(ids: Tensor) -> Tensor:
        """For each token: itself, its pair with the one before, and its pair with the one before that."""
        own = ids[:, :, None] + 1
        last, second_last = _shifted(own, 1), _shifted(own, 2)
        pair = own * _HASH_FACTORS[0] + last * _HASH_FACTORS[1]
        skipping = own * _HASH_FACTORS[1] + second_last * _HASH_FACTORS[2]
        return torch.cat([own, pair, skipping], 2).fmod(GRAM_BUCKETS)

    def forward(
        self, ids: Tensor, head: Tensor, bias: Tensor, grams: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        packed = self.packed[ids].float()
        high = (packed / _LEVELS).floor()
        states = self.body((torch.cat([high, packed - high * _LEVELS], 2) - _MIDDLE) * _STEP)
        buckets = self.buckets(ids)
        return states @ head + bias + grams[buckets].sum(2), states, buckets


class _InTorch:
    """Answers as the exported graph's session does, from the network as it was trained."""

    def __init__(self, tagger: SmallTagger, exported: Exported) -> None:
        self._tagger, self._exported = tagger, exported

    @torch.inference_mode()
    def run(self, outputs: list[str], inputs: dict[str, Any]) -> list[Any]:
        ids, head, bias, grams = map(torch.from_numpy, inputs.values())
        states = self._tagger.states(ids, torch.ones_like(ids))
        return [(states @ head + bias + grams[self._exported.buckets(ids)].sum(2)).numpy()]


def export_small(tagger: SmallTagger, folder: Path) -> SmallNetwork:
    """Returns the network as it was before export."""
    head, bias = tagger.head.weight.detach().T.contiguous(), tagger.head.bias.detach()
    weights = {"head": head, "bias": bias, "grams": torch.zeros(GRAM_BUCKETS, len(CHANNELS))}
    exported, linear = Exported(tagger), Linear(*(value.numpy() for value in weights.values()))
    export_graph(exported, folder / NETWORK, ["logits", "states", "buckets"], weights, weights=True)
    linear.save(folder / LINEAR)
    tagger.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    return SmallNetwork(tagger.tokenizer, _InTorch(tagger, exported), linear, Stages.network)
