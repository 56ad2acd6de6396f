"""A study as one de-identified Psych-DS dataset, in a zip."""

import base64
import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from app.analysis.estimate import Estimate
from app.analysis.measures import all_metrics
from app.design.definition import Definition, to_toml
from app.files.csv_writing import as_csv
from app.files.zips import Member, write_zip
from app.processes.progress import Report
from app.reports.analysis import analyse, results_of
from app.reports.charts import image
from app.reports.exports import texts
from app.reports.exports.formats import codebook, exported_frames
from app.reports.exports.methods import methods
from app.reports.exports.privacy import public_definition, without_paths
from app.reports.figures import Figure, figures
from app.reports.finding import finding
from app.reports.results import Results, View
from app.reports.templating import templates
from app.store.connection import Database
from app.store.tables.runs import runs
from app.store.tables.trials import observers
from app.studies.preview import Grid, preview_grid
from app.studies.stimuli import open_stimuli, own_images, stored_png, stored_stimuli
from app.studies.study import Study
from ml.errors import RefusedError


def write_archive(database: Database, study: Study, path: Path, report: Report) -> None:
    """Write the zip from one read of the database, so that its estimates are of the very trials that it holds."""
    with database.read() as connection:
        write_zip(path, _members(database, connection, study, report))


def _members(database: Database, connection: sa.Connection, study: Study, report: Report) -> Iterator[Member]:
    read, records = texts.read_by_participants(connection, study), _run_records(connection, study)
    public = texts.without_unread_texts(public_definition(connection, study), study, read)
    # Psych-DS allows only letters and digits in a keyword's value.
    data_file = f"data/study-{study.name.replace('-', '')}_data.csv"
    sources = set(connection.scalars(sa.select(observers.c.source).where(observers.c.study_id == study.id).distinct()))
    has_simulated = "simulated" in sources

    yield "dataset_description.json", [_json(_description(public, study.version))]
    yield "README.md", [_readme(study, public, data_file, has_simulated).encode()]
    yield data_file, as_csv(exported_frames(connection, study, report))
    yield "documentation/codebook.csv", list(as_csv([codebook()]))
    metrics = [(each.name, each.title, each.unit.name, each.definition) for each in all_metrics().values()]
    meanings = pl.DataFrame(metrics, ["metric", "title", "unit", "definition"], orient="row")
    yield "documentation/metrics.csv", list(as_csv([meanings]))
    yield "materials/study.toml", [to_toml(public).encode()]
    yield texts.PATH, [_json(texts.text_records(connection, study, read))]
    yield "materials/runs.json", [_json(records)]
    report("Analysing", 0, 0)
    analysis = analyse(connection, study, View(), list_pairs=True)
    rows = [each.record() for each in analysis.estimates]
    table = pl.DataFrame(rows, list(Estimate.__slots__), infer_schema_length=None)
    yield "results/estimates.csv", list(as_csv([table]))
    first = results_of(connection, study, View(), analysis)
    others = (View(stimulus_set=name) for name in first.stimulus_sets if name != first.stimulus_set)
    results = [first, *(results_of(connection, study, view, analysis) for view in others)]
    page = templates.get_template("reports/report.html").render(
        study=study,
        public=public,
        data_file=data_file,
        has_simulated=has_simulated,
        style="".join((files("app.static") / name).read_text("utf-8") for name in ("dashboard.css", "results.css")),
        methods=methods(connection, study, records),
        grid=_grid(database, study),
        parts=[(each, finding(each), _charts(each, report)) for each in results],
    )
    yield "results/report.html", [page.encode()]
    if study.has_stimuli:
        yield from _stimuli(database, connection, study, report)


def _json(value: Any) -> bytes:
    return json.dumps(value, indent=2, ensure_ascii=False).encode()


def _description(public: Definition, version: int) -> dict[str, Any]:
    return {
        "@context": "https://schema.org",
        "@type": "Dataset",
        "name": public.title,
        "description": public.description or "Trials of a visual categorisation study, one row a trial.",
        "version": version,
        "keywords": ["visual categorisation", "neural networks"],
        "variableMeasured": [
            {"@type": "PropertyValue", "name": name, "description": meaning} for name, _, meaning in codebook().rows()
        ],
    }


