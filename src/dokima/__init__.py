"""Corpora that cannot quietly lie, and a prompt-injection detector trained on them."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from dokima.core.version import __version__ as __version__

if TYPE_CHECKING:
    from dokima.core.errors import DokimaError as DokimaError
    from dokima.detect.detector import Detector as Detector
    from dokima.detect.verdict import Verdict as Verdict
    from dokima.flows.audit import audit as audit
    from dokima.flows.blueprints import init as init
    from dokima.flows.blueprints import lock as lock
    from dokima.flows.build import build as build
    from dokima.flows.calibrate import calibrate as calibrate
    from dokima.flows.evaluate import evaluate as evaluate
    from dokima.flows.export import export as export
    from dokima.flows.relabel import relabel as relabel
    from dokima.flows.review import review as review
    from dokima.flows.scan import scan_files as scan_files
    from dokima.flows.scan import scan_jsonl as scan_jsonl
    from dokima.flows.scan_table import scan_table as scan_table
    from dokima.flows.split import split as split
    from dokima.flows.train import train_detector as train_detector
    from dokima.flows.translate import translate as translate
    from dokima.flows.verify import verify as verify
    from dokima.serve.server import run_server as run_server

# ONNX Runtime sends telemetry unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Loaded on first use, so that a scan does not pay for the corpus tools.
_HOMES = {
    "build": "dokima.flows.build",
    "init": "dokima.flows.blueprints",
    "lock": "dokima.flows.blueprints",
    "translate": "dokima.flows.translate",
    "train_detector": "dokima.flows.train",
    "export": "dokima.flows.export",
    "verify": "dokima.flows.verify",
    "DokimaError": "dokima.core.errors",
    "audit": "dokima.flows.audit",
    "split": "dokima.flows.split",
    "review": "dokima.flows.review",
    "relabel": "dokima.flows.relabel",
    "evaluate": "dokima.flows.evaluate",
    "Detector": "dokima.detect.detector",
    "Verdict": "dokima.detect.verdict",
    "scan_files": "dokima.flows.scan",
    "scan_jsonl": "dokima.flows.scan",
    "scan_table": "dokima.flows.scan_table",
    "calibrate": "dokima.flows.calibrate",
    "run_server": "dokima.serve.server",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dokima' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
