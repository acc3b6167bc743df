"""--user"""

from sparklog.conditions.base import Option
from sparklog.conditions.needles import Needles, literal, one_of
from sparklog.conditions.people import PersonCondition
from sparklog.conditions.terms import Lookup, by_glob
from sparklog.conditions.typed import either
from sparklog.model.application import Application, Execution, Session
from sparklog.model.names import wildcard_match


class User(PersonCondition, frozen=True):
    users: tuple[str, ...]

    option = Option("user", "The owner, or the person behind a shared server's query.", "USER")
    rank = 40

    @classmethod
    def parse(cls, value: str) -> "User":
        return cls(either(value.lower()))

    def __str__(self) -> str:
        return f"involved user {' or '.join(self.users)}"

    def needles(self) -> Needles | None:
        return one_of(map(literal, self.users))

    @classmethod
    def terms_of(cls, app: Application) -> list[str]:
        users = {app.user, *(each.user for each in app.executions), *(each.user for each in app.sessions)}
        return [f"user {user.lower()}" for user in users if user]

    def lookup(self) -> Lookup:
        return by_glob("user", self.users, self._is)

    def names_asked(self) -> tuple[str, ...]:
        return self.users

    def names_in(self, app: Application) -> list[str | None]:
        return [app.user, *(execution.user for execution in app.executions)]

    def owns(self, app: Application) -> bool:
        return self._is(app.user)

    def asked(self, execution: Execution) -> bool:
        return self._is(execution.user)

    def opened(self, session: Session) -> bool:
        return self._is(session.user)

    def _is(self, user: str | None) -> bool:
        """A name also matches itself with a mail domain or a Kerberos realm after it."""
        names = (user.lower(), user.lower().partition("@")[0]) if user else ()
        return any(wildcard_match(asked, name) for asked in self.users for name in names)
