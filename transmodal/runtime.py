"""How work is spread over the machine, and how its progress is shown."""

import atexit
import ctypes
import gc
import os
import platform
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from transmodal.errors import InputError

if TYPE_CHECKING:
    import torch

_BAR_LOCK = threading.RLock()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def pick_device(name: str | None = None) -> torch.device:
    import torch

    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda", *gpus, "cpu"] if gpus and torch.cuda.is_available() else ["cpu"]
    if name and name not in present:
        raise InputError(f"no device '{name}': this machine has {', '.join(present)}")
    return torch.device(name or present[0])


def keep_freed_memory() -> None:
    """Stop glibc from handing each large tensor back to the kernel, only to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 256 << 20)
        mallopt(mmap_threshold, 32 << 20)


def die_with_parent(by: signal.Signals = signal.SIGKILL) -> None:
    """Otherwise `kill -9` leaves a child that fights the next run for its files."""
    if sys.platform == "linux":
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, by)


def collect_garbage_less() -> None:
    """A full collection walks all of PyTorch's objects: often during imports, and at exit."""
    gc.set_threshold(5000, 10, 1000)
    atexit.register(_freeze)


def _freeze() -> None:
    if "triton" not in sys.modules:  # Its bindings would print a long list of leaks.
        gc.freeze()


@contextmanager
def hiding(*packages: str) -> Iterator[None]:
    """Libraries imported in the block take these for absent, and skip seconds of integrations.

    They remember that, so it is for commands, which own their process.
    """
    hidden = [name for name in packages if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def progress[T](items: Iterable[T] | None, title: str, total: int | None = None) -> Any:
    """A bar on standard error that appears once work has lasted two seconds."""
    from tqdm import tqdm

    tqdm.set_lock(_BAR_LOCK)  # Its own is a semaphore, which a killed worker would leak.
    interval = 0.2 if sys.stderr.isatty() else 20
    return tqdm(items, title, total, delay=2, mininterval=interval, maxinterval=60, leave=False)


def in_threads[T, R](work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Map in order, reading only a little ahead of the consumer."""
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def on_each_core[T, R](work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Give each of PyTorch's threads whole items, which beats sharing small ones among them."""
    import torch

    threads = torch.get_num_threads()
    if len(items) < 2 * threads or torch.cuda.is_available():
        return [work(item) for item in items]
    try:
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            return list(pool.map(work, items))
    finally:
        torch.set_num_threads(threads)


def in_sorted_batches[T, R](
    work: Callable[[list[T]], Sequence[R]],
    items: Sequence[T],
    size: Callable[[T], int],
    budget: int,
) -> list[R]:
    """Run `work` on batches of similar size, padded to at most `budget`, keeping the order."""
    order = sorted(range(len(items)), key=lambda index: -size(items[index]))
    results: dict[int, R] = {}
    while len(results) < len(order):
        count = max(1, budget // max(1, size(items[order[len(results)]])))
        batch = order[len(results) : len(results) + count]
        results.update(zip(batch, work([items[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(items))]


def in_groups[T](items: Iterable[T], size: Callable[[T], int], budget: int) -> Iterator[list[T]]:
    """Gather a stream into lists that end as soon as their sizes reach `budget`."""
    group: list[T] = []
    total = 0
    for item in items:
        group.append(item)
        total += size(item)
        if total >= budget:
            yield group
            group, total = [], 0
    if group:
        yield group
