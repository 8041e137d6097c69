"""The pages on comparing and publishing run as written."""

from pathlib import Path

from helpers import cross_domain
from helpers.pages import blocks, run_commands


def test_the_page_on_results_for_a_paper(cli):
    rows = [f"{user}\t{item}\n" for user, item, _ in cross_domain(cold=0).target]
    Path("test.txt").write_text("".join(rows[::16]))
    Path("valid.txt").write_text("".join(rows[1::16]))
    Path("train.txt").write_text("".join(row for place, row in enumerate(rows) if place % 16 > 1))
    Path("negatives.txt").write_text("".join(f"u{k} {' '.join(f't{j}' for j in range(20))}\n" for k in range(120)))
    Path("registry.yaml").write_text(blocks("publishing.md", "yaml")[0])
    assert r"ndcg@10 (\%)" in list(run_commands(cli, "publishing.md").values())[1]
    assert Path("supplement/trials.csv").read_text().count("on the validation rows") == 5
    exec(blocks("publishing.md", "python")[0], {})
    assert r"\textbf" in Path("table.tex").read_text() and list(Path("per-user").rglob("users.csv"))


def test_the_page_on_comparing(capsys):
    datasets = "datasets: {shop: {source: 'demo:books', target: 'demo:music'}}\n"
    Path("registry.yaml").write_text(datasets + blocks("comparing.md", "yaml")[0])
    exec(blocks("comparing.md", "python")[0], {})
    assert "history=" in capsys.readouterr().out.splitlines()[1]
