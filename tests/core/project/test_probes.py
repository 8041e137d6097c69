from pathlib import Path

import pytest
from helpers import cross_domain

from tastebridge.core import Project
from tastebridge.core.project import probes

ASK = ("recommend", "m", "--user", "u50")
CHANGES = {
    "method": ("mine", "return self.means[items]", "return -self.means[items]"),
    "mapper": ("{method: emcdr, mapper: mine}", ".mean(axis=1)", ".max(axis=1)"),
}


@pytest.fixture(params=CHANGES)
def plugin(cli, request):
    """Deploys `m` with a plugin file. Gives its kind, and a function that edits it, harmlessly or not."""
    model, before, after = CHANGES[request.param]
    cli("plugins", "new", request.param, "mine", "--folder", "p")
    cross_domain().write()
    Path("registry.yaml").write_text(
        "plugins: {files: p/tastebridge_mine.py}\ndatasets: {shop: {source: source.csv, target: target.csv}}\n"
        f"models: {{own: {model}}}\ndeployments: {{m: {{dataset: shop, model: own}}}}"
    )
    cli("deploy", "m")
    file = Path("p/tastebridge_mine.py")

    def edit(harmless):
        file.write_text(file.read_text() + "# A remark.\n" if harmless else file.read_text().replace(before, after))

    return request.param, edit


def test_changed_answers_are_refused_and_other_changes_are_not(cli, plugin):
    (kind, edit), expected = plugin, cli.rows(*ASK)
    cli("export", "m", "m.model")
    edit(harmless=True)
    assert cli.rows(*ASK) == expected
    edit(harmless=False)
    said = f"no longer gives the answers it was stored with: the code of the {kind} 'mine' from tastebridge_mine.py"
    assert said in cli.error(*ASK) and said in cli.error("import", "m.model", "--store", "there.db")
    cli("deploy", "m")
    assert cli.rows(*ASK)


def test_nothing_is_asked_while_the_plugin_is_the_same(plugin, monkeypatch):
    monkeypatch.setattr(probes, "platform_version", lambda: "upgraded")
    monkeypatch.setattr(probes, "_answers", lambda *_: pytest.fail("the model was probed"))
    assert Project().load("m").recommend("u50")


def test_answers_that_an_upgrade_may_have_changed_are_not_refused(cli, plugin, monkeypatch):
    kind, edit = plugin
    edit(harmless=False)
    monkeypatch.setattr(probes, "platform_version", lambda: "upgraded")
    result = cli.invoke(*ASK)
    assert "no longer gives" in result.stderr and (result.exit_code == 0) == (kind == "mapper")


def test_a_built_in_model_has_no_probe(cli):
    cli("fit", "m", *cross_domain().write(), "--method", "emcdr")
    assert Project().store.models.read("m").probe is None
