"""The one exporter: a torch module as an ONNX graph over any number of tokens."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

_EXAMPLE_TOKENS = 16


def export_graph(
    module: nn.Module, path: Path, outputs: Sequence[str], inputs: Mapping[str, Tensor], *, weights: bool
) -> None:
    """The first input is `ids`. Without `weights`, the module's own become further inputs."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tracing warns of every branch
        torch.onnx.export(
            module.eval(),
            (torch.arange(_EXAMPLE_TOKENS)[None] % 5, *inputs.values()),
            path,
            input_names=["ids", *inputs],
            output_names=list(outputs),
            dynamic_axes={name: {1: "tokens"} for name in ("ids", *outputs)},
            export_params=weights,
            do_constant_folding=weights,
            opset_version=17,
            dynamo=False,
        )
