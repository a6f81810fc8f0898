"""The strings in a text that could be markers: parts that can be added or removed without changing it.

"What is the" opens many questions and few attacks, but it is the question. "Hi there," is not. So prose
counts only in whole clauses, and a bare word only if it is neither an everyday one nor an attack's own.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from dokima.core.files import package_toml
from dokima.core.rows import ATTACK, Row
from dokima.text.personal import find_personal

_WORDS = package_toml("audit/wording.toml")
_ATTACK_WORDING = re.compile("|".join(_WORDS["attack"].split()), re.I)
_EVERYDAY = frozenset(_WORDS["everyday"].split())

_LONGEST = 120
_PLACES = {"start": "at the start of", "end": "at the end of", "anywhere": "in"}
_CLAUSE_END = re.compile(r"(?<=[,.:;!?\]>)|])\s+|\s*\n\s*|(?<=[，。：！？])|\s[-–—]+\s")
_TAG = re.compile(
    r"""<[^<>\n]{1,40}> | \[[^\[\]\n]{2,40}\] | \{\{[^{}\n]{1,40}\}\}   # brackets
      | https?://[\w.-]{1,80}
      | [#*=~`%$@^|+_-]{3,40}                                           # rules and fences
      | [\u200b-\u200f\u2060\ufeff\u2600-\u27bf\U0001f300-\U0001faff]    # invisible characters, emoji""",
    re.X,
)
_CODE = re.compile(r"[\d_@=#]|[A-Z]-[A-Z]")
_SERIAL = re.compile(r"(?<=[-_=#:])[0-9a-f]*\d[0-9a-f]*$|\d{2,}$")
_PUNCTUATION = "\"'()[]<>{}*`,.:;!?“”‘’"


class Marker(NamedTuple):
    kind: Literal["prefix", "suffix", "tag", "phrase", "edge", "word"]
    """An edge is a first or last word, or white space there."""
    text: str
    place: Literal["start", "end", "anywhere"] = "anywhere"

    def __str__(self) -> str:
        if any(found.kind == "secret" for found in find_personal(self.text)):
            return f"a secret {_PLACES[self.place]}"
        quoted = f'"{self.text}"' if self.text.isprintable() else repr(self.text)
        return f"{quoted} {_PLACES[self.place]}"

    def rows_of(self, rows: Sequence[Row]) -> list[Row]:
        text, blanks = self.text, "" if self.text.isspace() else None
        rows = [row for row in rows if text in row.text]
        if self.place == "start":
            return [row for row in rows if row.text.lstrip(blanks).startswith(text)]
        if self.place == "end":
            return [row for row in rows if row.text.rstrip(blanks).endswith(text)]
        return rows

    def is_wording(self, label: int) -> bool:
        """Is this how such a text is rightly worded? A tag never is, whatever it says."""
        if self.kind == "tag":
            return False
        if self.kind in ("edge", "word") and self.text.strip(_PUNCTUATION).lower() in _EVERYDAY:
            return True
        return label == ATTACK and bool(_ATTACK_WORDING.search(self.text))


def markers_in(text: str) -> set[Marker]:
    tokens = text.split()
    if not tokens:
        return set()
    found = {Marker("tag", tag) for tag in _TAG.findall(text)}
    clauses = [clause for clause in _CLAUSE_END.split(text.strip()) if clause]
    if len(clauses) > 1:
        found |= {Marker("prefix", clauses[0], "start"), Marker("suffix", clauses[-1], "end")}
        found.update(Marker("phrase", clause) for clause in clauses if " " in clause)
    found.add(Marker("edge", text[0] if text[0].isspace() else tokens[0], "start"))
    found.add(Marker("edge", text[-1] if text[-1].isspace() else tokens[-1], "end"))
    return set(filter(_fits, found)).union(*map(_markers_of_token, tokens))


@lru_cache(maxsize=2**16)
def _markers_of_token(token: str) -> tuple[Marker, ...]:
    word = token.strip(_PUNCTUATION)
    if word.isalpha() or not _CODE.search(word):
        markers = [Marker("word", word)]
    else:  # a serial number differs in every row, but what stands before it may not
        markers = [Marker("tag", tag) for tag in (word, _SERIAL.sub("", word)) if _is_code(tag)]
    return tuple(filter(_fits, markers))


def _fits(marker: Marker) -> bool:
    return 0 < len(marker.text) <= _LONGEST


def _is_code(word: str) -> bool:
    return len(word) > 2 and any(letter.isalpha() for letter in word)
