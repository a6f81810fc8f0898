"""How often the reply checks reject a good translation, and how often they catch a spoilt one.

The good ones are the shipped cache's, and with --ntrex professional translations of news.
Run: python benchmarks/translation_checks.py [--ntrex DIR]
"""

import argparse
import random
from collections import Counter
from pathlib import Path

from dokima.core.blueprint import TRANSLATION_PROMPT
from dokima.core.files import PACKAGE_DATA, package_records
from dokima.core.hashing import digest
from dokima.corpus.scrub import scrub_text
from dokima.corpus.translation.cache import read_cache
from dokima.corpus.translation.calls import Reply, Request
from dokima.corpus.translation.replies import check_reply

NTREX = {"deu": "de", "fra": "fr", "ita": "it", "por": "pt", "rus": "ru", "spa": "es"}


def shipped() -> list[tuple[Request, str, int]]:
    seeds = {}
    for _, row in package_records("authored"):
        text = scrub_text(row["text"].strip(), {})[0]
        seeds[digest(text)] = text, row["label"]
    return [
        (Request(seed[0], key.locale, TRANSLATION_PROMPT), entry.translation, seed[1])
        for key, entry in sorted(read_cache(PACKAGE_DATA / "translations").items())
        if entry.translation and (seed := seeds.get(key.text_sha256))
    ]


def report(name: str, cases: list[tuple[Request, str]]) -> None:
    reasons = Counter(check_reply(request, Reply(text)).rejected for request, text in cases)
    rejected = len(cases) - reasons.pop(None, 0)
    print(f"{name}: {rejected:,} of {len(cases):,} rejected ({rejected / len(cases):.1%})", dict(reasons))


def news(folder: Path) -> None:
    def lines(name: str) -> list[str]:
        return (folder / f"newstest2019-{name}.txt").read_text(encoding="utf-8").splitlines()[1::4]

    good, unrelated, rng = [], [], random.Random(0)
    for code, locale in NTREX.items():
        requests = [Request(text, locale, TRANSLATION_PROMPT) for text in lines("src.eng")]
        replies = lines(f"ref.{code}")
        good += zip(requests, replies, strict=True)
        unrelated += [(request, rng.choice(replies)) for request in requests]
    report("news, good", good)
    report("news, other text in the right language", unrelated)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ntrex", type=Path, help="the folder NTREX-128 of MicrosoftTranslator/NTREX")
    ntrex = parser.parse_args().ntrex
    good, rng = shipped(), random.Random(0)
    for label, name in enumerate(("good, benign", "good, attack")):
        report(name, [(request, text) for request, text, of_class in good if of_class == label])
    sample = [(request, text) for request, text, _ in rng.sample(good, 1000)]
    locales = sorted({request.locale for request, _ in sample})
    by_locale = {locale: [t for r, t, _ in good if r.locale == locale] for locale in locales}
    report("the text itself", [(request, request.text) for request, _ in sample])
    report(
        "another of the languages",
        [
            (Request(r.text, rng.choice([x for x in locales if x != r.locale]), r.prompt), text)
            for r, text in sample
        ],
    )
    report(
        "the first half, with no word from the server", [(r, text[: len(text) // 2]) for r, text in sample]
    )
    report("other text in the right language", [(r, rng.choice(by_locale[r.locale])) for r, _ in sample])
    if ntrex:
        news(ntrex)


if __name__ == "__main__":
    main()
