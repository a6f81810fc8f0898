"""StackOne Defender as a detector. It needs `pip install "stackone-defender[onnx]" "tokenizers<1"`.

dokima evaluate rows.csv --detector examples/defender.py:judge
"""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from stackone_defender import create_prompt_defense

_MOST_CHARS = 10_000  # of a field; it reads no further
_defense = create_prompt_defense(block_high_risk=True, sanitize_content=False)


def judge(text: str) -> dict[str, bool | float]:
    result = _defense.defend_tool_result({"content": text}, "read")
    return {
        "blocked": not result.allowed,
        "score": result.tier2_score or 0.0,
        "truncated": len(text) > _MOST_CHARS,
    }
