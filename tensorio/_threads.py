"""Sharing one plan's parts among threads. The core releases the GIL and has no threads of its own."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(thread_name_prefix="tensorio")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


def run_parts(run_part: Callable[[int], int], parts: int, threads: int) -> int:
    """Run every part and return the highest status. A helper that starts late finds less to do."""
    waiting = list(range(parts))[::-1]

    def work() -> int:
        status = 0
        while not status:
            try:
                part = waiting.pop()
            except IndexError:
                break
            status = run_part(part)
        return status

    helpers: list[Future[int]] = []
    try:
        with suppress(RuntimeError):  # no thread can start, as at interpreter exit
            helpers.extend(_pool().submit(work) for _ in range(threads - 1))
        status = work()
    finally:  # nothing may write to the caller's memory after this returns, on an interrupt either
        waiting.clear()
        statuses = [helper.result() for helper in helpers if not helper.cancel()]
    return max([status, *statuses])
