"""The choice of device and precision, and what a call leaves of its host's settings."""

import json
import platform
import sys

import pytest
import torch

from crossdiar.compute import choose_device, map_on_cores
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import write_audio
from crossdiar.pretrained import DIARIZATION
from support import ENV, run
from talks import talk
from toys import RATE

THREADS = r"""
import json, re, sys, torch
from concurrent.futures import ThreadPoolExecutor
from crossdiar.compute import map_on_cores

def limits():
    torch.get_num_threads()
    found = re.findall(r"(?:get_num_threads|max_threads)\(\) : (\d+)", torch.__config__.parallel_info())
    return sorted(set(map(int, found)))

def in_a_new_thread():
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(limits).result()

torch.set_num_threads(3)
seen = [
    {"worker": worker, "new thread": new, "caller": limits()}
    for worker, new in map_on_cores(lambda _: (limits(), in_a_new_thread()), range(9), "cpu")
]
print(json.dumps([seen, limits(), in_a_new_thread()]))
"""
# glibc maps a big buffer apart from its heap, unless mallopt has told it not to.
MALLOC = """
import ctypes, sys
{call}
libc = ctypes.CDLL(None)
libc.malloc.restype = libc.sbrk.restype = ctypes.c_void_p
print("mapped" if libc.malloc(2**30) > libc.sbrk(0) else "heap")
"""


def test_workers_have_one_thread_each_and_the_hosts_threads_keep_theirs():
    seen, *afterwards = json.loads(run(sys.executable, "-c", THREADS).stdout)
    assert seen == [{"worker": [1], "new thread": [3], "caller": [3]}] * 9
    assert afterwards == [[3], [3]]


def test_results_keep_their_order_and_errors_reach_the_caller():
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert list(map_on_cores(str, range(50), "cpu")) == list(map(str, range(50)))
        for work, items in (int, "12x4"), (str, map(int, "12x4")):
            with pytest.raises(ValueError, match="'x'"):
                list(map_on_cores(work, items, "cpu"))
            assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's malloc is tuned")
@pytest.mark.parametrize(
    ("call", "place"),
    [
        ("import crossdiar; crossdiar.Diarizer.load(sys.argv[4])(sys.argv[2])", "mapped"),
        ("from crossdiar.cli.main import main; assert main() == 0", "heap"),
    ],
    ids=["python", "command line"],
)
def test_only_the_command_line_tunes_malloc(tmp_path, call, place):
    write_audio(tmp_path / "a.wav", talk("AB").samples, RATE)
    script = MALLOC.format(call=call)
    words = ["diarize", tmp_path / "a.wav", "--model", DIARIZATION]
    assert run(sys.executable, "-c", script, *words).stdout.splitlines()[-1] == place


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these limits are x86's")
@pytest.mark.parametrize("limit", [{"ATEN_CPU_CAPABILITY": "avx2"}, {"ONEDNN_MAX_CPU_ISA": "AVX2"}], ids=str)
def test_torch_limited_to_avx2_computes_in_float32(limit):
    script = "from crossdiar.compute import *; print(choose_precision('auto', choose_device('cpu')))"
    assert run(sys.executable, "-c", script, env=ENV | limit).stdout == "torch.float32\n"


def break_gpu(monkeypatch, error, capability=None):
    """Stand in for torch's answers on a GPU that cannot be used. With a capability, torch calls it available."""

    def fail(*_, **__):
        raise error

    monkeypatch.delenv("CROSSDIAR_GPUS", raising=False)
    monkeypatch.setattr(torch, "ones", fail)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(capability))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "card")


NO_KERNELS = RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging...")


@pytest.mark.parametrize(
    ("error", "capability", "message"),
    [
        (NO_KERNELS, (7, 0), r"no kernel image.*card \(compute capability 7.0\): pip install torch==2.14.*cu126$"),
        (NO_KERNELS, (12, 0), "no kernel image.*--force-reinstall torch$"),
        (
            AssertionError("Torch not compiled with CUDA enabled"),
            None,
            "not compiled with CUDA.*--force-reinstall torch",
        ),
        (RuntimeError("The NVIDIA driver on your system is too old (found version 12020)."), None, "too old.*cu126$"),
        (RuntimeError("No CUDA GPUs are available"), None, r"No CUDA GPUs are available\.$"),
    ],
)
def test_a_gpu_that_was_asked_for_must_work(monkeypatch, caplog, error, capability, message):
    break_gpu(monkeypatch, error, capability)
    assert choose_device().type == "cpu"
    assert ("running on the CPU" in caplog.text) == bool(capability)
    with pytest.raises(CrossdiarError, match=f"set to cuda.*{message}"):
        choose_device("cuda")
    monkeypatch.setenv("CROSSDIAR_GPUS", "1")
    with pytest.raises(CrossdiarError, match=f"given --gpu.*{message}"):
        choose_device()
    assert choose_device("cpu").type == "cpu"
