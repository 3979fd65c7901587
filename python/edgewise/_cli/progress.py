"""The progress line, and signal handling."""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from types import FrameType

from .._atomic_write import remove_staging_directories

TERMINATION_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
DELAY_SECONDS, REFRESH_SECONDS = 0.5, 0.1
CLEAR_LINE = "\r\x1b[K"
BAR_WIDTH = 20


def format_duration(seconds: float) -> str:
    minutes, remainder = divmod(math.ceil(seconds), 60)
    return f"{minutes} min {remainder} s" if minutes else f"{remainder} s"


class Progress:
    """A status line on stderr, if that is a terminal."""

    def __init__(self) -> None:
        self.prefix = self.stage = ""
        self.fraction: float | None = None
        self._start_time = self._stage_start_time = self._update_time = time.monotonic()
        self._is_enabled, self._is_visible = sys.stderr.isatty(), False
        self._lock = threading.RLock()

    def start_stage(self, name: str) -> None:
        self.stage, self.fraction, self._stage_start_time = name, None, time.monotonic()

    def set_fraction(self, fraction: float) -> None:
        self.fraction, self._update_time = fraction, time.monotonic()

    def format_line(self, now: float) -> str:
        """The time left assumes that the stage continues at its mean rate so far."""
        line, times = f"{self.prefix}{self.stage}", f"{now - self._start_time:.0f} s"
        if (fraction := self.fraction) is None:
            return f"{line} ({times})"
        if fraction > 0:
            duration = (self._update_time - self._stage_start_time) / fraction
            times += f", {format_duration(max(self._stage_start_time + duration - now, 0))} left"
        bar = "#" * int(fraction * BAR_WIDTH)
        return f"{line} {fraction:.0%} [{bar:<{BAR_WIDTH}}] ({times})"

    def refresh(self) -> None:
        now = time.monotonic()
        with self._lock:
            if self._is_enabled and self.stage and now - self._start_time > DELAY_SECONDS:
                os.write(2, f"{CLEAR_LINE}{self.format_line(now)}".encode())
                self._is_visible = True

    def close(self) -> None:
        """Clear the line, and disable further updates."""
        with self._lock:
            if self._is_visible:
                os.write(2, CLEAR_LINE.encode())
            self._is_enabled = self._is_visible = False


def run_interruptibly(function: Callable[[], None], progress: Progress) -> None:
    """Run `function` on a worker thread, while this thread handles signals and shows progress.

    Python runs signal handlers only on the main thread, and not during a call into PyArrow.
    """
    future: Future[None] = Future()

    def run_worker() -> None:
        try:
            function()
            future.set_result(None)
        except BaseException as error:
            future.set_exception(error)

    def handle_signal(signum: int, frame: FrameType | None) -> None:
        try:
            remove_staging_directories()
            progress.close()
        finally:
            os._exit(128 + signum)

    previous_handlers = {
        signum: signal.signal(signum, handle_signal)
        for signum in TERMINATION_SIGNALS
        if signal.getsignal(signum) != signal.SIG_IGN
    }
    try:
        threading.Thread(target=run_worker).start()
        while wait([future], REFRESH_SECONDS).not_done:
            progress.refresh()
    finally:
        progress.close()
        for signum, handler in previous_handlers.items():
            signal.signal(signum, handler)
    future.result()
