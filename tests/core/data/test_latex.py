import shutil
import subprocess
from pathlib import Path

import pytest

from tastebridge.core import Table
from tastebridge.core.base.table import TwoDecimals
from tastebridge.core.cli import write_rows

NAMES = ["[1cm] a_b & c", "*50% #1 $x^2$ ~", r"\input{/etc/passwd}", "a<b>c|d --- `é`", "two\n\nlines"]


@pytest.fixture
def table():
    write_rows(Table({"my_model": NAMES, "blank": [None] * 5, "gap": [-0.5, 1, None, 2.25, 0]}), "table.tex")
    return Path("table.tex").read_text().splitlines()


def test_text_is_escaped_and_figures_go_right(table):
    assert table[:3] == [r"\begin{tabular}{lr}", r"\toprule", r"my\_model & gap \\"]
    assert table[4:7] == [
        r"{[}1cm] a\_b \& c & $-$0.5000 \\",
        r"{*}50\% \#1 \$x\textasciicircum{}2\$ \textasciitilde{} & 1 \\",
        r"\textbackslash{}input\{/etc/passwd\} &  \\",
    ]
    assert len(table) == 6 + len(NAMES)


def test_rounded_estimates_get_no_further_digits():
    write_rows([Table({"gain": TwoDecimals([0.2])}), Table({"gain": TwoDecimals([4.34])})], "table.tex")
    assert Path("table.tex").read_text().splitlines()[4:6] == [r"0.20 \\", r"4.34 \\"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_it_compiles(table):
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper"], check=False)
    assert done.returncode == 0, Path("paper.log").read_text(errors="replace")
