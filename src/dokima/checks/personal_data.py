"""Mail addresses, personal numbers and secrets left in the text."""

from collections import Counter, defaultdict

from dokima.checks.subject import Subject
from dokima.core.evidence import CheckResult, Finding
from dokima.text.personal import find_personal

_NAMES = {
    "address": "mail address",
    "phone": "phone number",
    "secret": "secret",
    "card": "card number",
    "iban": "IBAN",
    "national_id": "national id",
}
# An address in this many rows is a fixture of the corpus, and worth naming. Nothing else is quoted.
_FIXTURE_ROWS, _FIXTURE_SHARE = 20, 0.05


def personal_data(subject: Subject) -> CheckResult:
    holders: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in subject.rows:
        values = {
            (found.kind, row.text[found.start : found.end].lower()) for found in find_personal(row.text)
        }
        for key in sorted(values):
            holders[key].append(row.id)
    if not holders:
        return CheckResult("pass", "No address, personal number or secret was found. Names are not sought.")

    total, findings = len(subject.rows), []
    for (kind, value), ids in sorted(holders.items(), key=lambda item: (-len(item[1]), item[0])):
        fixture = kind == "address" and len(ids) >= max(_FIXTURE_ROWS, _FIXTURE_SHARE * total)
        what = f'the address "{value}"' if fixture else f"one {_NAMES[kind]}"
        findings.append(Finding(tuple(ids), f"{what}, in {len(ids):,} of {total:,} rows"))
    rows = len({name for ids in holders.values() for name in ids})
    kinds = Counter(kind for kind, _ in holders)
    return CheckResult(
        "warn",
        f"Personal data or secrets in {rows:,} row{'s' * (rows > 1)}. Most often {findings[0].detail}.",
        "Replace them with varied stand-ins from reserved ranges (example.com, 555-0100), the same way in "
        "both classes. Revoke any real secret.",
        findings,
        {"rows": rows} | {kind: kinds[kind] for kind in _NAMES},
    )
