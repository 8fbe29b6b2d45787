import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ.get("PLAIT_BUILD_DIR", ROOT / "build")).resolve()
