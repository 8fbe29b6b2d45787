"""The manual's examples run. A page's blocks of one language run in order, as one program."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def commands(page):
    return [block for block in blocks(page, "sh") if block.startswith("plait ")]


def pages(has_examples):
    chosen = [page for page in PAGES if has_examples(page)]
    return pytest.mark.parametrize("page", chosen, ids=[page.stem for page in chosen])


@pytest.fixture
def run(tmp_path, installed):
    shutil.copytree(ROOT / "examples/digits", tmp_path / "digits")
    environment = os.environ | {"PATH": f"{installed / 'bin'}:{os.environ['PATH']}"}

    def run_there(*command):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()

    return run_there


@pages(lambda page: blocks(page, "python") or commands(page))
def test_python_and_commands(page, run):
    run(sys.executable, "-c", "\n".join(blocks(page, "python")))
    run("bash", "-ec", "\n".join(commands(page)))


@pages(lambda page: blocks(page, "cpp"))
def test_cpp(page, run, build_program):
    lines = "".join(blocks(page, "cpp")).splitlines()
    head = [line for line in lines if line.startswith(("#include", "namespace "))]
    body = [line for line in lines if line not in head]
    run(build_program("\n".join([*head, "int main() {", *body, "}"])))


@pages(lambda page: blocks(page, "c"))
def test_c(page, run, installed, tmp_path):
    lines = "".join(blocks(page, "c")).splitlines()
    head = [line for line in lines if line.startswith("#")]
    body = [line for line in lines if line not in head]
    (tmp_path / "main.c").write_text("\n".join([*head, "int main(void) {", *body, "}"]))
    library = next(installed.rglob("libplait.so"))
    flags = "-std=c99", "-Werror", f"-I{installed}/include", f"-Wl,-rpath,{library.parent}"
    run("cc", *flags, "main.c", library)
    run("./a.out")


@pages(lambda page: True)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
    for target in re.findall(r"\]\((?!https:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target
