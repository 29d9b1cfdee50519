"""Place decoded frames at the times at which a player plays them, and note what is missing."""

from crossdiar.core.errors import CrossdiarError, some_of

MAX_HOURS = 24
JITTER_SECONDS = 0.06  # timestamps are rounded, and Vorbis's wander by part of a frame
DRIFT_SECONDS = 0.2  # a smaller step is a recorder's clock drifting from its sample rate
LONGEST_GAP_SECONDS = 600  # unless the file's stated length bears it out, a longer step is a new clock


def refuse_too_long(seconds: float, name: object) -> None:
    if seconds > MAX_HOURS * 3600:
        raise CrossdiarError(f"{name}: longer than the limit of {MAX_HOURS} hours; cut it into parts")


class Clock:
    """All times are in seconds. A timestamp is on the container's clock, and a position is on the player's."""

    def __init__(self, origin: float = 0, last_timestamp: float = 0, position: float = 0) -> None:
        self.position = self._start = position
        self._origin, self._last_timestamp = origin - position, last_timestamp
        self.skipped, self.damaged_seconds = False, 0.0  # since the last frame
        self._damaged: list[tuple[float, float]] = []
        self._restarts: list[float] = []

    @property
    def timestamp(self) -> float:
        """That of a frame which follows with no gap."""
        return self._origin + self.position

    def place(self, timestamp: float | None, seconds: float) -> float:
        """Take a frame, and return the silence that goes before it or, if negative, how much to cut off its start."""
        step = 0.0 if timestamp is None else timestamp - self.timestamp
        started = self.position > self._start
        if step < -DRIFT_SECONDS or (step > LONGEST_GAP_SECONDS and (timestamp or 0) > self._last_timestamp):
            self._origin, step = self._origin + step, 0  # as where files were joined: a player plays on
            self._restarts += [self.position] * started
        elif abs(step) < JITTER_SECONDS and (step < 0 or (started and not self.skipped)):
            step = 0
        elif step > DRIFT_SECONDS and started and (not self.skipped or self._ends_in_damage()):
            self.note_damage(step)
        step, self.skipped, self.damaged_seconds = max(step, -seconds), False, 0
        self.position += step + seconds
        return step

    def skip(self, damaged: bool, seconds: float = 0) -> None:
        """A packet did not decode. The next timestamp tells how long it was."""
        self.skipped = True
        if damaged:
            self.damaged_seconds += seconds
            self.note_damage(0)

    def note_damage(self, seconds: float) -> None:
        start = self._damaged.pop()[0] if self._ends_in_damage() else self.position
        self._damaged.append((start, self.position + seconds))

    def _ends_in_damage(self) -> bool:
        return bool(self._damaged) and self.position - self._damaged[-1][1] < 1

    def remarks(self) -> list[str]:
        spans = [f"from {a:.1f} to {b:.1f} s" if b - a >= 0.1 else f"at {a:.1f} s" for a, b in self._damaged]
        restarts = [f"{position:.1f} s" for position in self._restarts]
        return [
            *([f"sound is damaged or missing {some_of(spans, 20)}; the rest is kept"] if spans else []),
            *([f"its clock starts again at {some_of(restarts)}; times count on from there"] if restarts else []),
        ]
