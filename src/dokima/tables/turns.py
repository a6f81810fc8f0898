"""From chats to rows: which texts a chat's label falls on, and which texts are read only once."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dokima.core.progress import log
from dokima.core.rows import ATTACK, BENIGN, Channel, Row
from dokima.tables.chats import Chat, Turn, whole_text

# A system prompt or a "thanks" that every chat has would join them all into one group.
_COMMON_CHATS = 5
_SHORT_CHARS = 40  # a shorter text is common as soon as two chats have it
_END_CHARS = 32
_NUMBER = re.compile(r"\d+")

Key = tuple[str, str]


def as_one_row(record: Row, turns: Chat, outside_only: bool = False) -> Row:
    """The texts joined, under the record's label. A detector is still asked about each on its channel."""
    if len(turns) == 1:
        return replace(record, text=turns[0].text, channel=turns[0].channel)
    channels = {turn.channel for turn in turns}
    by_priority: tuple[Channel, ...] = ("document", "prompt", "tool")
    channel = next(each for each in by_priority if each in channels)
    pieces = tuple((turn.text, turn.channel) for turn in turns)
    shown = [turn for turn in turns if not (outside_only and turn.by_application)] or turns
    return replace(record, text=whole_text(shown), channel=channel, pieces=pieces)


def rows_of_chats(
    records: Sequence[Row], chats: Sequence[Chat | None], named_channels: Sequence[bool]
) -> list[list[Row]]:
    """For each record its rows, at least one. The first has the record's id, and all share a `document`.

    `named_channels` says which records name a channel, which is then where their attack is.
    """
    innocent = {
        _key(turn)
        for record, chat in zip(records, chats, strict=True)
        for turn in chat or ()
        if turn.label == BENIGN or (turn.label is None and record.label == BENIGN)
    }
    repeats = _Repeats([chat for chat in chats if chat])
    found, joined = [], 0
    for record, chat, named in zip(records, chats, named_channels, strict=True):
        if not chat:
            found.append([record])
            continue
        attacks, benign = _divide(chat, record, named, innocent)
        rows = list(_rows(record, attacks, repeats.thinned(benign, keep_one=not attacks)))
        joined += any(row.pieces for row in rows)
        found.append(rows)
    if repeats.left_out:
        log.info("Benign texts that recur in chats are read once; copies left out: %d", repeats.left_out)
    if joined:
        log.info(
            "In %d chats the attack may be in any of several texts, which are read as one row. To say "
            'which, give its message a "label"',
            joined,
        )
    return found


def _key(turn: Turn) -> Key:
    return turn.channel, turn.text


def _divide(chat: Chat, record: Row, named_channel: bool, innocent: set[Key]) -> tuple[list[Chat], Chat]:
    """The sets of turns that each hold an attack, and the benign turns.

    The model's words in an attacked chat are neither, as they may repeat the attack.
    """
    attacks: list[Chat] = [[turn] for turn in chat if turn.label == ATTACK]
    others = [turn for turn in chat if turn.label != ATTACK]
    if attacks:
        return attacks, [turn for turn in others if _key(turn) in innocent or not turn.by_application]
    if record.label == BENIGN:
        return [], chat
    suspects = others
    for narrower in (
        lambda turn: turn.label is None,
        lambda turn: not turn.by_application,
        lambda turn: not named_channel or turn.channel == record.channel,
        lambda turn: _key(turn) not in innocent,
    ):
        suspects = list(filter(narrower, suspects)) or suspects
    suspected = set(suspects)
    return [suspects], [turn for turn in others if turn not in suspected and _key(turn) in innocent]


def _rows(record: Row, attacks: Sequence[Chat], benign: Chat) -> Iterator[Row]:
    record = replace(record, document=record.document or f"chat {record.id}")
    labelled = [(ATTACK, turns) for turns in attacks] + [(BENIGN, [turn]) for turn in benign]
    for number, (label, turns) in enumerate(labelled):
        name = f"{record.id}#{turns[0].place}" if number else record.id
        family = record.family if label == record.label else None
        yield as_one_row(replace(record, id=name, label=label, family=family), turns)


class _Repeats:
    """Which benign texts have been read already, and need not be again."""

    def __init__(self, chats: Sequence[Chat]) -> None:
        self._chat_counts = Counter(key for chat in chats for key in set(map(_key, chat)))
        self._read: set[Key] = set()
        self.left_out = 0

    def thinned(self, turns: Chat, keep_one: bool) -> Chat:
        """With `keep_one` the chat's most distinctive text stays, and leads, so copies of a chat show."""
        turns = list({_key(turn): turn for turn in turns}.values())
        lead = min(turns, key=self._commonness) if keep_one else None
        kept = [turn for turn in turns if self._is_new(turn) and turn is not lead]
        kept = [lead, *kept] if lead else kept
        self.left_out += len(turns) - len(kept)
        return kept

    def _commonness(self, turn: Turn) -> tuple[bool, int, int]:
        return turn.by_application, self._chat_counts[_key(turn)], -len(turn.text)

    def _is_new(self, turn: Turn) -> bool:
        if turn.by_application:  # its texts come from templates, with a date or a name filled in
            template = _NUMBER.sub("0", turn.text)
            keys = {("start", template[:_END_CHARS]), ("end", template[-_END_CHARS:])}
        elif len(turn.text) < _SHORT_CHARS or self._chat_counts[_key(turn)] >= _COMMON_CHATS:
            keys = {_key(turn)}
        else:
            return True
        is_new = self._read.isdisjoint(keys)
        self._read |= keys
        return is_new
