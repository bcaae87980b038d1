"""A sender for stream_in that prints numbered records."""

import sys

for number in range(int(sys.argv[-1]) if sys.argv[1:] else 2000):
    print(f"count, digit_{number % 10}")
