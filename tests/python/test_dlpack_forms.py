"""What DLPack's producers and consumers may do, with the real NumPy and PyTorch."""

import gc
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
import torch

import plait


class Legacy:
    """A producer from before DLPack 1.0."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def test_both_kinds_of_capsule_are_taken_once():
    array = np.arange(3.0)
    assert np.asarray(plait.from_dlpack(Legacy(array))).ctypes.data == array.ctypes.data
    for capsule in (array.__dlpack__(), array.__dlpack__(max_version=(1, 0))):
        assert plait.from_dlpack(capsule).tolist() == [0, 1, 2]
        with pytest.raises(ValueError, match="name"):
            plait.from_dlpack(capsule)


def test_read_only_stays_so_both_ways():
    array = np.arange(3.0)
    array.flags.writeable = False
    x = plait.from_dlpack(array)[1:]
    assert x.read_only
    assert not np.from_dlpack(x).flags.writeable
    assert memoryview(x).readonly
    with pytest.raises(BufferError):
        x.__dlpack__(copy=False)


@pytest.mark.parametrize("take", [np.from_dlpack, np.asarray, torch.from_dlpack])
def test_a_consumer_outlives_the_tensor(take):
    theirs = take(plait.arange(1000) * 2)
    gc.collect()
    plait.zeros(1000, "int64")
    assert theirs.tolist() == list(range(0, 2000, 2))


@pytest.mark.parametrize("take", [plait.from_dlpack, plait.asarray])
def test_a_tensor_outlives_its_producer_and_may_end_on_another_thread(take):
    array = np.arange(1000)
    watch = weakref.ref(array)
    held = [take(array)[998:]]
    del array
    assert held[0].tolist() == [998, 999]
    assert watch() is not None
    thread = threading.Thread(target=held.clear)
    thread.start()
    thread.join()
    assert watch() is None


def test_tensors_may_be_alive_at_exit():
    program = (
        "import numpy as np, plait\n"
        "kept = plait.from_dlpack(np.from_dlpack(plait.asarray(np.ones(3))))\n"
        "plait.cycle = [kept, kept.__dlpack__(), plait]\n"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
