"""The worker process: it reads commands from standard input, and writes updates to standard output."""

import os
import signal
import sys
from _thread import interrupt_main
from queue import SimpleQueue
from threading import Thread, Timer
from typing import Any

INTERRUPT_TIMEOUT_SECONDS = 0.25  # then Stop interrupts the time step; well below the editor's kill timeout


def main() -> None:
    # The protocol gets its own descriptors, so that a block that reads or prints cannot corrupt it.
    command_pipe, update_pipe = os.fdopen(os.dup(0), "rb", buffering=0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if sys.platform != "win32":
        os.setsid()  # a process group that the watchdog can kill

    from cogwire_app.worker.protocol import HANDSHAKE_BYTES, ControlCommand, decode_messages, encode_message
    from cogwire_app.worker.run_controller import RunController

    commands: SimpleQueue[Any] = SimpleQueue()
    updates: SimpleQueue[bytes] = SimpleQueue()
    controller = RunController(commands, lambda update: updates.put(encode_message(update)))
    signal.signal(signal.SIGINT, controller.handle_interrupt)

    def read_commands() -> None:
        buffer = bytearray()
        try:
            while chunk := command_pipe.read(1 << 16):
                buffer += chunk
                for command in decode_messages(buffer):
                    commands.put(command)
                    if command is ControlCommand.STOP and controller.state.is_uninterruptible:
                        updates.put(encode_message(command))  # a kill would lose the learned state
                    elif command is ControlCommand.STOP:
                        Timer(INTERRUPT_TIMEOUT_SECONDS, interrupt_main).start()
        finally:
            commands.put(ControlCommand.QUIT)

    def write_updates() -> None:
        while True:
            update_pipe.write(updates.get())
            update_pipe.flush()

    updates.put(HANDSHAKE_BYTES)
    for target in (read_commands, write_updates):
        Thread(target=target, daemon=True).start()
    controller.serve_commands()
    sys.stderr.flush()
    os._exit(0)  # a block may have left non-daemon threads running


if __name__ == "__main__":
    main()
