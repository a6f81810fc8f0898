"""Translation within a build, which reads the cache and calls no model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from dokima.core.blueprint import Translate
from dokima.core.errors import DokimaError
from dokima.core.hashing import digest
from dokima.core.recipe import Recipe
from dokima.core.rows import Row
from dokima.corpus.derive import derived, seeds_of
from dokima.corpus.scrub import scrub
from dokima.corpus.translation.cache import key_of, read_cache


def wanted(rows: Iterable[Row], settings: Translate) -> list[tuple[Row, str]]:
    """Each seed with its locales. The blueprint's seed has no say, so that a paid cache outlives it."""
    pairs = []
    for row in seeds_of(rows, settings.seeds, settings.share, "translate"):
        others = (locale for locale in settings.locales if locale != row.lang)
        ranked = sorted(others, key=lambda locale: digest(locale, row.text))
        pairs += [(row, locale) for locale in ranked[: settings.locales_per_seed]]
    return pairs


def translate(rows: Iterable[Row], settings: Translate, recipe: Recipe) -> Iterator[Row]:
    """A rejected translation comes out as a row with no text, for the tally to count as dropped."""
    cache = read_cache(recipe.local(settings.cache))
    pairs = wanted(rows, settings)
    keys = [key_of(row.text, locale, settings.model, settings.prompt) for row, locale in pairs]
    if missing := sum(key not in cache for key in keys):
        raise DokimaError(
            f"{missing:,} of {len(keys):,} translations by {settings.model} are not in {settings.cache}.\n"
            f"A build calls no model. Fill the cache with: dokima translate {recipe.path}"
        )
    for (row, locale), key in zip(pairs, keys, strict=True):
        entry = cache[key]
        how = {"transform": "translate", "locale": locale, "model": entry.model, "via": entry.via}
        yield scrub(replace(derived(row, entry.translation or "", "multilingual", **how), lang=locale), {})
