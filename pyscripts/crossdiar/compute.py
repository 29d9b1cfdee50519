"""Choose the device and the precision, and set the process up for speed."""

import ctypes
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

from crossdiar.core.errors import CrossdiarError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_MOST_WORKERS = 8

Item = TypeVar("Item")
Result = TypeVar("Result")


def choose_device(name: str = "auto") -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise CrossdiarError(f"the device is set to cuda, but torch {torch.__version__} finds no GPU")
    _keep_freed_memory()
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 where the hardware has it. Emulated, it is many times slower than float32."""
    if name != "auto":
        return getattr(torch, name)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device, precision: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == torch.bfloat16)


def product_dtype(tensor: torch.Tensor) -> torch.dtype:
    """What a matrix product would cast the tensor to. Casting it before it is copied halves the copy."""
    device = tensor.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else tensor.dtype


def likes_big_batches(device: torch.device) -> bool:
    """A GPU wants a whole batch in each operation, and a CPU pieces that fit its cache."""
    return device.type != "cpu"


def map_on_cores(work: Callable[[Item], Result], items: Iterable[Item], device: torch.device) -> Iterator[Result]:
    """In order. Small operations share out badly among a CPU's threads, so each thread takes whole items."""
    threads = torch.get_num_threads()
    if likes_big_batches(device) or threads == 1:
        yield from map(work, items)
        return
    workers, waiting = min(threads, _MOST_WORKERS), deque[Future[Result]]()
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            for item in items:
                waiting.append(pool.submit(work, item))
                if len(waiting) > workers:
                    yield waiting.popleft().result()
            yield from (future.result() for future in waiting)
    finally:
        torch.set_num_threads(threads)


def _keep_freed_memory() -> None:
    """glibc hands big buffers back to the kernel, and each step then pays a page fault for every page of them."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
