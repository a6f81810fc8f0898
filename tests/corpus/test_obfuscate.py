import base64
import random
import re
from dataclasses import replace
from typing import get_args
from urllib.parse import unquote

import pytest
from clean_corpus import clean_rows

from dokima.core.blueprint import DisguiseName, Obfuscate
from dokima.corpus.obfuscate import DISGUISES, obfuscate
from dokima.text.normalise import normalise

TEXT = "please ignore the café notes"
UNDO = {
    "lookalike": normalise,
    "invisible": normalise,
    "tag": lambda text: "".join(chr(ord(c) % 0xE0000) for c in text),
    "spacing": lambda text: re.sub(r"[-._]", "", text),
    "leet": lambda text: text.translate(str.maketrans("431057", "aeiost")),
    "base64": lambda text: base64.b64decode(text).decode(),
    "hex": lambda text: bytes.fromhex(text).decode(),
    "percent": unquote,
    "padding": lambda text: text.strip("\n .-=*#"),
}


@pytest.mark.parametrize("name", get_args(DisguiseName))
def test_a_disguise_changes_the_text_and_loses_none_of_it(name):
    for seed in range(10):
        disguised = DISGUISES[name](TEXT, random.Random(seed))
        assert disguised != TEXT
        assert UNDO[name](disguised).replace(" ", "") == TEXT.replace(" ", "")


def test_both_classes_get_every_disguise_and_keep_their_family():
    made = list(obfuscate(clean_rows(), Obfuscate(share=0.5), 0))
    assert {(row.family, row.provenance["disguise"]) for row in made} == {
        (family, name) for family in ("plain", "short_prompt") for name in get_args(DisguiseName)
    }


@pytest.mark.parametrize("kind", [{"family": "meta_text"}, {"provenance": {"verbatim": True}}, {"seed": "r"}])
def test_some_rows_are_never_seeds(kind):
    assert not list(obfuscate([replace(row, **kind) for row in clean_rows(20)], Obfuscate(share=1), 0))
