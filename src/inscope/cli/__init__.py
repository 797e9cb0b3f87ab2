"""The command line: parse, call, print. This entry point sets up signals before any slow import."""

import atexit
import gc
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


def main() -> None:
    atexit.register(gc.freeze)  # skips the last collection, which would only delay the exit
    try:
        # While importing, Ctrl-C kills outright: an extension module would turn it into an ImportError.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
        with _without_collection():
            from inscope.cli.commands import COMMANDS, make_app, run

            # Importing only the command that was asked for makes it start sooner.
            app = make_app([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)
        signal.signal(signal.SIGINT, on_interrupt)
        with _exiting_on_termination():
            run(app)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


@contextmanager
def _without_collection() -> Iterator[None]:
    """What imports make lives until the end, so the garbage collector need never look at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _exiting_on_termination() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into SystemExit, so that partial files are deleted on the way out."""
    with ExitStack() as restore:
        for each in signal.Signals:
            # A signal that is ignored, as under nohup, stays ignored.
            if each.name in ("SIGTERM", "SIGHUP") and signal.getsignal(each) == signal.SIG_DFL:
                signal.signal(each, lambda number, _: sys.exit(128 + number))
                restore.callback(signal.signal, each, signal.SIG_DFL)
        yield
