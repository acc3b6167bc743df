"""An Application as JSON, which is how the index and an export keep it.

Users store these documents. A field may be added with a default, at the end of its record. Any other change needs a
new export format and a migration.
"""

import os
from typing import NamedTuple

import msgspec
import zstandard
from msgspec import Struct
from msgspec.structs import replace

from sparklog.masking import mask_address
from sparklog.model.application import Application, Feature
from sparklog.model.datasets import Access
from sparklog.model.lengths import STATEMENT_CHARACTERS, shorten
from sparklog.model.settings import Pairs


class Document(NamedTuple):
    """Each of the two is JSON, plain or compressed."""

    summary: bytes
    # What only `show --query` and `diff` need, where that was read and is wanted.
    details: bytes | None = None

    def compressed(self) -> "Document":
        return Document(zstandard.compress(self.summary, 1), self.details and zstandard.compress(self.details, 1))


class _Summary(Struct, omit_defaults=True):
    """Queries share these values, so each stands once."""

    application: Application
    accesses: list[tuple[Access, ...]]
    settings: list[Pairs]
    # For each query: the positions of its accesses and its settings here, and of its tasks and failures there.
    positions: list[tuple[int, int, list[int], list[int]]]
    # Where the log's path is not UTF-8.
    log_bytes: bytes | None = None


class _QueryDetails(Struct, omit_defaults=True):
    whole_statement: str | None = None
    features: tuple[Feature, ...] = ()
    plans: dict[int, str] | None = None


class _Details(Struct):
    log_addresses: dict[str, Pairs]
    # By the query's position.
    queries: dict[int, _QueryDetails]


_decode_summary = msgspec.json.Decoder(_Summary).decode
_decode_details = msgspec.json.Decoder(_Details).decode


def document_of(app: Application) -> Document:
    accesses: dict[tuple[Access, ...], int] = {}
    settings: dict[Pairs, int] = {}
    at_of = {id(each): at for listed in (app.tasks, app.failures) for at, each in enumerate(listed)}
    executions, positions, details = [], [], _Details(app.log_addresses, {})
    for at, each in enumerate(app.executions):
        statement = each.statement and shorten(each.statement, STATEMENT_CHARACTERS)
        whole = None if statement == each.statement else each.statement
        if whole or each.features or each.plans:
            details.queries[at] = _QueryDetails(whole, each.features, each.plans)
        executions.append(
            replace(each, statement=statement, accesses=(), settings=(), tasks=[], failures=(), features=(), plans=None)
        )
        positions.append(
            (
                accesses.setdefault(each.accesses, len(accesses)),
                settings.setdefault(each.settings, len(settings)),
                [at_of[id(tasks)] for tasks in each.tasks],
                [at_of[id(failures)] for failures in each.failures],
            )
        )
    log = mask_address(app.log)
    bare = replace(app, log=legible(log), app_id=legible(app.app_id), executions=executions, log_addresses={})
    summary = _Summary(bare, list(accesses), list(settings), positions, None if bare.log == log else os.fsencode(log))
    has_details = details.log_addresses or details.queries
    return Document(msgspec.json.encode(summary), msgspec.json.encode(details) if has_details else None)


def application_in(document: Document) -> Application:
    summary = _decode_summary(plain(document.summary))
    app = summary.application
    app.log = os.fsdecode(summary.log_bytes) if summary.log_bytes else app.log
    for each, (accesses, settings, tasks, failures) in zip(app.executions, summary.positions, strict=True):
        each.accesses, each.settings = summary.accesses[accesses], summary.settings[settings]
        each.tasks = [app.tasks[at] for at in tasks]
        each.failures = tuple(app.failures[at] for at in failures) if failures else ()
    if document.details:
        details = _decode_details(plain(document.details))
        app.log_addresses = details.log_addresses
        for at, own in details.queries.items():
            each = app.executions[at]
            each.statement, each.features, each.plans = own.whole_statement or each.statement, own.features, own.plans
    return app


def plain(json: bytes) -> bytes:
    return json if json.startswith(b"{") else zstandard.decompress(json)


def legible(name: str) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(name).decode(errors="replace")
