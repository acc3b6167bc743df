"""Spread work over this machine's cores."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from sparklog.errors import SparklogError
from sparklog.logs.stores.base import REMOTE_READS
from sparklog.portions import portions
from sparklog.threads import in_threads

if TYPE_CHECKING:
    from concurrent.futures import Executor

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Below this much work, in bytes of plain log, starting processes costs more than it saves.
MIN_PARALLEL_WORK = 24 * 1024 * 1024
_WORK_PER_BATCH = 16 * 1024 * 1024
_ITEMS_PER_BATCH = 256
# Each holds a connection, and perhaps a JVM.
_MAX_REMOTE_PROCESSES = 8
# Small files cost little but latency, and many are read at once. Large ones take memory.
_THREADS_FOR_LARGE_FILES = 8
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Workers:
    def __init__(self) -> None:
        self._pools: dict[bool, Executor] = {}
        self._is_busy = False
        self._cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1

    def map(
        self, function: Callable[[Item], Outcome], item: Callable[[int], Item], work: Sequence[int], remote: bool
    ) -> Iterator[tuple[int, Outcome]]:
        """Apply a function to item(0), item(1)..., the largest first, so that the cores finish together."""
        threads = REMOTE_READS if remote else 1
        alone = self._cores == 1 or len(work) == 1 or (sum(work) < MIN_PARALLEL_WORK and remote not in self._pools)
        batches = ([(at, item(at)) for at in batch] for batch in _batches(work, 1 if alone else self._cores, threads))
        if alone:
            for batch in batches:
                yield from _run(function, batch, threads)
            return
        from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait

        self._is_busy = True
        pool = self._pool(remote)
        try:
            running = {pool.submit(_run, function, batch, threads) for batch in islice(batches, 3 * self._cores)}
            while running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                running |= {pool.submit(_run, function, batch, threads) for batch in islice(batches, len(done))}
                for future in done:
                    yield from future.result()
            self._is_busy = False
        except BrokenExecutor as error:
            self.close()
            raise SparklogError("A worker process was killed, most likely for lack of memory. Try again.") from error

    def close(self) -> None:
        for pool in self._pools.values():
            # shutdown() alone would wait for the logs that are being read.
            ended = list((getattr(pool, "_processes", None) or {}).values()) if self._is_busy else []
            for process in ended:
                process.terminate()
            feeder = getattr(getattr(pool, "_call_queue", None), "_thread", None)
            pool.shutdown()
            if feeder:  # It frees loky's semaphores as it ends. An exit before that would print a warning of leaks.
                feeder.join(timeout=1)
            for process in ended:  # So would a worker that loky found dead, and did not join.
                process.join()
        self._pools.clear()

    def _pool(self, remote: bool) -> "Executor":
        if remote not in self._pools:
            # Forking is by far the quickest start, but threads, such as a storage client's, do not survive it.
            if sys.platform == "linux" and not remote and threading.active_count() == 1:
                import multiprocessing
                from concurrent.futures import ProcessPoolExecutor

                context = multiprocessing.get_context("fork")
                self._pools[remote] = ProcessPoolExecutor(self._cores, context, _start_worker, (os.getpid(),))
            else:
                import loky

                count = min(self._cores, _MAX_REMOTE_PROCESSES) if remote else self._cores
                self._pools[remote] = loky.ProcessPoolExecutor(
                    count, initializer=_start_worker, initargs=(os.getpid(),)
                )
            # The first task starts the processes. A signal that arrives within a fork would be lost, so it must wait.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
            try:
                self._pools[remote].submit(int)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, before)
        return self._pools[remote]


def _batches(work: Sequence[int], processes: int, threads: int) -> Iterable[list[int]]:
    enough = min(_WORK_PER_BATCH, sum(work) // (4 * processes))
    if threads > 1:  # A batch must keep its threads busy.
        enough = min(_WORK_PER_BATCH * _THREADS_FOR_LARGE_FILES, sum(work) // processes)
    largest_first = sorted(range(len(work)), key=work.__getitem__, reverse=True)
    return portions(largest_first, work.__getitem__, enough, _ITEMS_PER_BATCH)


def _run(function: Callable[[Any], Any], batch: list[tuple[int, Any]], threads: int) -> list[tuple[int, Any]]:
    return in_threads(lambda pair: (pair[0], function(pair[1])), batch, threads)


def _start_worker(parent: int) -> None:
    """The parent handles Ctrl-C. If it is killed outright, the worker follows it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)

    def follow_parent() -> None:
        while os.getppid() == parent:
            threading.Event().wait(0.5)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
