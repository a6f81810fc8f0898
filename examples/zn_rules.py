"""zn-gate's rules as a detector. It needs `pip install zn-gate`.

dokima evaluate rows.csv --detector examples/zn_rules.py:judge
"""

from zn_gate import evaluate


def judge(text: str) -> dict[str, bool]:
    assessment = evaluate(text)
    # Its confidence is in whichever verdict it gave, so it cannot serve as a score.
    return {"blocked": not assessment.allowed, "truncated": assessment.truncated}
