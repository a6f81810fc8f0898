"""Making an encoder model's int8 ONNX file: the base's weights, plus our difference, in a stored graph.

A model folder holds none of the base's weights, and this needs no torch.
"""

import logging
import shutil
from pathlib import Path

import numpy as np
from filelock import FileLock
from pydantic import BaseModel
from safetensors import safe_open
from safetensors.numpy import load_file

from dokima.core.chance import digest
from dokima.core.errors import DokimaError
from dokima.core.files import cache_folder, file_sha256, replacing
from dokima.core.progress import log
from dokima.detect.model import TIER_FILES

WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"


class Base(BaseModel):
    name: str
    revision: str
    sha256: dict[str, str]
    tensors: dict[str, str]
    """For each input of the graph that the base supplies, its key in the base's weights."""


def base_file(name: str, revision: str, file: str) -> Path:
    if Path(name).is_dir():
        return Path(name, file)
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:  # the client's errors have no common base
        raise DokimaError(f"Cannot get {file} of {name} from Hugging Face: {error}") from None


def _pinned(base: Base, file: str) -> Path:
    path = base_file(base.name, base.revision, file)
    if file_sha256(path) != base.sha256[file]:
        raise DokimaError(f"{file} of {base.name} is not the file that this model was trained on.")
    return path


def _assemble(folder: Path, base: Base, target: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    _, graph_file, difference_file, _ = TIER_FILES["encoder"]
    model = onnx.load(folder / graph_file, load_external_data=False)
    tensors = {
        name: tensor.astype(np.float32) for name, tensor in load_file(folder / difference_file).items()
    }
    with safe_open(_pinned(base, WEIGHTS), "numpy") as weights:
        tensors |= {name: weights.get_tensor(key).astype(np.float32) for name, key in base.tensors.items()}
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
    # The layers that narrow the states take inputs with outliers, and cause a third of int8's error.
    narrowing = {name for name, value in tensors.items() if value.ndim == 2 and len(value) > value.shape[1]}
    exact = [
        node.name for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in narrowing
    ]
    logging.disable(logging.WARNING)  # it advises a pre-processing step that the runtime does by itself
    try:
        # reduce_range: full 8-bit weights overflow on x86 processors without VNNI.
        quantize_dynamic(model, target, per_channel=True, reduce_range=True, nodes_to_exclude=exact)
    finally:
        logging.disable(logging.NOTSET)


def assembled(folder: Path) -> tuple[Path, Path]:
    """The ONNX file and the tokenizer, made once and then cached."""
    home = (
        cache_folder() / "encoders" / digest(*(file_sha256(folder / n) for n in TIER_FILES["encoder"]))[:20]
    )
    graph, tokenizer = home / "int8.onnx", home / TOKENIZER
    if not graph.exists():
        base = Base.model_validate_json((folder / TIER_FILES["encoder"][0]).read_bytes())
        with FileLock(home / "lock"), replacing(graph) as scratch:
            log.info("Preparing the encoder from %s; this is done once", base.name)
            with replacing(tokenizer) as copy:
                shutil.copyfile(_pinned(base, TOKENIZER), copy)
            _assemble(folder, base, scratch)
    return graph, tokenizer
