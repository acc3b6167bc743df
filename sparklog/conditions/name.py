"""--name"""

from fnmatch import fnmatchcase

from sparklog.conditions.base import ApplicationCondition, Option
from sparklog.conditions.terms import Lookup, by_glob
from sparklog.conditions.typed import fits_glob
from sparklog.masking import MASK, mask
from sparklog.model.answers import NO, YES, Answer, possibly
from sparklog.model.application import Application


class Name(ApplicationCondition, frozen=True):
    pattern: str

    option = Option("name", "The application's name.", "GLOB")
    rank = 50

    @classmethod
    def parse(cls, value: str) -> "Name":
        return cls(value.strip())

    def __str__(self) -> str:
        return f"had the name {self.pattern}"

    @classmethod
    def terms_of(cls, app: Application) -> list[str]:
        return [f"name {(app.name or '').lower()}"]

    def lookup(self) -> Lookup:
        return by_glob("name", [self.pattern, mask(self.pattern)], self._answer)

    def names_asked(self) -> tuple[str, ...]:
        return (self.pattern,)

    def names_in(self, app: Application) -> list[str | None]:
        return [app.name]

    def holds_for(self, app: Application) -> Answer:
        return self._answer((app.name or "").lower())

    def _answer(self, name: str) -> Answer:
        pattern = self.pattern.lower()
        if fits_glob(pattern, name) or fits_glob(mask(self.pattern), name):
            return YES
        could_hide_it = MASK in name and "*" in pattern and fnmatchcase(name, pattern.partition("*")[0] + "*")
        return possibly("a part of its name looks like a secret, and is masked") if could_hide_it else NO
