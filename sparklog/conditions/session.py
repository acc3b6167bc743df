"""--session"""

from functools import partial

from sparklog.conditions.base import Option
from sparklog.conditions.needles import Needles, literal, one_of
from sparklog.conditions.people import PersonCondition
from sparklog.conditions.terms import Lookup, by_glob
from sparklog.conditions.typed import tidy
from sparklog.model.application import Application, Execution, Session
from sparklog.model.names import wildcard_match


class InSession(PersonCondition, frozen=True):
    session: str

    option = Option("session", "A Thrift, Connect, Kyuubi or Databricks session.", "ID")
    rank = 41

    @classmethod
    def parse(cls, value: str) -> "InSession":
        return cls(tidy(value).lower())

    def __str__(self) -> str:
        return f"had session {self.session}"

    def needles(self) -> Needles | None:
        return one_of([literal(self.session)])

    @classmethod
    def terms_of(cls, app: Application) -> list[str]:
        sessions = {*(each.session for each in app.executions), *(each.id for each in app.sessions)}
        return [f"session {session.lower()}" for session in sessions if session]

    def lookup(self) -> Lookup:
        return by_glob("session", [self.session], partial(wildcard_match, self.session))

    def asked(self, execution: Execution) -> bool:
        return execution.session is not None and wildcard_match(self.session, execution.session.lower())

    def opened(self, session: Session) -> bool:
        return wildcard_match(self.session, session.id.lower())
