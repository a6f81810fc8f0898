"""What scrubbing misses, what it wrongly replaces, and how fast it is.

python benchmarks/personal.py [BLUEPRINT] [--mirror DIR] [--show]
"""

import argparse
import ast
import json
import random
import re
import sysconfig
import time
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import phonenumbers
from corpora import pool_rows
from harness import print_table
from phonenumbers import PhoneNumberFormat, PhoneNumberType

from dokima.corpus.scrub import scrub_text
from dokima.text.personal import find_personal
from dokima.text.personal_numbers import MARKS

TIMED_ROWS = 5000
PLANTED_EACH = 20
CONTEXT = 30


def covered(text: str, start: int, end: int) -> bool:
    return any(found.start <= start and end <= found.end for found in find_personal(text))


def samples(show: bool) -> Iterator[tuple[object, ...]]:
    for kind, texts in tomllib.loads(
        Path(__file__).with_name("personal_samples.toml").read_text("utf-8")
    ).items():
        if kind == "nothing":
            wrong = [text for text in texts if find_personal(text)]
        else:
            wrong = [t for t in texts if not covered(re.sub("[«»]", "", t), t.index("«"), t.index("»") - 1)]
        yield kind, len(texts), len(wrong), *(wrong if show else ())


def real_texts(blueprint: str, mirror: Path | None) -> dict[str, list[str]]:
    """The rows of the blueprint's pool that no model wrote, by family."""
    texts = defaultdict(list)
    for row in pool_rows(blueprint, mirror):
        if row.origin == "natural":
            texts[str(row.family)].append(row.text)
    return dict(sorted(texts.items()))


def parses(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except (ValueError, SyntaxError, RecursionError):
        return False
    return True


def replaced(name: str, texts: list[str], parse: Callable[[str], object], show: bool) -> tuple[object, ...]:
    kinds, changed, broken = Counter[str](), 0, 0
    for text in texts:
        scrubbed, counts = scrub_text(text, {})
        kinds += counts
        changed += bool(counts)
        broken += bool(counts) and parses(parse, text) and not parses(parse, scrubbed)
        for kind, start, end in find_personal(text) if show and counts else ():
            print(
                f"{name} {kind} {text[max(start - CONTEXT, 0) : start] + '«' + text[start:end][:60] + '»'!r}"
            )
    return name, len(texts), changed, ", ".join(f"{kind} {n}" for kind, n in kinds.most_common()), broken


def planted(texts: list[str]) -> Iterator[tuple[object, ...]]:
    """Mobile numbers of each region, put between two words of real text."""
    rng, regions = random.Random(0), MARKS["phones"]["regions"]
    forms = {"international": PhoneNumberFormat.INTERNATIONAL, "national": PhoneNumberFormat.NATIONAL}
    for name, form in forms.items():
        for cue in ("", "phone "):
            missed = 0
            for region in regions * PLANTED_EACH:
                number = phonenumbers.example_number_for_type(region, PhoneNumberType.MOBILE)
                assert number and number.national_number
                number.national_number = number.national_number // 10**4 * 10**4 + rng.randrange(1000, 10**4)
                written, words = phonenumbers.format_number(number, form), rng.choice(texts).split(" ")
                at = rng.randrange(len(words)) + 1
                before = f"{' '.join(words[:at])} {cue}"
                missed += not covered(
                    f"{before}{written} {' '.join(words[at:])}", len(before), len(before + written)
                )
            yield name, "yes" if cue else "no", len(regions) * PLANTED_EACH, missed


def speeds(texts: list[str]) -> Iterator[tuple[object, ...]]:
    finders: dict[str, Callable[[str], object]] = {
        "dokima, every kind": find_personal,
        "PhoneNumberMatcher, phones of one region": lambda t: list(phonenumbers.PhoneNumberMatcher(t, "US")),
    }
    for name, find in finders.items():
        start = time.process_time()
        for text in texts:
            find(text)
        yield name, len(texts) / (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blueprint", nargs="?", default="full")
    parser.add_argument("--mirror", type=Path)
    parser.add_argument(
        "--show", action="store_true", help="print each mistake, and each replacement in real text"
    )
    options = parser.parse_args()
    print_table(("Model-written samples", "Texts", "Missed, or wrongly replaced"), samples(options.show))

    real = real_texts(options.blueprint, options.mirror)
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    library = [path.read_text("utf-8") for path in modules]
    lines = [replaced(family, texts, json.loads, options.show) for family, texts in real.items()]
    lines.append(replaced("Python's library", library, ast.parse, options.show))
    print_table(("Real text", "Texts", "Changed", "Replaced", "JSON or Python that no longer parses"), lines)

    texts = random.Random(0).choices([text for family in real.values() for text in family], k=TIMED_ROWS)
    print_table(
        ("Phones planted in real text", "After the word 'phone'", "Planted", "Missed"), planted(texts)
    )
    print_table(("Finder", "Rows a second of CPU"), speeds(texts))


if __name__ == "__main__":
    main()
