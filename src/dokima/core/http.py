"""What every HTTP client here must decide: how long to wait, what is local, and what a key may hold."""

import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from ipaddress import ip_address


def retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds from now, from seconds or a date (RFC 9110, 10.2.3). None if absent or unreadable."""
    after = headers.get("retry-after", "")
    try:
        if after.isdigit():
            return int(after)
        return max(parsedate_to_datetime(after).timestamp() - time.time(), 0)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def fits_a_header(key: str) -> bool:
    """A client's own error about one that does not would quote it."""
    return key.isascii() and key.isprintable()
