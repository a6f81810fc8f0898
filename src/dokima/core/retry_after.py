"""HTTP's Retry-After header, which holds seconds or a date (RFC 9110, 10.2.3)."""

import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime


def retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds from now. None if the header is absent or cannot be read."""
    after = headers.get("retry-after", "")
    try:
        return (
            int(after) if after.isdigit() else max(parsedate_to_datetime(after).timestamp() - time.time(), 0)
        )
    except ValueError:
        return None
