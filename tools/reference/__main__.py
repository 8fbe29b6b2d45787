"""Writes docs/reference/ and the Python stubs, from the public headers and the built module.

A function is described once, in the `///` comment on its C++ declaration. `make reference` runs
this; with --check it only names the files that are out of date.
"""

import argparse
import sys
from pathlib import Path

from reference import headers, pages, stubs

ROOT = Path(__file__).parents[2]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    only_check = parser.parse_args().check
    families = [headers.read(ROOT / f"include/plait/{name}.h") for name in pages.TITLES]
    files = {ROOT / "docs/reference" / name: text for name, text in pages.write(families).items()}
    files |= {ROOT / "python/plait" / name: text for name, text in stubs.write(families).items()}
    stale = [path for path, text in files.items() if not path.exists() or path.read_text() != text]
    for path in stale:
        print(path.relative_to(ROOT))
        if not only_check:
            path.parent.mkdir(exist_ok=True)
            path.write_text(files[path])
    return int(only_check and bool(stale))


sys.exit(main())
