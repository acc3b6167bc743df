"""--queue"""

from sparklog.conditions.base import ApplicationCondition, Option
from sparklog.conditions.terms import Lookup, by_glob
from sparklog.conditions.typed import either, fits_glob
from sparklog.model.answers import NO, Answer, possibly, yes_if
from sparklog.model.application import Application


class Queue(ApplicationCondition, frozen=True):
    patterns: tuple[str, ...]

    option = Option("queue", "The YARN queue that it asked for.", "GLOB")
    rank = 52

    @classmethod
    def parse(cls, value: str) -> "Queue":
        return cls(either(value))

    def __str__(self) -> str:
        return f"ran in the queue {' or '.join(self.patterns)}"

    @classmethod
    def terms_of(cls, app: Application) -> list[str]:
        return [f"queue {queue.lower()}" for queue in ([app.queue] if app.queue else _usual_queues(app))]

    def lookup(self) -> Lookup:
        return by_glob("queue", ["*"], self._fits)

    def names_asked(self) -> tuple[str, ...]:
        return self.patterns

    def names_in(self, app: Application) -> list[str | None]:
        return [app.queue]

    def holds_for(self, app: Application) -> Answer:
        if app.queue:
            return yes_if(self._fits(app.queue))
        if any(map(self._fits, _usual_queues(app))):
            return possibly("it named no queue, and YARN chose one")
        return NO

    def _fits(self, queue: str) -> bool:
        """Either side may give a queue by its whole path from the root, or by its own name alone."""
        path = queue.removeprefix("root.")
        names = (queue, path, f"root.{path}", path.rpartition(".")[2])
        leaves = (each.rpartition(".")[2] for each in self.patterns if "." not in queue and each[-1] != "*")
        return any(fits_glob(pattern, name) for pattern in (*self.patterns, *leaves) for name in names)


def _usual_queues(app: Application) -> list[str]:
    """Where YARN's usual rules place an application that names no queue."""
    return ["default", f"users.{app.user}"] if app.app_id.startswith("application_") else []
