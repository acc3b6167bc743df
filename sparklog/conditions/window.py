"""The time that a question is about."""

from datetime import tzinfo

from msgspec import Struct

from sparklog.conditions.times import Moment, parse_moment, zone_named
from sparklog.errors import SparklogError
from sparklog.model.answers import NO, YES, Answer, possibly
from sparklog.model.application import Application

STILL_AT_WORK = "it is unfinished, and may still have been at work after its last event"
BOUNDS = ("since", "until", "modified_after", "modified_before")


class Window(Struct, frozen=True):
    since: int | None = None
    until: int | None = None
    # Bounds on the log's own file time.
    modified_after: int | None = None
    modified_before: int | None = None
    # A name, not a tzinfo: executors may have no zone database.
    tz: str | None = None

    @property
    def zone(self) -> tzinfo | None:
        return zone_named(self.tz)

    @property
    def has_bounds(self) -> bool:
        return any(getattr(self, name) is not None for name in BOUNDS)

    def of_files(self) -> "Window":
        return Window(modified_after=self.modified_after, modified_before=self.modified_before)

    def during(self, start: int, end: int | None, app: Application) -> Answer:
        """What never ended is certain up to the log's last event, and possible after it."""
        if self.until is not None and start > self.until:
            return NO
        if self.since is None or (end or app.end or app.last_event) >= self.since:
            return YES
        return possibly(STILL_AT_WORK) if end is None and app.end is None else NO


def parse_window(tz: str | None = None, **bounds: Moment | None) -> Window:
    zone = zone_named(tz)
    options = {name: "--" + name.replace("_", "-") for name in BOUNDS}
    millis = {
        name: parse_moment(value, zone, options[name], is_end=name == "until")
        for name, value in bounds.items()
        if value is not None
    }
    for start, end in (BOUNDS[:2], BOUNDS[2:]):
        if start in millis and end in millis and millis[start] > millis[end]:
            raise SparklogError(f"{options[start]} is later than {options[end]}. Swap them.")
    return Window(**millis, tz=tz)
