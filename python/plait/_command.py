"""The `plait` command: the C++ program that the wheel carries."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).with_name("plait"), ["plait", *sys.argv[1:]])
