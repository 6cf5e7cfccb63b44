"""Measure and cap what a call uses. Time is processor time, the same on a busy machine."""

import ctypes
import gc
import os
import platform
import signal
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

_HEAP_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"

needs_linux = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs Linux and glibc")


@contextmanager
def memory_cap(megabytes):
    """Make allocations fail once the process has grown by so much."""
    resource = pytest.importorskip("resource")
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    earlier = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (size + (megabytes << 20), earlier[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, earlier)


@contextmanager
def signalling(handler, seconds):
    """Send a signal at intervals. Python handles it at just the places where it would Ctrl-C."""
    earlier = signal.signal(signal.SIGPROF, handler)
    try:
        signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, earlier)


def longest_deafness(call):
    """Return the most seconds for which a call heeded no signal, and the line where that ended."""
    longest, last = (0.0, ""), time.thread_time()

    def handler(_, frame):
        nonlocal longest, last
        now = time.thread_time()
        longest = max(longest, (now - last, f"{frame.f_code.co_filename}:{frame.f_lineno}"))
        last = now

    with signalling(handler, 0.01):
        call()
    return longest


class _Heap(ctypes.Structure):  # struct mallinfo2
    _fields_ = tuple((name, ctypes.c_size_t) for name in _HEAP_FIELDS.split())


def holdings():
    """Count what the process holds. The heap includes what kernels allocate."""
    if (mallinfo := getattr(ctypes.CDLL(None), "mallinfo2", None)) is None:
        pytest.skip("needs glibc 2.33")
    mallinfo.restype = _Heap
    gc.collect()
    sys._clear_type_cache()
    heap = mallinfo()
    return {
        "heap bytes": heap.uordblks + heap.hblkhd,
        "objects": sys.getallocatedblocks(),
        "open files": len(os.listdir("/proc/self/fd")),  # noqa: PTH208
        "threads": threading.active_count(),
    }
