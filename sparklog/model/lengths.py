"""Texts that are kept or shown only up to a length."""

STATEMENT_CHARACTERS = 4000


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
