"""A process that imports libraries once, and runs each script in a fork of itself.

Every job thus starts warm, and still leaves nothing behind for the next one.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NoReturn

from tagscan.fields import Settings

_MESSAGE_BYTES = 2**20
_SUCCEEDED = b"0"


class ForkServer:
    """The server, as the process that starts it sees it. It ends with that process."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            code = f"from {__name__} import serve; serve({theirs.fileno()})"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", code], env=environment, pass_fds=[theirs.fileno()]
            )
        atexit.register(self.close)

    def run(self, script: str, modules: Sequence[str], environment: Mapping[str, str]) -> bool:
        """Whether the script succeeded. It finds these modules imported, as all later ones do."""
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as outcome:
            try:
                request = json.dumps([script, modules, environment]).encode()
                socket.send_fds(self._socket, [request], [writing])
            finally:
                os.close(writing)
            return outcome.read(1) == _SUCCEEDED

    def close(self) -> None:
        """End the server, once its jobs have ended."""
        self._socket.close()
        self._process.wait()


def serve(descriptor: int) -> NoReturn:
    """Run each script that arrives at this socket, until its other end is closed."""
    interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the jobs.
    requests = socket.socket(fileno=descriptor)
    gc.disable()  # A collection in a job would copy every page that it visits.
    while (received := socket.recv_fds(requests, _MESSAGE_BYTES, 1))[0]:
        (script, modules, environment), (outcome,) = json.loads(received[0]), received[1]
        _load(modules)
        gc.freeze()
        if not os.fork():
            requests.close()
            signal.signal(signal.SIGINT, interrupt)
            _run(script, environment, outcome)
        os.close(outcome)
        _reap(os.WNOHANG)
    _reap(0)
    os._exit(0)


def _load(modules: Sequence[str]) -> None:
    for module in modules:
        with suppress(Exception):  # The job meets it again, and has a log to tell of it.
            for value in vars(importlib.import_module(module)).values():
                if isinstance(value, type) and issubclass(value, Settings):
                    value.model_rebuild()  # It would build its validator on first use.
    if numba := sys.modules.get("numba"):  # It would load the rest of itself at a kernel's call.
        numba.core.registry.cpu_target.target_context.refresh()


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _run(script: str, environment: Mapping[str, str], outcome: int) -> NoReturn:
    """Run the script as a fresh interpreter would, and write to `outcome` if it succeeds."""
    try:
        os.set_inheritable(outcome, False)
        # Workers that outlive a killed job must not keep the run waiting for it.
        os.register_at_fork(after_in_child=cache(lambda: os.close(outcome)))
        os.environ.update(environment)
        gc.enable()
        if random := sys.modules.get("numpy.random"):  # Or a user's code would draw alike in all.
            random.seed()
        try:
            runpy.run_path(script, run_name="__main__")
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
        os.write(outcome, _SUCCEEDED)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)  # Tidying up all the modules would take longer than many a job.
