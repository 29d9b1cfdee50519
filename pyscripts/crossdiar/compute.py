"""Choose the device and the precision, and share work among the cores. No setting of the process is changed.

Importing torch takes longer than diarizing a short recording, so only the functions that need it import it.
"""

import ctypes
import logging
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from crossdiar.core.errors import CrossdiarError

if TYPE_CHECKING:
    import torch

_MOST_WORKERS = 8
_INSTALL_LATEST = "pip install --upgrade --force-reinstall torch"
# 2.14 is the last torch that is built for CUDA 12, and so the last with kernels for the P100 and V100.
_INSTALL_CUDA_12 = "pip install torch==2.14.0+cu126 --index-url https://download.pytorch.org/whl/cu126"

type Array = Any  # numpy's or torch's, whose indexing and arithmetic are alike


log = logging.getLogger(__name__)


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is a GPU if one works, and else the CPU. In a job that a launcher gave `--gpu N`, it must be a GPU."""
    import torch

    required = _needs_gpu(name)
    if name == "cpu" or not (required or torch.cuda.is_available()):
        return torch.device("cpu")
    try:
        torch.ones(1, device="cuda").item()  # torch calls a GPU available even if it has no kernels for it
    except (AssertionError, RuntimeError) as error:  # a build without CUDA raises the first
        cause = str(error).partition("\n")[0].rstrip(". ")
        problem = f"torch {torch.__version__} finds no GPU that it can use: {cause}.{_build_to_install(cause)}"
        if required:
            request = "the device is set to cuda" if name == "cuda" else "the job was given --gpu"
            raise CrossdiarError(f"{request}, but {problem}") from None
        log.warning("running on the CPU, as %s", problem)
        return torch.device("cpu")
    return torch.device("cuda")


def device_type(name: str = "auto") -> str:
    """What `choose_device` gives, `cpu` or `cuda`. On a machine with no GPU, torch is not imported to ask it."""
    return choose_device(name).type if _needs_gpu(name) or (name != "cpu" and _has_gpu_driver()) else "cpu"


def _needs_gpu(name: str) -> bool:
    return name == "cuda" or (name != "cpu" and os.environ.get("CROSSDIAR_GPUS", "") not in ("", "0"))


def _has_gpu_driver() -> bool:
    try:
        return Path("/dev/kfd").exists() or bool(ctypes.CDLL("libcuda.so.1"))  # AMD's, or NVIDIA's
    except OSError:
        return False


def _build_to_install(cause: str) -> str:
    """Advice for the faults that another build of torch mends."""
    import torch

    if "no kernel image" in cause:
        major, minor = torch.cuda.get_device_capability()
        install = _INSTALL_CUDA_12 if (major, minor) < (7, 5) else _INSTALL_LATEST
        return f" For the {torch.cuda.get_device_name()} (compute capability {major}.{minor}): {install}"
    if "too old" in cause:
        return f" For a driver of CUDA 12: {_INSTALL_CUDA_12}"
    if "not compiled with CUDA" in cause:
        return f" For a build with CUDA: {_INSTALL_LATEST}"
    return ""


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 where the hardware has it. Emulated, it is many times slower than float32."""
    import torch

    if name != "auto":
        return getattr(torch, name)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # A user can limit torch's own kernels and oneDNN's apart, and the processor's flags show neither limit.
        allowed = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        native = allowed and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device, precision: torch.dtype) -> torch.autocast:
    import torch

    return torch.autocast(device.type, torch.bfloat16, enabled=precision == torch.bfloat16)


def product_dtype(tensor: torch.Tensor) -> torch.dtype:
    """What a matrix product would cast the tensor to. Casting it before it is copied halves the copy."""
    import torch

    device = tensor.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else tensor.dtype


def library_of(array: Array) -> ModuleType:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def as_numpy(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


def likes_big_batches(device: torch.device | str) -> bool:
    """A GPU wants a whole batch in each operation, and a CPU parts that fit its cache."""
    return str(device) != "cpu"


def thread_count() -> int:
    """torch's, which a host program may have set. Without torch it is OMP_NUM_THREADS, or one for each core."""
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(limit), 1)
    return os.process_cpu_count() or 1


def map_on_cores[Item, Result](work: Callable[[Item], Result], items: Iterable[Item], device: str) -> Iterator[Result]:
    """In order. Small operations share out badly among a CPU's threads, so each thread takes whole items."""
    threads = thread_count()
    if likes_big_batches(device) or threads == 1:
        yield from map(work, items)
        return

    def work_alone(item: Item) -> Result:
        with _one_thread():
            return work(item)

    workers, waiting, remaining = min(threads, _MOST_WORKERS), deque[Future[Result]](), iter(items)
    with ThreadPoolExecutor(workers) as pool:
        while True:
            with _one_thread():  # making an item may use torch too, while the workers have the other cores
                try:
                    waiting.append(pool.submit(work_alone, next(remaining)))
                except StopIteration:
                    break
            if len(waiting) > workers:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep the calling thread's operations to that thread, through OpenMP's and MKL's limits for a single thread.

    `torch.set_num_threads` would also set the limit that every new thread of the host program starts with.
    """
    if not (torch := sys.modules.get("torch")):
        yield
        return
    threads = torch.get_num_threads()  # a thread's first call sets its limits, and would undo ours if it came later
    libraries = ctypes.CDLL(torch._C.__file__)  # also finds the functions of the libraries that torch is linked to
    with ExitStack() as restore:
        if hasattr(libraries, "omp_set_num_threads"):
            libraries.omp_set_num_threads(1)
            restore.callback(libraries.omp_set_num_threads, threads)
        if hasattr(libraries, "MKL_Set_Num_Threads_Local"):  # builds for ARM have no MKL
            restore.callback(libraries.MKL_Set_Num_Threads_Local, libraries.MKL_Set_Num_Threads_Local(1))
        yield
