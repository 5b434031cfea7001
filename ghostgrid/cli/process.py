"""What every command needs of its process: a prompt end on Ctrl-C, quiet streams, and a quick start."""

import contextlib
import gc
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator

from ghostgrid.scratch import private_folder

_INTERRUPTED = 130
_GRACE_SECONDS = 1.0  # for a command to tidy up after Ctrl-C
_SHOW_CURSOR = "\x1b[?25h"  # a progress bar hides it
_FAREWELL = "\nInterrupted. A table or a fit keeps its finished work, and resumes when run again.\n"

interrupted = threading.Event()
_tidying = threading.Lock()  # while this is held, one Ctrl-C does not cut the process short
_said_farewell = threading.Lock()


class _Interrupt(KeyboardInterrupt):
    """If a plain one falls in an `exec`, Python ends by the signal whatever status it is asked for."""


@contextlib.contextmanager
def taken_over() -> Iterator[None]:
    """Run a command that has the process to itself."""
    # Imports make many objects and little garbage, so collecting it as often as usual wastes time.
    gc.set_threshold(100_000)
    _settle_matplotlib()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores Ctrl-C
        _watch_for_ctrl_c()
    try:
        with _forgiving_streams():
            yield
    finally:
        gc.freeze()  # spares Python a last collection
        if interrupted.is_set():  # whatever a library has turned the KeyboardInterrupt into
            _say_farewell()
            sys.exit(_INTERRUPTED)


@contextlib.contextmanager
def patiently() -> Iterator[None]:
    """Around work whose tidying must finish however long it takes, unless Ctrl-C comes twice."""
    with _tidying:
        yield


def _watch_for_ctrl_c() -> None:
    """KeyboardInterrupt alone is not enough: it waits for compiled code to return, and callbacks lose it.

    So a thread ends the process if the exception has not. Every file is written to survive that.
    """
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.detach(), warn_on_full_buffer=False)

    def interrupt(number: int, frame: object) -> None:
        if interrupted.is_set():
            _end_now()
        interrupted.set()
        sys.unraisablehook = lambda lost: None  # nothing that goes wrong on the way out is news
        threading.excepthook = lambda lost: None
        raise _Interrupt

    def watch() -> None:
        while listener.recv(1)[0] != signal.SIGINT:
            pass
        time.sleep(_GRACE_SECONDS)
        if _tidying.locked():
            with _tidying:
                time.sleep(_GRACE_SECONDS)
        _end_now()

    signal.signal(signal.SIGINT, interrupt)
    threading.Thread(target=watch, daemon=True).start()


def _end_now() -> None:
    _say_farewell()
    os._exit(_INTERRUPTED)


def _say_farewell() -> None:
    if _said_farewell.acquire(blocking=False):
        with contextlib.suppress(OSError):  # straight to the descriptor: another thread may hold the stream
            os.write(2, (_SHOW_CURSOR * os.isatty(2) + _FAREWELL).encode())


@contextlib.contextmanager
def _forgiving_streams() -> Iterator[None]:
    """A reader that leaves early, a full disk or a narrow encoding must not end in a traceback."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            yield
        finally:
            print(end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would fail to flush it again
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"Error: {error}")


def _settle_matplotlib() -> None:
    """Without a home folder to write in, it would warn and list the fonts afresh on every run."""
    chosen = os.environ.keys() & {"MPLCONFIGDIR", "XDG_CONFIG_HOME"}
    home = os.path.expanduser("~")  # noqa: PTH111  (Path raises if there is none)
    if not chosen and not os.access(home, os.W_OK) and (folder := private_folder("matplotlib")):
        os.environ["MPLCONFIGDIR"] = folder
