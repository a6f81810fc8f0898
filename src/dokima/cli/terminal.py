"""Printing. Users' text is shown as text: it can neither move the cursor nor recolour the screen."""

import json
import logging
import sys

from dokima.text.visible import visible


def _printable(text: str) -> str:
    """Escape control and format characters, other than line breaks."""
    return visible(text, lambda character: character.isprintable() or character == "\n")


def say(text: str) -> None:
    print(_printable(text))


def warn(text: str) -> None:
    print(_printable(text), file=sys.stderr)


def say_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


class ProgressHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())
