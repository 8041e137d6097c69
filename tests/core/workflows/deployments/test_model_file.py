import json
import os
from pathlib import Path

import numpy as np
import pytest

from tastebridge.core.base.packing import Packed
from tastebridge.core.workflows.deployments import model_file

THERE = ("--store", "there.db")


@pytest.fixture
def exported(cli, describe):
    describe(deny=["t1"])
    cli("deploy", "music")
    cli("export", "music", "music.model")
    return Path("music.model")


def rewrite(path, save=np.savez, checksum=True, **changes):
    with np.load(path) as archive:
        members = dict(archive) | changes
    if checksum:
        _, header, *rest = members.values()
        members["checksum"] = as_array(Packed(header.tobytes(), rest).digest())
    with path.open("wb") as file:
        save(file, **members)


def as_array(text):
    return np.frombuffer(text.encode(), np.uint8)


def test_a_deployment_moves_with_its_filters_and_needs_no_other_file(cli, exported):
    expected = cli.rows("recommend", "music", "--all", "--explain", "-n", 2)
    for name in ("registry.yaml", "source.csv", "target.csv", "tastebridge.db"):
        Path(name).unlink()
    cli("import", exported, *THERE)
    cli("import", exported, *THERE)
    assert cli.rows("recommend", "music", "--all", "--explain", "-n", 2, *THERE) == expected
    assert "t1" not in [row["item"] for row in cli.rows("recommend", "music", "--user", "u0", "-n", 99, *THERE)]
    assert [row["current"] for row in cli.rows("deploy", "--list", *THERE)] == [False, True]


def test_a_plain_model_does_not_become_a_deployment(cli, exported):
    cli("fit", "plain", "--dataset", "shop", "--method", "bias")
    cli("export", "plain@1", "plain.model")
    assert "is a deployment" in cli.error("import", "plain.model", "--name", "music")
    cli("import", "plain.model", "--name", "copy")
    assert cli.rows("recommend", "copy", "--user", "u0") == cli.rows("recommend", "plain", "--user", "u0")
    assert [row["name"] for row in cli.rows("deploy", "--list")] == ["music"]


def test_damage_anywhere_is_refused_or_harmless(cli, exported):
    whole, packed = exported.read_bytes(), model_file._read(exported)[1]
    for position in np.random.default_rng(0).integers(len(whole), size=60):
        exported.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        if (result := cli.invoke("import", exported, "--store", f"{position}.db")).exit_code:
            assert "music.model" in result.stderr and not Path(f"{position}.db").exists()
        else:  # An archive has bytes that nothing reads, such as dates.
            assert model_file._read(exported)[1].digest() == packed.digest()
    for content in (whole[:-100], b"", b"user,item\n"):
        exported.write_bytes(content)
        assert "damaged" in cli.error("import", exported, *THERE)
    assert "cannot read nothing.model" in cli.error("import", "nothing.model")


def test_a_changed_array_fails_the_checksum(cli, exported):
    rewrite(exported, checksum=False, **{"0": np.zeros(3)})
    assert "does not match its checksum" in cli.error("import", exported, *THERE)


def test_a_pickle_is_never_loaded(cli, exported):
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("sprung",)

    rewrite(exported, checksum=False, **{"0": np.array([Trap()])})
    assert "not written by" in cli.error("import", exported, *THERE)
    assert not Path("sprung").exists()


@pytest.mark.parametrize("manifest", ['{"record": ["system", {"dict": {}}]}', '"text"', "[" * 100_000])
def test_a_manifest_builds_nothing_but_a_model(cli, exported, manifest):
    rewrite(exported, manifest=as_array(manifest))
    assert "holds no model" in cli.error("import", exported, *THERE)


def test_a_compressed_or_newer_file_is_refused(cli, exported):
    rewrite(exported, header=as_array(json.dumps({"format": 99})))
    assert "newer Tastebridge" in cli.error("import", exported, *THERE)
    rewrite(exported, np.savez_compressed, **{"0": np.zeros(1_000_000)})
    assert "is compressed" in cli.error("import", exported, *THERE)


def test_missing_plugins_are_named_with_their_origins(cli, describe):
    cli("plugins", "new", "mapper", "near", "--folder", "a")
    cli("plugins", "new", "selection", "busy", "--folder", "b")
    describe(
        model="mine",
        models={"mine": {"method": "emcdr", "mapper": "near", "selection": "busy"}},
        plugins={"files": ["a/tastebridge_near.py", "b/tastebridge_busy.py"]},
    )
    cli("deploy", "music")
    cli("export", "music", "music.model")
    cli("import", "music.model", *THERE)
    Path("registry.yaml").unlink()
    needs = "the mapper 'near' from tastebridge_near.py, the selection 'busy' from tastebridge_busy.py"
    assert needs in cli.error("import", "music.model", *THERE)


def test_export_does_not_overwrite_the_store(cli, exported):
    assert "the store itself" in cli.error("export", "music", "tastebridge.db")
    assert len(cli.rows("deploy", "--list")) == 1
