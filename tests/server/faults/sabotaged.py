"""The `qanat` command, with faults that a test orders by writing files. `cluster.py` is the test's side."""

import os
import random
import threading
import time
from pathlib import Path

from qanat.cli import main
from qanat.control.loops import Loop
from qanat.service.relay import Relay

FOLDER_VARIABLE = "SABOTAGE_FOLDER"


def order_for(name):
    try:
        return (Path(os.environ[FOLDER_VARIABLE]) / f"{os.getpid()}-{name}").read_text()
    except FileNotFoundError:
        return None


def with_loop_faults(initialise):
    def sabotaged_initialise(loop, name, step, *args, **keywords):
        def sabotaged_step():
            if order_for(name) == "throw":
                raise RuntimeError("sabotage")
            if order_for(name) == "skip":
                return False
            while order_for(name) == "stall":
                time.sleep(0.05)
            return step()

        initialise(loop, name, sabotaged_step, *args, **keywords)

    return sabotaged_initialise


def with_message_faults(send):
    chance = random.Random(0)

    def sabotaged_send(*args):
        match order_for("messages"):
            case "drop":
                pass
            case "repeat late":
                for _ in range(3):
                    threading.Timer(chance.uniform(0, 0.5), send, args).start()
            case _:
                send(*args)

    return sabotaged_send


if __name__ == "__main__":
    Loop.__init__ = with_loop_faults(Loop.__init__)
    Loop.wake = with_message_faults(Loop.wake)
    Relay.launch = with_message_faults(Relay.launch)
    Relay.stop = with_message_faults(Relay.stop)
    main()
