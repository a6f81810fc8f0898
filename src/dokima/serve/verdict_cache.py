"""Verdicts on a chat's earlier turns, since a client sends them all again with each new one."""

import hashlib
from collections import OrderedDict

from dokima.detect.verdict import Verdict
from dokima.messages.pieces import Piece

MOST_VERDICTS = 100_000
_MOST_SPANS = 4  # so that an entry's size is bounded


def digest_of(piece: Piece) -> bytes:
    """No text is kept. A weaker hash would let an attack be made to collide with an allowed text."""
    return hashlib.sha256(f"{piece.channel}:{piece.text}".encode(errors="surrogatepass")).digest()


class VerdictCache:
    """Forgets what was asked for longest ago. It belongs to one model, and to the event loop's thread."""

    def __init__(self) -> None:
        self._verdicts: OrderedDict[bytes, Verdict] = OrderedDict()

    def recall(self, digest: bytes) -> Verdict | None:
        if digest in self._verdicts:
            self._verdicts.move_to_end(digest)
        return self._verdicts.get(digest)

    def keep(self, digest: bytes, verdict: Verdict) -> None:
        if len(verdict.spans) <= _MOST_SPANS:
            self._verdicts[digest] = verdict
        if len(self._verdicts) > MOST_VERDICTS:
            self._verdicts.popitem(last=False)
