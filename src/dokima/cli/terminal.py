"""Printing. Users' text is shown as text: it can neither move the cursor nor recolour the screen."""

import json
import logging
import sys


def printable(text: str) -> str:
    """Escape control and format characters, other than line breaks."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def say(text: str) -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def say_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


class ProgressHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())
