"""PyTorch's CUDA tensors pass both ways with no copy, and in order."""

import gc

import pytest
import torch

import plait

needs_cuda = pytest.mark.skipif(
    "cuda" not in plait.devices() or not torch.cuda.is_available(), reason="needs an NVIDIA GPU"
)


def test_any_device_can_give_a_copy_on_the_cpu(device):
    x = plait.arange(6, device=device)
    assert plait.from_dlpack(x.__dlpack__(dl_device=(1, 0))).tolist() == x.tolist()
    with pytest.raises(BufferError):
        x.__dlpack__(dl_device=(1, 0), copy=False)


@needs_cuda
def test_memory_is_shared():
    theirs = torch.arange(24.0, device="cuda").reshape(4, 6)[1:, 1::2]
    ours = plait.from_dlpack(theirs)
    assert (ours.device, ours.strides) == ("cuda", theirs.stride())
    ours += 100
    assert theirs[0].tolist() == [107, 109, 111]
    assert torch.from_dlpack(ours).data_ptr() == theirs.data_ptr()
    made = torch.from_dlpack(ours * 2)
    gc.collect()
    assert torch.equal(made, theirs * 2)


@needs_cuda
def test_streams_wait_for_each_other():
    size = 4096
    side = torch.cuda.Stream()
    for turn in range(1, 6):
        with torch.cuda.stream(side):
            ones = torch.ones(size, size, device="cuda")
            ours = plait.from_dlpack(ones @ ones * turn)
            back = torch.from_dlpack(ours @ ours)
            assert back.min().item() == back.max().item() == pytest.approx(size**3 * turn**2)


@needs_cuda
def test_borrowed_memory_outlives_the_work_on_it():
    side = torch.cuda.Stream()
    busy = plait.ones((4096, 4096), device="cuda")
    plait.synchronize("cuda")
    before = torch.cuda.memory_allocated()
    for _ in range(3):
        with torch.cuda.stream(side):
            ours = plait.from_dlpack(torch.ones(1 << 20, device="cuda"))
            busy @ busy
            total = ours.sum()
            del ours
            torch.zeros(1 << 20, device="cuda")
        assert total.item() == 1 << 20
    plait.synchronize("cuda")
    assert torch.cuda.memory_allocated() == before


@needs_cuda
def test_lent_memory_outlives_the_work_on_it():
    side = torch.cuda.Stream()
    ours = plait.ones(1 << 20, device="cuda")
    with torch.cuda.stream(side):
        busy = torch.ones(8192, 8192, device="cuda")
        theirs = torch.from_dlpack(ours)
        busy @ busy
        total = theirs.sum()
        del ours, theirs
        plait.zeros(1 << 20, device="cuda")
        assert total.item() == 1 << 20
