"""`translate`: fill the cache that a blueprint's translation stage reads."""

import math
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from dokima.core.blueprint import Translate
from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.core.recipe import load_recipe
from dokima.corpus.pipeline import select
from dokima.corpus.store import Store
from dokima.corpus.translation.bedrock import Bedrock
from dokima.corpus.translation.budget import Prices, estimate
from dokima.corpus.translation.cache import key_of, read_cache, recording
from dokima.corpus.translation.calls import Request
from dokima.corpus.translation.fill import Filler
from dokima.corpus.translation.pending import Translation, cache_status, pending
from dokima.corpus.translation.server import Server, is_local
from dokima.corpus.translation.stage import wanted
from dokima.text.language import rank_languages


def _prices(input_price: float | None, output_price: float | None, server: str | None) -> Prices | None:
    if input_price is not None and output_price is not None:
        return Prices(input_price, output_price)
    if input_price is not None or output_price is not None:
        raise DokimaError("Give both --input-price and --output-price.")
    return Prices(0, 0) if server and is_local(server) else None


def _settings(settings: Translate | None, path: Path) -> Translate:
    if settings is None:
        raise DokimaError(f"{path} has no [translate] section. Add one that names a model.")
    if unknown := sorted(set(settings.locales) - set(rank_languages("text"))):
        raise DokimaError(f"{path}: translate.locales: replies in {unknown[0]!r} cannot be checked.")
    return settings


def translate(
    blueprint: str | Path,
    *,
    server: str | None = None,
    bedrock: bool = False,
    region: str | None = None,
    input_price: float | None = None,
    output_price: float | None = None,
    max_cost: float | None = None,
    concurrency: int = 4,
    reasoning_tokens: int = 0,
    retry_rejected: bool = False,
    dry_run: bool = False,
    mirror: str | Path | None = None,
) -> Translation:
    """Ask `server` or Bedrock for the translations that the cache lacks. Prices are for a million tokens."""
    if server and bedrock:
        raise DokimaError("Give --server or --bedrock, not both.")
    amounts = (input_price or 0, output_price or 0, max_cost or 0, reasoning_tokens, concurrency - 1)
    if not all(0 <= amount < math.inf for amount in amounts):
        raise DokimaError("Prices, the cap and tokens must be 0 or more, and --concurrency 1 or more.")
    recipe, prices = load_recipe(blueprint), _prices(input_price, output_price, server)
    settings = _settings(recipe.blueprint.translate, recipe.path)
    folder = recipe.local(settings.cache)
    # These rows are scrubbed, and none is withheld or external.
    rows = select(recipe.blueprint, Store(recipe, Path(mirror) if mirror else None)).rows
    requests = {
        key_of(row.text, locale, settings.model, settings.prompt): Request(
            row.text, locale, settings.prompt, reasoning_tokens
        )
        for row, locale in wanted(rows, settings)
    }
    expected = estimate(pending(requests, read_cache(folder), retry_rejected).values(), prices)
    if dry_run or not expected.calls:
        return cache_status(folder, requests, expected)
    if not (server or bedrock):
        raise DokimaError(f"{expected}\nName a back end: --server URL or --bedrock.")
    if prices is None:
        raise DokimaError(f"{expected}\nGive --input-price and --output-price, 0 if the server is free.")
    if max_cost is None and expected.most_cost:
        raise DokimaError(f"{expected}\nNothing was sent. To go on, set a cap with --max-cost.")
    backend = Server(settings.model, server) if server else Bedrock(settings.model, region, concurrency)
    with closing(backend.client), recording(folder) as record:
        log.info("%s", expected)
        filler = Filler(backend, prices, max_cost or 0, record)
        # Read again under the lock: another run may just have ended.
        filler.run(pending(requests, read_cache(folder), retry_rejected), concurrency)
    return replace(
        cache_status(folder, requests, expected),
        added=filler.translated,
        failed=filler.failed,
        spent=filler.budget.spent,
        stopped=filler.stopped,
    )
