import io
import itertools
import json
import re
import zipfile

import polars as pl

from app.design.definition import from_toml
from app.design.network_plan import plan_from
from app.reports.exports import archive
from app.store.tables.runs import runs
from app.studies.stimuli import open_stimuli, stored_stimuli
from app.studies.study import find_study
from ml.stimuli.pixels import from_png, pixel_hash
from tests.collection.play import always, never, play_over_http
from tests.reports.sample import PERSON, add_network, add_observer
from tests.studies.samples import folders, post, post_images, zipped

PROLIFIC_IDS = ["5f3a9c0b7d2e4f6a8b1c3d5e", "6a4b0d1c8e3f5a7b9c2d4e6f", "7b5c1e2d9f4a6b8c0d3e5f7a"]
WEIGHTS = "/home/lab-secret/best.safetensors"
RECORD = {
    "recipe": {"weights": WEIGHTS}, "weights": {"source": WEIGHTS}, "categories": ["1", "3", "5", "7"],
    "versions": {"torch": "2.9"}, "precision": "float32", "device_name": "a CPU", "learning_rate": 1e-5,
    "training_images": 20_000, "validation_images": 200, "validation_held_out": True, "steps": 175,
    "stop_reason": "converged", "library": "torchvision",
}  # fmt: skip


def download(dashboard, name="polygons"):
    with zipfile.ZipFile(io.BytesIO(dashboard.get(f"/studies/{name}/data/archive").content)) as opened:
        return {path: opened.read(path) for path in opened.namelist()}


def test_a_paid_studys_archive(dashboard, client, database, add_study):
    study = add_study(
        name="my-shapes",
        title="Shapes <script>",
        recruitment={
            "platform": "prolific",
            "contact": "lab@example.org",
            "exits": {"finished": "https://example.org/done?credit_token=TOKEN12345", "declined": "NOPE1234"},
        },
        text={"debrief": "Your code is TOKEN12345. Write to lab@example.org."},
        networks=[{"network": "resnet18", "weights": WEIGHTS}, {"network": "alexnet"}],
    )
    for person, right in zip(PROLIFIC_IDS, (always, never, always), strict=True):
        play_over_http(client, database, study, right, query=f"PROLIFIC_PID={person}")
    add_observer(database, study, "s001", PERSON, source="simulated", group="simulated")
    add_observer(database, study, "try-out", PERSON, source="preview", group="previews")
    add_observer(database, study, "p9", PERSON, exclusion=f"by hand: {PROLIFIC_IDS[0]} wrote in")
    add_network(database, study, "own")
    with database.write() as connection:
        plan = plan_from({"network": "resnet18", "weights": WEIGHTS}).as_fields()
        connection.execute(runs.update().values(plan=plan, record=RECORD, error=WEIGHTS))
    files = download(dashboard, "my-shapes")

    for secret in (*PROLIFIC_IDS, "TOKEN12345", "NOPE1234", "lab@example.org", "lab-secret", "try-out"):
        assert not [path for path, content in files.items() if secret.encode() in content], secret
    public = from_toml(files["materials/study.toml"])
    assert (public.protocol, public.stimuli) == (study.definition.protocol, study.definition.stimuli)

    # The rules of Psych-DS that are errors.
    description = json.loads(files["dataset_description.json"])
    assert (description["@context"], description["@type"]) == ("https://schema.org", "Dataset")
    assert description["name"] and description["description"]
    (data_file,) = (path for path in files if path.startswith("data/"))
    assert re.fullmatch(r"data/([a-z]+-[a-zA-Z0-9]+)(_[a-z]+-[a-zA-Z0-9]+)*_data\.csv", data_file)
    trials = pl.read_csv(files[data_file], infer_schema=False)
    assert trials.columns == [each["name"] for each in description["variableMeasured"]]
    assert trials.columns == pl.read_csv(files["documentation/codebook.csv"])["column"].to_list()

    # A generated set's further images, which only networks see, come from its seed.
    for stimulus in trials.filter(pl.col("test_set").ne_missing("extended"))["stimulus"].unique():
        assert pixel_hash(from_png(files[f"materials/stimuli/{stimulus}.png"])) == stimulus

    report = files["results/report.html"].decode()
    assert "<script" not in report and not re.findall(r'(?:src|href)="(?!data:)|url\(|@import', report)
    assert "data:image/svg+xml" in report and "alexnet" not in report
    for fact in (
        "4 people, recruited through Prolific",
        "1 missed the training criterion and 1 at the experimenter&#39;s decision), 2 remained",
        "1 simulated participant, never counted",
        "an image for 50 ms",
        "test set of 20 images",
        "was resnet18, started from the weights of best.safetensors",
        "stopped on convergence, at step 175",
    ):
        assert fact in report
    assert b"simulated participants" in files["README.md"]


def test_an_archive_gives_the_same_study_again(dashboard, database):
    post_images(dashboard, folders("base/-cat", "base/dog", "blur/-cat", "blur/dog", count=30))
    files = download(dashboard, "pets")
    images = {path: content for path, content in files.items() if path.startswith("materials/stimuli/")}
    document = files["materials/study.toml"].replace(b'name = "pets"', b'name = "again"')
    assert "go" in post(
        dashboard, "/studies/new/file", {"study": ("a.toml", document), "images": ("a.zip", zipped(images))}
    )

    def seen(name):
        with database.read() as connection:
            study = find_study(connection, name)
            shown = stored_stimuli(connection, study.id)
        source = open_stimuli(database, study.definition.stimuli, 5)
        return shown, [pixel_hash(source.draw(split, "dog", "base", 0)) for split in ("validation", "extended")]

    assert seen("again") == seen("pets")


def test_estimates_are_of_the_archives_own_trials_although_people_keep_finishing(database, study, tmp_path):
    add_observer(database, study, "early", PERSON)
    numbers = itertools.count()
    archive.write_archive(
        database, study, tmp_path / "a.zip", lambda *_: add_observer(database, study, f"late{next(numbers)}", PERSON)
    )
    assert next(numbers) > 3
    with zipfile.ZipFile(tmp_path / "a.zip") as opened:
        for name in ("data/study-polygons_data.csv", "results/estimates.csv"):
            assert b",early," in opened.read(name) and b",late" not in opened.read(name)


def test_the_archive_has_what_people_read_and_no_text_that_nobody_saw(dashboard, database, add_study):
    def edit(instructions, contact):
        return add_study(text={"instructions": instructions}, recruitment={"contact": contact})

    study = edit("Be quick. Write to old@lab.example.", "old@lab.example")
    play_over_http(dashboard, database, study)
    edit("Nobody saw this.", "new@lab.example")
    assert "1 participant read an earlier text" in dashboard.get("/studies/polygons/edit?done=saved").text
    with zipfile.ZipFile(io.BytesIO(dashboard.get("/studies/polygons/data/archive").content)) as opened:
        everything = b"".join(opened.read(name) for name in opened.namelist())
        (read,) = [text for text in json.loads(opened.read("materials/texts.json")) if text["name"] == "instructions"]
    assert (read["html"], read["observers"]) == ("<p>Be quick. Write to [...].</p>\n", ["p001"])
    assert b"Nobody saw" not in everything and b"lab.example" not in everything