def _readme(study: Study, public: Definition, data_file: str, has_simulated: bool) -> str:
    contents = {
        data_file: (
            "One row a trial. The analysed sample is the rows where `excluded` is false. Learning curves also have "
            "the training rows whose `exclusion` is unfinished or criterion."
        ),
        "documentation/codebook.csv": "What each column means.",
        "documentation/metrics.csv": "What each metric of the estimates means.",
        "materials/study.toml": "The study file, without completion codes or contact details.",
        texts.PATH: "Each version of each text as it was sent, and who read it. A null one was not recorded.",
        "materials/runs.json": "Each network run's recipe, weights, device, library versions and learning curve.",
        "results/report.html": "Methods, figures and tables. It opens in a browser with no connection.",
        "results/estimates.csv": "Every estimate, with its 95% interval.",
    }
    if study.has_stimuli:
        contents["materials/stimuli/"] = (
            "The images, listed in `manifest.csv`. Each is named by the `stimulus` of its trials: the SHA-256 of its "
            "shape, as in `224x224x3:` or `224x224:`, followed by its pixels' bytes."
        )
    paragraphs = [
        f"# {public.title}",
        public.description,
        "**These data include simulated participants.** Their `source` is `simulated`." if has_simulated else "",
        "\n".join(["| File | What it holds |", "|---|---|", *(f"| `{k}` | {v} |" for k, v in contents.items())]),
        "In the CSV files, text that a spreadsheet would run as a formula has an apostrophe in front.",
        "To compute the estimates again, install eyetoeye and run:",
        f"    eyetoeye analyse {data_file} --study materials/study.toml",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _run_records(connection: sa.Connection, study: Study) -> list[dict[str, Any]]:
    """List every run, even failed ones, to show all that was tried. Errors are left out: they may hold a path."""
    query = sa.select(*runs.c["label", "seed", "status", "plan", "record", "checks"])
    found = connection.execute(query.where(runs.c.study_id == study.id).order_by(runs.c.id))
    return [without_paths(row._asdict()) for row in found]


def _charts(results: Results, report: Report) -> dict[str, tuple[Figure, str]]:
    """Draw each figure, and give it with an address that holds the picture itself."""
    wanted, drawn = figures(results), {}
    for done, (name, figure) in enumerate(wanted.items()):
        report("Drawing figures", done, len(wanted))
        drawn[name] = figure, "data:image/svg+xml;base64," + base64.b64encode(image(figure, results, "svg")).decode()
    return drawn


def _stimuli(database: Database, connection: sa.Connection, study: Study, report: Report) -> Iterator[Member]:
    """Yield all of a user's own images, since no seed can remake them, or those of a generated set that people see."""
    shown = [(each.hash, each.category, each.condition, each.phase) for each in stored_stimuli(connection, study.id)]
    listed, pictures = shown, None
    if image_set := own_images(database, study.definition.stimuli):
        own = image_set.open(study.definition.stimuli).pictures
        listed = [(each.hash, each.category, each.condition, str(each.split)) for each in own]
        pictures = [each.version_of or each.hash for each in own]
    is_shown = set(shown)
    # By hash and number alone: the user's file names may name the people in the pictures.
    rows = [(f"{each[0]}.png", *each[1:], each[0], each in is_shown) for each in listed]
    manifest = pl.DataFrame(rows, ["file", "category", "condition", "split", "stimulus", "for_people"], orient="row")
    if pictures:
        numbers = {name: number for number, name in enumerate(dict.fromkeys(pictures), start=1)}
        manifest = manifest.with_columns(picture=pl.Series([numbers[name] for name in pictures]))
    yield "materials/stimuli/manifest.csv", list(as_csv([manifest]))
    hashes = dict.fromkeys(each[0] for each in listed)
    for done, image_hash in enumerate(hashes):
        report("Adding images", done, len(hashes))
        yield f"materials/stimuli/{image_hash}.png", [stored_png(connection, image_hash)]


def _grid(database: Database, study: Study) -> Grid | None:
    """A study may have no images, or those of a package that has since been uninstalled."""
    try:
        return preview_grid(study.definition, open_stimuli(database, study.definition.stimuli))
    except RefusedError:
        return None
