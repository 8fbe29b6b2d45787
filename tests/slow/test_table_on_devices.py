"""Every public function takes tensors of a device, and agrees with the CPU."""

import pytest
from table.on_devices import failures_on
from table.test_table import ROWS, require_none

import plait

# These hand the elements to other code, which is on the CPU.
LEAVE_THE_DEVICE = ("from_dlpack", "map", "fold")


@pytest.mark.parametrize("device", plait.devices()[1:])
@pytest.mark.parametrize(
    "row", [row for row in ROWS if row.name not in LEAVE_THE_DEVICE], ids=lambda row: row.name
)
def test_row_on_a_device(row, device):
    require_none(failures_on(device, row, row.types[0]))
