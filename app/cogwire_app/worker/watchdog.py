"""Kills the worker's process group when the editor closes this process's standard input.

It is a separate process because a block that holds the GIL stalls every thread of the worker.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress


def kill_on_eof(pid: int) -> None:
    if sys.platform == "win32":
        if not sys.stdin.read():  # any input means that the worker has exited, so `pid` may be reused
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        os.setsid()  # so that signals from the editor's terminal do not reach it
        if not sys.stdin.read():
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


if __name__ == "__main__":
    kill_on_eof(int(sys.argv[1]))
