"""A model as standard ONNX and a standard tokenizer, for programs without dokima."""

import shutil
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser
from tokenizers import Regex, normalizers

from dokima.core.rows import CHANNELS
from dokima.detect.assembly import assembled
from dokima.detect.description import LINEAR, NETWORK, TOKENIZER, judge_files
from dokima.detect.model import Model
from dokima.detect.network import Linear
from dokima.detect.tokens import load_tokenizer

# From each token's logits to the text's score. Runs that reach past the last token are left out, and a
# text shorter than a run is one run.
_SCORING = """
scoring (float[1, tokens, {channels}] logits) => (float[1, {channels}] scores)
<int64[1] s_zero = {{0}}, int64[1] s_one = {{1}}, int64[1] s_run = {{{run}}}>
{{
    s_count = Shape <start = 1, end = 2> (logits)
    s_length = Min (s_count, s_run)
    s_spare = Sub (s_count, s_length)
    s_runs = Add (s_spare, s_one)
    s_rows = Transpose <perm = [0, 2, 1]> (logits)
    s_shares = AveragePool <kernel_shape = [{run}], pads = [0, {tail}], count_include_pad = 0> (s_rows)
    s_axis = Add (s_one, s_one)
    s_whole = Slice (s_shares, s_zero, s_runs, s_axis)
    s_best = ReduceMax <axes = [2], keepdims = 0> (s_whole)
    scores = Sigmoid (s_best)
}}
"""


def _write_tokenizer(source: Path, target: Path) -> None:
    """With the lowering that dokima does beforehand, as Python does it."""
    tokenizer = load_tokenizer(source)
    final_sigma = normalizers.Replace(Regex(r"(?<=\p{L})Σ(?!\p{L})"), "ς")
    lowering = [normalizers.Replace("İ", "i"), final_sigma, normalizers.Lowercase()]
    tokenizer.normalizer = normalizers.Sequence([*lowering, *filter(None, [tokenizer.normalizer])])
    tokenizer.save(str(target), pretty=False)


def _scoring_graph(model: Model) -> onnx.ModelProto:
    network, run = onnx.load(model.files[NETWORK], load_external_data=False), model.info.stages.run
    graph, linear = network.graph, Linear.load(model.files[LINEAR])
    scoring = parser.parse_graph(_SCORING.format(channels=len(CHANNELS), run=run, tail=run - 1))
    graph.initializer.extend(
        numpy_helper.from_array(np.asarray(v), name) for name, v in linear._asdict().items()
    )
    graph.initializer.extend(scoring.initializer)
    graph.node.extend(scoring.node)
    del graph.input[1:], graph.output[1:]
    graph.output.insert(0, scoring.output[0])
    onnx.checker.check_model(network)
    return network


def write_standalone(model: Model, folder: Path) -> None:
    onnx.save(_scoring_graph(model), folder / "model.onnx")
    _write_tokenizer(model.files[TOKENIZER], folder / TOKENIZER)
    for number in model.info.stages.judge_numbers:
        runnable, tokenizer = assembled(*(model.files[name] for name in judge_files(number)))
        (home := folder / f"judge{number}").mkdir()
        shutil.copyfile(runnable, home / "model.onnx")
        _write_tokenizer(tokenizer, home / TOKENIZER)
