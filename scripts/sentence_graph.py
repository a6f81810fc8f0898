"""Write the sentence encoder's graph and pins into the package. None of the base's weights is stored.

    python scripts/sentence_graph.py

The graph is BERT over the tokens of one text, then their mean, as sentence-transformers pools it.
"""

import json

import onnx
from safetensors import safe_open
from safetensors.numpy import save_file

from dokima.core.files import PACKAGE_DATA, file_sha256
from dokima.core.sweep import PINNED_REVISIONS, SENTENCE_BASE
from dokima.detect.assembly import TOKENIZER, WEIGHTS, Base, base_file

NAME, REVISION = SENTENCE_BASE, PINNED_REVISIONS[SENTENCE_BASE]
FOLDER = PACKAGE_DATA / "sentences"
OPSET, IR_VERSION = 20, 9


class Graph:
    def __init__(self, config: dict) -> None:
        self.config = config
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[str] = []

    def op(self, kind: str, *inputs: str, **attributes: object) -> str:
        name = f"{kind}_{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def weight(self, key: str) -> str:
        self.weights.append(key)
        return key

    def dense(self, states: str, key: str) -> str:
        product = self.op("MatMul", states, self.op("Transpose", self.weight(f"{key}.weight")))
        return self.op("Add", product, self.weight(f"{key}.bias"))

    def norm(self, states: str, added: str, key: str) -> str:
        scale, bias = (self.weight(f"{key}.LayerNorm.{part}") for part in ("weight", "bias"))
        total = self.op("Add", states, added)
        return self.op("LayerNormalization", total, scale, bias, epsilon=self.config["layer_norm_eps"])

    def embeddings(self, ids: str) -> str:
        zero, one = (self.op("Constant", value_int=number) for number in (0, 1))
        positions = self.op("Range", zero, self.op("Size", ids), one)
        words, places, kind = (
            self.op("Gather", self.weight(f"embeddings.{table}_embeddings.weight"), index)
            for table, index in (("word", ids), ("position", positions), ("token_type", zero))
        )
        return self.norm(self.op("Add", words, kind), places, "embeddings")

    def attention(self, states: str, key: str) -> str:
        width, heads = self.config["hidden_size"], self.config["num_attention_heads"]
        by_head = self.op("Constant", value_ints=[-1, heads, width // heads])
        queries, keys, values = (
            self.op("Transpose", self.op("Reshape", self.dense(states, f"{key}.{part}"), by_head), perm=order)
            for part, order in (("query", [1, 0, 2]), ("key", [1, 2, 0]), ("value", [1, 0, 2]))
        )
        scale = self.op("Constant", value_float=(width // heads) ** -0.5)
        shares = self.op("Softmax", self.op("Mul", self.op("MatMul", queries, keys), scale))
        mixed = self.op("Transpose", self.op("MatMul", shares, values), perm=[1, 0, 2])
        return self.op("Reshape", mixed, self.op("Constant", value_ints=[-1, width]))

    def layer(self, states: str, key: str) -> str:
        heard = self.dense(self.attention(states, f"{key}.attention.self"), f"{key}.attention.output.dense")
        states = self.norm(states, heard, f"{key}.attention.output")
        wide = self.op("Gelu", self.dense(states, f"{key}.intermediate.dense"))
        return self.norm(states, self.dense(wide, f"{key}.output.dense"), f"{key}.output")


def main() -> None:
    files = {file: base_file(NAME, REVISION, file) for file in (WEIGHTS, TOKENIZER)}
    graph = Graph(json.loads(base_file(NAME, REVISION, "config.json").read_bytes()))
    states = graph.embeddings("ids")
    for number in range(graph.config["num_hidden_layers"]):
        states = graph.layer(states, f"encoder.layer.{number}")
    mean = graph.op("ReduceMean", states, graph.op("Constant", value_ints=[0]), keepdims=0)

    value, floats = onnx.helper.make_tensor_value_info, onnx.TensorProto.FLOAT
    with safe_open(files[WEIGHTS], "numpy") as stored:
        weights = [value(key, floats, stored.get_slice(key).get_shape()) for key in graph.weights]
    inputs = [value("ids", onnx.TensorProto.INT64, ["tokens"]), *weights]
    outputs = [value(mean, floats, [graph.config["hidden_size"]])]
    model = onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, "sentences", inputs, outputs),
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, FOLDER / "graph.onnx")
    save_file({}, FOLDER / "difference.safetensors")  # the base is used as it is
    pins = {file: file_sha256(path) for file, path in files.items()}
    base = Base(name=NAME, revision=REVISION, sha256=pins, tensors={key: key for key in graph.weights})
    (FOLDER / "base.json").write_text(base.model_dump_json(indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
