"""The definitions of shingles, near-duplicates and groups in plain Python, and texts to try them on."""

import random
from functools import cache
from itertools import combinations

from dokima.text.normalise import UNSPACED, normalise


@cache
def _width(letter):
    return 1 + any(ord(letter) in script for script in UNSPACED)


def shingles(text):
    text = normalise(text)
    widths, found = list(map(_width, text)), set()
    for start in range(len(text)):
        for end in (start + 3, start + 4, start + 5):
            if sum(widths[start:end]) >= 5:
                found.add(text[start:end])
                break
    return found or {text}


def jaccard(one, other):
    return (shared := len(one & other)) / (len(one) + len(other) - shared)


def partition(names):
    members = {}
    for at, name in enumerate(names):
        members.setdefault(name, []).append(at)
    return sorted(members.values())


def components(texts):
    sets, names = [shingles(text) for text in texts], list(range(len(texts)))
    for one, other in combinations(range(len(texts)), 2):
        if names[one] != names[other] and jaccard(sets[one], sets[other]) >= 0.7:
            names = [names[one] if name == names[other] else name for name in names]
    return partition(names)


def prose(dice, words, letters="abcdefghijklmnopqrstuvwxyz"):
    return " ".join("".join(dice.choices(letters, k=dice.randint(3, 8))) for _ in range(words))


def edited_texts(seed, count=60):
    """Chains of edits, sized so that many pairs fall just either side of the threshold."""
    dice = random.Random(seed)
    letters = dice.choice(
        ["ab", "abcdefgh", "abcdefghijklmnopqrstuvwxyz", "aжé🙂 B", "日本語のテキスト中文ab"]
    )
    texts = []
    while len(texts) < count:
        if not texts or dice.random() < 0.15:
            texts.append(prose(dice, dice.choice([0, 1, 2, 5, 5, 12, 12, 40, 40, 200]), letters))
            continue
        text = dice.choice(texts)
        at, length = dice.randint(0, len(text)), int(len(text) * dice.uniform(0.08, 0.4)) + 1
        fresh = prose(dice, length, letters)[:length]
        texts.append(text[:at] + dice.choice(["", fresh]) + text[at + dice.choice([0, length]) :])
    return texts
