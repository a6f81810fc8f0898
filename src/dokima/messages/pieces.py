"""What the parser gives."""

from typing import NamedTuple

from dokima.core.rows import Channel


class Piece(NamedTuple):
    """A text to scan, and where it stood."""

    path: str
    """Such as `messages.2.content` or `tools.0`."""
    text: str
    channel: Channel
    part: int | None = None
    """Its place in the list at `path`, for a call, a result or a file that stands among other parts."""
