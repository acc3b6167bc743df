"""Overlap calls that wait on a network."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_threads(function: Callable[[Item], Outcome], items: Sequence[Item], threads: int) -> list[Outcome]:
    """The results, in order. After an error or a signal, the calls that still hang are not waited for."""
    if threads == 1 or len(items) <= 1:
        return list(map(function, items))
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
