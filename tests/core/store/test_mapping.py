"""Large models are mapped from files beside the store."""

import mmap
from pathlib import Path

import pytest
from helpers import cross_domain

from tastebridge.core import Project, TastebridgeError
from tastebridge.core.store.mapping import MappedFiles

FOLDER = Path("tastebridge.db-mapped")


@pytest.fixture
def project():
    project = Project()
    project.fit("m", cross_domain().spec(), "mf")
    project.store.models.mapped_files = MappedFiles(FOLDER, least_bytes=0)
    return project


def is_mapped(model):
    return isinstance(model.predictor.method.factors.users.base, mmap.mmap)


def test_a_small_model_leaves_the_store_one_file(project):
    assert not is_mapped(Project().load("m")) and not FOLDER.exists()


def test_a_mapped_model_gives_the_same_answers_and_is_private(project):
    model = project.load("m")
    assert is_mapped(model) and model.recommend(explain=True) == Project().load("m").recommend(explain=True)
    assert [path.stat().st_mode & 0o077 for path in (FOLDER, *FOLDER.iterdir())] == [0, 0]


def test_only_current_versions_are_kept(project, cli):
    first = project.load("m")
    project.fit("m", cross_domain().spec(), "bias")
    assert is_mapped(project.load("m")) and not is_mapped(project.load("m@1"))
    assert [path.name for path in FOLDER.iterdir()] == [project.store.models.find("m").digest]
    assert len(first.recommend("u50")) == 10
    cli("runs", "delete", 2)
    assert not list(FOLDER.iterdir())


@pytest.mark.parametrize("damage", [lambda whole: whole[:100], lambda whole: bytes(len(whole))])
def test_a_file_that_was_cut_short_or_overwritten_is_written_again(project, damage):
    project.load("m")
    (path,) = FOLDER.iterdir()
    whole = path.read_bytes()
    path.unlink()
    path.write_bytes(damage(whole))
    assert is_mapped(project.load("m")) and path.read_bytes() == whole


def test_a_damaged_model_is_not_mapped(project):
    with project.store.database.writing() as database:
        database.execute("UPDATE chunks SET data = zeroblob(length(data)) WHERE part = 1")
    with pytest.raises(TastebridgeError, match="is damaged in the store"):
        project.load("m")
    assert not list(FOLDER.iterdir())


def test_without_the_folder_it_is_copied(project):
    FOLDER.touch()
    assert not is_mapped(project.load("m"))
