import shutil

import pytest
from typer.testing import CliRunner

from app.main import cli as commands
from app.studies.study import find_study
from ml.errors import RefusedError
from tests.reports.sample import add_observer
from tests.studies.samples import folders, zipped


@pytest.fixture
def run(settings, tmp_path, monkeypatch):
    """In this process, which spares each call its imports."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EYETOEYE_DATA_DIR", str(settings.data_dir))
    monkeypatch.setenv("EYETOEYE_DATABASE_URL", settings.sqlalchemy_url)
    return lambda *args: CliRunner().invoke(commands, ["study", *args], catch_exceptions=False).stdout


def test_the_example_from_new_to_open(run, cli, tmp_path):
    run("new", "shapes")
    assert "tested on 45 images" in run("check", "shapes/study.toml")
    assert not (tmp_path / "data").exists()
    assert "version 1 (draft)" in run("add", "shapes")
    assert run("status", "shapes", "open") == "shapes: open\n"
    assert run("list").split()[:4] == ["shapes", "version", "1", "open"]
    with pytest.raises(RefusedError, match="already there"):
        run("new", "shapes")

    shutil.copy(tmp_path / "shapes/images/train/star/01.png", tmp_path / "shapes/images/test/base/star/99.png")
    refused = cli("study", "check", "shapes")
    assert refused.returncode == 1 and "both training and test: test/base/star/99.png" in refused.stderr


def test_a_shown_study_can_be_edited_and_added_again(run, database, tmp_path):
    (tmp_path / "pets.zip").write_bytes(zipped(folders("cat", "dog", "hen")))
    run("new", "studies/My Pets", "--images", "pets.zip")
    run("add", "studies/My Pets")
    with database.read() as connection:
        study = find_study(connection, "my-pets")
    add_observer(database, study, "p1", {"base": 1})
    (tmp_path / "edited.toml").write_text(run("show", "my-pets").replace("exposure_ms = 500", "exposure_ms = 200"))
    with pytest.raises(RefusedError, match="add --new-version"):
        run("add", "edited.toml")
    assert "version 2 (draft)" in run("add", "edited.toml", "--new-version")
    assert run("status", "my-pets@1") == "my-pets@1: closed\n"


def test_a_builtin_study_is_copied_under_the_new_name(run):
    run("new", "mine", "--from", "polygons")
    assert run("check", "mine").startswith("mine is ready")
