"""zn-gate's own client, pointed at dokima: python examples/zn_client.py TEXT

Exit status: 0 allowed, 1 blocked, 2 not judged.
"""

import json
import os
import sys

from zn_gate.client import analyze

os.environ["ZN_CLOUD"] = "1"  # without it the client calls no server
result = analyze(
    sys.argv[1],
    endpoint=os.environ.get("DOKIMA_URL", "http://127.0.0.1:8000") + "/v30/analyze",
    api_key=os.environ.get("DOKIMA_API_KEY") or "unused",  # nor does it without a key
)
# The client says "allow" when the server fails or is never asked. Only "hybrid-cloud" is the server's word.
if result["verdict"] == "allow" and result["mode"] != "hybrid-cloud":
    print(f"dokima did not judge the text: {result.get('cloud_error', result['mode'])}", file=sys.stderr)
    sys.exit(2)
print(json.dumps(result))
sys.exit(result["verdict"] == "block")
