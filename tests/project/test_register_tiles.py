"""A product's inner loop stays in registers. One value on the stack costs it 40% of its speed."""

import platform
import re
import subprocess

import pytest


def inner_loops(function):
    """The text of each loop that multiplies and has no other jump."""
    lines = [(int(at, 16), text) for at, text in re.findall(r"^ +(\w+):\t(.*)", function, re.M)]
    for end, jump in lines:
        if target := re.match(r"j\w+ +(\w+)", jump):
            body = [text for at, text in lines if int(target[1], 16) <= at < end]
            if any("fmadd" in text for text in body) and not any(text[0] == "j" for text in body):
                yield "\n".join(body)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86 code")
def test_no_inner_loop_of_a_product_touches_the_stack(build_dir):
    (compiled,) = (build_dir / "src").rglob("kernels/product.cpp.o")
    code = subprocess.check_output(["objdump", "-dC", "--no-show-raw-insn", compiled], text=True)
    kernels = [part for part in code.split("\n\n") if re.match(r".*N_AVX.*multiply<", part)]
    loops = [loop for kernel in kernels for loop in inner_loops(kernel)]
    assert len(loops) >= len(kernels) > 50
    assert [loop for loop in loops if "%rsp" in loop] == []
