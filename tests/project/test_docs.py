"""The manual stays true."""

import re
import shlex
import zipfile
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from app.main import cli as commands
from app.settings import Settings
from app.store.trials import FIELDS
from app.studies.images.example import example_files
from tests.collection.play import play_over_http
from tests.support import PASSWORD

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
COMMAND = re.compile(r"^(?:(EYETOEYE_\w+)=(\S+) )?eyetoeye (.*)", re.MULTILINE)
# These never end, or take hours, and have tests of their own. Here only their arguments are checked.
NOT_RUN = ("demo", "serve", "worker", "replicate")
OTHER_TOOLS_TRIALS = "task,answer,response,stimulus,participant,animal,key_resp.keys,image,noise\n" + (
    "test,cat,0,a.png,p1,cat,f,a.png,low\ntest,dog,0,b.png,p1,dog,f,b.png,low\n"
)


def commands_on(page):
    blocks = re.findall(r"```sh\n(.*?)```", PAGES[page], re.DOTALL)
    return COMMAND.findall("".join(blocks).replace("\\\n", ""))


def run(*args, env=None):
    result = CliRunner().invoke(commands, args, input=f"{PASSWORD}\n", env=env, catch_exceptions=False)
    assert result.exit_code == 0, (args, result.output)


def check_arguments(args):
    command = typer.main.get_command(commands)
    while hasattr(command, "commands"):
        command, args = command.commands[args[0]], args[1:]
    command.make_context("eyetoeye", args)


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)


def prepare_files(page):
    """What the page's reader is taken to have."""
    if page == "first-study.md":
        for name, content in example_files():
            write(f"photos/{name}", content)
    if page == "api.md":
        run("user", "add", "analyst")
    if page in ("exports.md", "trial-files.md"):
        run("export", "polygons", "--out", "archive.zip")
        zipfile.ZipFile("archive.zip").extractall()
    if page == "trial-files.md":
        Path("data/study-polygons_data.csv").rename("trials.csv")
        Path("materials/study.toml").rename("study.toml")
        write("data/p1.csv", OTHER_TOOLS_TRIALS.encode())
        run("export", "polygons", "--format", "model-vs-human", "--out", "edge.zip")
        with zipfile.ZipFile("edge.zip") as archive:
            for name in archive.namelist():
                write(f"raw-data/edge/{Path(name).name}", archive.read(name))
        Path("exports").mkdir()


@pytest.mark.parametrize("page", [page for page in PAGES if commands_on(page)], ids=lambda page: page.name)
def test_the_documented_commands_run(page, settings, database, study, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EYETOEYE_DATA_DIR", str(settings.data_dir))
    monkeypatch.setenv("EYETOEYE_DATABASE_URL", settings.sqlalchemy_url)
    play_over_http(client, database, study)
    prepare_files(page.name)
    for variable, value, line in commands_on(page):
        words = shlex.split(line, comments=True)
        args = [each for word in words for each in (map(str, Path().glob(word)) if "*" in word else [word])]
        if args[0] in NOT_RUN:
            check_arguments(args)
        else:
            # The quick study's file lists no networks.
            args += ["resnet18"] * (args == ["train", "polygons"]) + ["--no-wait"] * (args[0] in ("train", "sweep"))
            run(*args, env={variable: value, "EYETOEYE_DATABASE_URL": ""} if variable else None)


def test_every_setting_command_and_trial_field_is_documented():
    deployment, manual = PAGES[ROOT / "docs/deployment.md"], "".join(PAGES.values())
    assert re.findall(r"^\| `EYETOEYE_(\w+)`", deployment, re.MULTILINE) == [
        name.upper() for name in Settings.model_fields
    ]
    assert [name for name in typer.main.get_command(commands).commands if f"eyetoeye {name}" not in manual] == []
    rows = re.findall(r"^\| `(\w+)` \| [\w ]+ \| (.*) \|$", PAGES[ROOT / "docs/api.md"], re.MULTILINE)
    assert {name: text.replace("\\|", "|") for name, text in rows} == {
        name: each.meaning for name, each in FIELDS.items()
    }


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            assert anchor in ["", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)], (
                page.name,
                anchor,
            )
    assert [
        page.name for page in PAGES if page.parent != ROOT and f"docs/{page.name}" not in PAGES[ROOT / "README.md"]
    ] == []
