"""`export`: a model as standard ONNX, with its tokenizer and its card."""

from pathlib import Path

from dokima.core.errors import DokimaError, require_extra
from dokima.core.files import filling, require_vacant, write_text
from dokima.core.rows import CHANNELS
from dokima.detect.model import load_model
from dokima.report.cards import render_card

_GRAPH = "model.onnx"


def export(model: str | Path, out: str | Path) -> Path:
    """Write `model.onnx`, `tokenizer.json` and a card that names their stages into a new folder."""
    require_extra("encoder", "onnx")
    from dokima.train.standalone import write_standalone

    out = Path(out)
    require_vacant(out, _GRAPH)
    loaded = load_model(model)
    if loaded.info.format == 1:
        raise DokimaError(
            f"{model} is a model of format 1, which can scan but not be exported. Train it again."
        )
    with filling(out, _GRAPH) as scratch:
        write_standalone(loaded, scratch)
        write_text(scratch / "README.md", render_card("export_card.md", info=loaded.info, channels=CHANNELS))
    return out
