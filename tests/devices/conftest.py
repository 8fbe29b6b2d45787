import os

import pytest

import plait

GPUS = plait.devices()[1:]


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", GPUS)


@pytest.fixture(autouse=True, scope="session")
def _devices_that_must_be_there():
    """So that a broken installation cannot pass by having nothing to test."""
    for name in os.environ.get("PLAIT_REQUIRED_DEVICE", "").split():
        plait.device_description(name)
