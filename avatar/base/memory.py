"""Giving memory back to the system."""

import ctypes
import sys


def return_freed_memory() -> None:
    """glibc keeps what decoding frees, which can be more than a character itself."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
