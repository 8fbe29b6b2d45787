"""The declarations of a public header, with their comments. It counts on clang-format's layout."""

import re
from dataclasses import dataclass, field
from pathlib import Path

# A declaration starts in the first column, and its other lines are indented or close a brace.
DECLARATION = re.compile(
    r"(?P<doc>(?:^///.*\n)*)(?P<code>^(?:template .*\n(?: .*\n)*)?[A-Za-z].*\n(?:(?:[ }].*)?\n)*?)"
    r"(?=\n*(?:[^ }\n]|\}  // namespace|\Z))|^// (?P<section>[^.\n]*)\n\n",
    re.M,
)


@dataclass
class Entry:
    """A function with its overloads, or a type."""

    name: str  # as Python spells it, such as "nn.relu"
    section: str
    is_type: bool
    docs: list[str] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)


@dataclass
class Family:
    header: str
    summary: str
    entries: dict[str, Entry]


def prose(comment: str) -> str:
    return " ".join(line.lstrip("/ ") for line in comment.splitlines())


def without_body(code: str) -> str:
    """A function's declaration, on one line."""
    code = " ".join(re.sub(r"^  requires.*\n", "", code, flags=re.M).split())
    return re.split(r"(?<=\)) \{ |;$", code.replace("( ", "("))[0].removeprefix("inline ")


def read(path: Path) -> Family:
    private = r"^namespace \S*detail \{\n([^\n]*\n\}|.*?^\}  // namespace \S*detail)\n"
    text = re.sub(private, "", path.read_text(), flags=re.M | re.S)
    family = Family(path.stem, prose(text[: text.index("#pragma once")]), {})
    scopes: list[str] = []
    section = ""
    for part in re.split(r"^(namespace \S+ \{|\}(?:  // namespace \S+)$)", text, flags=re.M)[1:]:
        if part.startswith("namespace "):
            scopes.append(part.split()[1].removeprefix("plait").removeprefix("::"))
        elif part.startswith("}  //"):
            scopes.pop()
        elif scopes and "detail" not in scopes:
            for match in DECLARATION.finditer(part):
                section = match["section"] or section
                if match["code"]:
                    add(family, [scope for scope in scopes if scope], section, match)
    return family


def add(family: Family, scopes: list[str], section: str, match: re.Match[str]) -> None:
    code = match["code"].rstrip()
    own = re.sub(r"\Atemplate .*\n(?: .*\n)*", "", code)
    defined = re.match(r"(?:struct|class|enum class) (\w+).* \{", own)
    named = defined or re.match(r"(?!using|inline constexpr|concept)[^(]*? (\w+)\(", own)
    if not named:
        return
    name = ".".join([*scopes, named[1]])
    entry = family.entries.setdefault(name, Entry(name, section, bool(defined)))
    if match["doc"]:
        entry.docs.append(prose(match["doc"]))
    public = re.sub(r"\n\n private:\n.*(?=\n\};)", "", code, flags=re.S)
    entry.declarations.append(public if defined else without_body(code))
