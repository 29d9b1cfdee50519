"""Take note of a request to stop, so that a launcher can cancel its jobs before it goes."""

import os
import select
import signal


class StopSignals:
    def __init__(self) -> None:
        self.received: signal.Signals | None = None
        self._wakeups, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
                signal.signal(number, self._receive)

    def sleep(self, seconds: float | None) -> None:
        """Sleep, but no longer than until a handled signal comes. One that came since the last sleep counts too."""
        if select.select([self._wakeups], [], [], seconds)[0]:
            os.read(self._wakeups, 4096)

    def pass_on(self) -> None:
        """Die of the signal received, if any: only then does a calling script stop on Ctrl-C too."""
        if self.received:
            signal.signal(self.received, signal.SIG_DFL)
            signal.raise_signal(self.received)

    def _receive(self, number: int, _frame: object) -> None:
        self.received = signal.Signals(number)
