"""Prices, and a spending cap that holds however many calls are under way."""

import math
import threading
from collections.abc import Collection
from dataclasses import dataclass

from dokima.corpus.translation.calls import Request, TokenUsage


@dataclass(frozen=True)
class Prices:
    """For a million tokens, in the currency of the cap."""

    input: float
    output: float

    def of(self, tokens: TokenUsage) -> float:
        return (tokens.input * self.input + tokens.output * self.output) / 1e6


@dataclass(frozen=True)
class CostEstimate:
    calls: int
    tokens: TokenUsage
    cost: float | None
    most_cost: float | None
    """If every call, tried once, used all that it may. Without prices there are no costs."""

    def __str__(self) -> str:
        tokens = self.tokens
        size = f"Texts to send: {self.calls:,}, about {tokens.input:,} tokens in and {tokens.output:,} out."
        if self.cost is None:
            return size
        return f"{size} Estimated cost {self.cost:,.4f}, at most {self.most_cost:,.4f}."


def estimate(requests: Collection[Request], prices: Prices | None) -> CostEstimate:
    likely = TokenUsage(sum(r.likely.input for r in requests), sum(r.likely.output for r in requests))
    if prices is None:
        return CostEstimate(len(requests), likely, None, None)
    return CostEstimate(len(requests), likely, prices.of(likely), sum(prices.of(r.most) for r in requests))


class Budget:
    """A call starts only once the most that it can cost is set aside, so the cap is never passed."""

    def __init__(self, cap: float) -> None:
        self.spent = 0.0
        self._cap = cap
        self._held: list[float] = []
        self._changed = threading.Condition()

    def reserve(self, most: float) -> bool:
        """False if the call cannot fit. Calls under way may leave room, so those are waited for."""
        with self._changed:
            while self.spent + math.fsum(self._held) + most > self._cap:
                if not self._held:
                    return False
                self._changed.wait()
            self._held.append(most)
            return True

    def settle(self, reserved: float, cost: float) -> None:
        with self._changed:
            self._held.remove(reserved)
            self.spent += cost
            self._changed.notify_all()
