"""The reference pages: one for each header."""

import operator
import textwrap

import plait
from reference import bindings
from reference.headers import Entry, Family

TITLES = {
    "creation": "Creation",
    "elementwise": "Elementwise functions",
    "manipulation": "Shapes and views",
    "indexing": "Indexing",
    "reduction": "Reductions",
    "sorting": "Sorting, searching and sets",
    "products": "Products",
    "linalg": "Linear algebra",
    "fft": "Fourier transforms",
    "random": "Random numbers",
    "nn": "Network functions",
    "control": "Control flow",
    "callbacks": "Callbacks",
    "inspection": "Inspection",
    "dtype": "Element types",
    "layouts": "Sparse and ragged tensors",
    "quantize": "Fewer bits",
    "view": "Views",
    "ownership": "Ownership and memory",
    "arrow": "Arrow",
    "files": "Files",
    "model": "Models",
    "analysis": "Looking into a model",
    "custom_ops": "Ops of your own",
    "device": "Devices",
    "runtime": "Threads and the processor",
}
NOTICE = "<!-- Written by `make reference`, from include/plait/{}. -->"


def paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def describe(entry: Entry) -> list[str]:
    parts = [f"### `{entry.name}`", *map(paragraph, entry.docs)]
    if entry.is_type:
        return [*parts, f"```c++\n{entry.declarations[0]}\n```"]
    forms = [f"- C++: `{declaration}`" for declaration in entry.declarations]
    try:
        function = operator.attrgetter(entry.name)(plait)
    except AttributeError:
        return [*parts, "\n".join(forms)]
    return [*parts, "\n".join([f"- Python: `{entry.name}{bindings.parameters(function)}`", *forms])]


def page(family: Family) -> str:
    parts = [NOTICE.format(f"{family.header}.h"), f"# {TITLES[family.header]}"]
    parts.append(paragraph(family.summary))
    section = ""
    for entry in family.entries.values():
        if entry.section != section:
            section = entry.section
            parts.append(f"## {section}")
        parts += describe(entry)
    return "\n\n".join(parts) + "\n"


def index(families: list[Family]) -> str:
    lines = [NOTICE.format(""), "", "# Reference", "", "| Page | Functions |", "| --- | --- |"]
    for family in families:
        names = [name.split(".")[-1] for name, entry in family.entries.items() if not entry.is_type]
        lines.append(f"| [{TITLES[family.header]}]({family.header}.md) | {', '.join(names)} |")
    return "\n".join(lines) + "\n"


def write(families: list[Family]) -> dict[str, str]:
    """The text of each file, by name."""
    return {f"{family.header}.md": page(family) for family in families} | {
        "README.md": index(families)
    }
