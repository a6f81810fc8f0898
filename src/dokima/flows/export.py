"""`export`: a model as standard ONNX, with its tokenizer and its card."""

from pathlib import Path

from dokima.core.errors import DokimaError, require_extra
from dokima.core.files import require_unfrozen, write_text, writing
from dokima.core.rows import CHANNELS
from dokima.detect.model import load_model
from dokima.report.cards import render_card


def export(model: str | Path, out: str | Path) -> Path:
    """Write `model.onnx`, `tokenizer.json` and a card that names their stages into a new folder."""
    require_extra("encoder", "onnx")
    from dokima.train.standalone import write_standalone

    out = Path(out)
    require_unfrozen(out / "model.onnx")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise DokimaError(f"{out} holds other files, so it is left alone. Choose another --out.")
    loaded = load_model(model)
    if loaded.info.format == 1:
        raise DokimaError(
            f"{model} is a model of format 1, which can scan but not be exported. Train it again."
        )
    with writing(out.resolve()) as scratch:
        scratch.mkdir()
        write_standalone(loaded, scratch)
        write_text(scratch / "README.md", render_card("export_card.md", info=loaded.info, channels=CHANNELS))
    return out
