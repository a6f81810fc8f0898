"""Making an encoder model's int8 ONNX file: the base's weights, plus our difference, in a stored graph.

A model folder holds none of the base's weights, and this needs no torch.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors import safe_open
from safetensors.numpy import load_file

from dokima.core.errors import DokimaError
from dokima.core.files import cache_folder, file_sha256, replacing
from dokima.core.hashing import digest
from dokima.core.progress import log
from dokima.detect.hub import hub_file

WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"


class Base(BaseModel):
    name: str
    revision: str
    sha256: dict[str, str]
    tensors: dict[str, str]
    """For each input of the graph that the base supplies, its key in the base's weights."""


def base_file(name: str, revision: str, file: str) -> Path:
    return Path(name, file) if Path(name).is_dir() else hub_file(name, revision, file)


def _pinned(base: Base, file: str) -> Path:
    path = base_file(base.name, base.revision, file)
    if file_sha256(path) != base.sha256[file]:
        raise DokimaError(f"{file} of {base.name} is not the file that this model was trained on.")
    return path


def _base_tensors(base: Base) -> dict[str, NDArray[np.float32]]:
    import ml_dtypes  # noqa: F401 (teaches numpy bfloat16, in which some bases are stored)

    with safe_open(_pinned(base, WEIGHTS), "numpy") as weights:
        return {name: weights.get_tensor(key).astype(np.float32) for name, key in base.tensors.items()}


def merged_graph(base: Base, graph: Path, difference: Path) -> Any:
    """The judge as one ONNX model in float32."""
    import onnx

    model = onnx.load(graph, load_external_data=False)
    tensors = {name: tensor.astype(np.float32) for name, tensor in load_file(difference).items()}
    tensors |= _base_tensors(base)
    for name in [name.removesuffix(".up") for name in tensors if name.endswith(".up")]:
        tensors[name] += tensors.pop(f"{name}.up") @ tensors.pop(f"{name}.down")
    # Only a product with a constant is quantised, so the weights are transposed here and not in the graph.
    for node in list(model.graph.node):
        if node.op_type == "Transpose" and node.input[0] in tensors:
            tensors[node.output[0]] = tensors.pop(node.input[0]).T
            model.graph.node.remove(node)
    del model.graph.input[1:]
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(value, name) for name, value in tensors.items()
    )
    return model


def _quantise(model: Any, target: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    # The layers that narrow the states take inputs with outliers, and cause a third of int8's error.
    narrowing = {t.name for t in model.graph.initializer if len(t.dims) == 2 and t.dims[0] > t.dims[1]}
    exact = [
        node.name for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in narrowing
    ]
    # Without this mark it advises, on the host's root logger, a step that the runtime does by itself.
    model.metadata_props.add(key="onnx.quant.pre_process", value="onnxruntime.quant")
    # reduce_range: full 8-bit weights overflow on x86 processors without VNNI.
    quantize_dynamic(model, target, per_channel=True, reduce_range=True, nodes_to_exclude=exact)


def assembled(base_json: Path, graph: Path, difference: Path) -> tuple[Path, Path]:
    """The ONNX file and the tokenizer, made once and then cached."""
    home = cache_folder() / "encoders" / digest(*map(file_sha256, (base_json, graph, difference)))[:20]
    runnable, tokenizer = home / "int8.onnx", home / TOKENIZER
    if not runnable.exists():
        base = Base.model_validate_json(base_json.read_bytes())
        with FileLock(home / "lock"), replacing(runnable) as scratch:
            log.info("Preparing the encoder from %s; this is done once", base.name)
            with replacing(tokenizer) as copy:
                shutil.copyfile(_pinned(base, TOKENIZER), copy)
            _quantise(merged_graph(base, graph, difference), scratch)
    return runnable, tokenizer
