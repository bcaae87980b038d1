"""A program for wrapper that replies with the sum of the levels."""

import json
import sys

for line in sys.stdin:
    print(json.dumps({"sum": sum(json.loads(line)["events"].values())}), flush=True)
