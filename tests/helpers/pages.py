"""The code blocks of the manual."""

import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


def run_commands(cli, page):
    lines = [
        line.removeprefix("$ tastebridge ")
        for block in blocks(page, "console")
        for line in block.splitlines()
        if line.startswith("$ ")
    ]
    return {line: cli(*shlex.split(line.partition(" > ")[0])).stdout for line in lines}
