"""A tool, and its result, as a model may see them, in any framework."""

from typing import Any

from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.detect.detector import Detector
from dokima.detect.redaction import WITHHELD


def is_poisoned(detector: Detector, description: str) -> bool:
    """`description` is from `tool_text`, whose first line is the tool's name."""
    verdict = detector.scan(description, "tool")
    if verdict.blocked:
        log.warning("dokima: hid the tool %.64r (score %.3f)", description.partition("\n")[0], verdict.score)
    return verdict.blocked


def cleaned_result(detector: Detector, content: Any, *, redact: bool) -> Any:
    """`content` is a string or a list of parts. If it is clean, the very same object comes back."""
    try:
        if not _is_blocked(detector, content):
            return content
        if not redact:
            return WITHHELD
        if isinstance(content, list):
            cleaned = [_cleaned_part(detector, part) for part in content]
        else:
            cleaned = detector.redact(content)
        return WITHHELD if _is_blocked(detector, cleaned) else cleaned
    except DokimaError:  # too long or too deep: what was not judged does not pass
        return WITHHELD


def _is_blocked(detector: Detector, content: Any) -> bool:
    return detector.scan_messages([{"role": "tool", "content": content}]).blocked


def _cleaned_part(detector: Detector, part: Any) -> Any:
    if isinstance(part, dict) and "text" in part:
        return part | {"text": detector.redact(part["text"])}
    return detector.redact(part) if isinstance(part, str) else part
