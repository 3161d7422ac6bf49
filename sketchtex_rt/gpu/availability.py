"""Whether the GPU may be used: only once it has matched the CPU on a sample."""

import logging
import os
import threading
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError

DEVICES = ("auto", "cpu", "cuda")
# The CPU scans fewer values than this in a millisecond or two, with no upload.
SMALLEST_GPU_GALLERY = 1 << 26

T = TypeVar("T")
_log = logging.getLogger("sketchtex")
_forked = threading.Event()


def check_device(device: str) -> None:
    if device not in DEVICES:
        raise SketchtexError(f"There is no device '{device}'; choose from {', '.join(DEVICES)}.")


@cache
def has_gpu() -> bool:
    try:
        _core.cuda_device()
    except SketchtexError:
        return False
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forked.set)
    return True


@cache
def _fault_of_kernels() -> str | None:
    try:
        _core.cuda_self_check()
    except SketchtexError as error:
        return str(error)
    return None


def require_kernels() -> None:
    if has_gpu() and _forked.is_set():
        raise SketchtexError("CUDA does not survive a fork; start workers by spawning them.")
    if fault := _fault_of_kernels():
        raise SketchtexError(fault)


def on_cuda(device: str, job: str, make: Callable[[], T]) -> T | None:
    """What `make` gives, or None for the CPU. Only `auto` falls back, and it says why."""
    if device == "cpu" or (device == "auto" and not has_gpu()):
        return None
    try:
        require_kernels()
        return make()
    except SketchtexError as error:
        if device == "cuda":
            raise
        _log.warning("%s runs on the CPU. %s", job, error)
        return None


def gpu_scanner(gallery: _core.Gallery, dimension: int, device: str) -> _core.Scanner | None:
    def make() -> _core.Scanner:
        if device == "auto" and not _core.cuda_fits(gallery):
            raise SketchtexError("The gallery does not fit on the GPU; --device cuda streams it.")
        return _core.Scanner(gallery, "cuda")

    if device == "auto" and gallery.rows * dimension < SMALLEST_GPU_GALLERY:
        return None
    return on_cuda(device, "The scan", make)
