"""The endpoint that zn's clients call, as `zn_gate/client.py` of zn-gate 1.13 calls it."""

import time
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from dokima.messages.pieces import Piece
from dokima.serve.native import Text, lanes_of

router = APIRouter(tags=["zn"])


class Analyze(BaseModel):
    input: Text
    long_input: str | None = Field(None, description="Changes nothing: the whole text is always read.")


class Analysis(BaseModel):
    verdict: Literal["allow", "block"]
    confidence: float = Field(description="The score for a block, and 1 - score for an allow.")
    score: float
    threshold: float
    rule: str = Field(description="`none` unless a rule matched.")
    reason: str | None
    decided_by: Literal["rules", "model"]
    latency_ms: float


@router.post("/v30/analyze")
async def analyze(body: Analyze, request: Request) -> Analysis:
    """Judge one prompt, for a zn client."""
    started = time.perf_counter()
    [verdict] = await lanes_of(request).scan([Piece("input", body.input, "prompt")])
    return Analysis(
        verdict=verdict.verdict,
        confidence=verdict.score if verdict.blocked else 1 - verdict.score,
        score=verdict.score,
        threshold=verdict.threshold,
        rule=verdict.rule or "none",
        reason=f"Prompt injection, found by dokima's {verdict.decided_by}" if verdict.blocked else None,
        decided_by=verdict.decided_by,
        latency_ms=round((time.perf_counter() - started) * 1000, 2),
    )
