"""Input past one of these is refused by name. Below them nothing is truncated."""

MAX_TEXT_CHARS = 1_000_000
MAX_REQUEST_BYTES = 8 * 2**20
MAX_REQUEST_TEXTS = 1024
MAX_UNPACKED_BYTES = 2**30
