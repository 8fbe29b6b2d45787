"""ONNX's node cases that pass on the CPU pass on each device, but for those with strings."""

import pytest
from test_onnx_cases import (
    CASES,
    DISPUTED,
    assert_matches,
    expected_outputs,
    expected_refusal,
    prepare,
)

import plait
from plait import onnx_backend

RUNNABLE = [c for c in CASES if not expected_refusal(c, "fed") and DISPUTED not in c.name]


@pytest.mark.parametrize("device", plait.devices()[1:])
@pytest.mark.parametrize("case", RUNNABLE, ids=lambda case: case.name)
def test_case_on_a_device(case, device):
    model, feed = prepare(case, "fed")
    try:
        results = onnx_backend.run_model(model, feed, device)
    except TypeError as error:
        assert "strings live only on the CPU" in str(error)
    else:
        assert_matches(results, expected_outputs(case), case)
