"""Input past one of these is refused by name. Below them nothing is truncated."""

MAX_TEXT_CHARS = 1_000_000
MAX_REQUEST_BYTES = 8 * 2**20
MAX_REQUEST_TEXTS = 1024
# A chat cannot be sent in parts. LiteLLM sends each picture twice, and each call of a tool twice.
MAX_CHAT_BYTES = 128 * 2**20
MAX_CHAT_TEXTS = 32_768
MAX_CHAT_CHARS = 16 * MAX_TEXT_CHARS
MAX_UNPACKED_BYTES = 2**30
