"""Check a conversation before each call to a model: python examples/chat_guard.py MESSAGES.json

Exit status: 0 allowed, 1 blocked, 2 not judged.
"""

import json
import os
import sys
from pathlib import Path

import httpx


def blocked_places(client: httpx.Client, messages: list[dict]) -> list[str]:
    """Raises if the messages were not judged, so that a failure cannot pass for "allow"."""
    answer = client.post("/v1/scan/batch", json={"messages": messages}).raise_for_status().json()
    return [result["path"] for result in answer["results"] if result["verdict"] == "block"]


if __name__ == "__main__":
    url, key = os.environ.get("DOKIMA_URL", "http://127.0.0.1:8000"), os.environ.get("DOKIMA_API_KEY", "")
    try:
        with httpx.Client(base_url=url, headers={"x-api-key": key}, timeout=120) as client:
            places = blocked_places(client, json.loads(Path(sys.argv[1]).read_bytes()))
    except (httpx.HTTPError, OSError, ValueError) as error:
        print(f"dokima did not judge the messages: {error}", file=sys.stderr)
        sys.exit(2)
    print(f"block: {', '.join(places)}" if places else "allow")
    sys.exit(bool(places))
