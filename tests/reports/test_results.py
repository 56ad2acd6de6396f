import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest
from PIL import Image
from playwright.sync_api import expect

from app.design.definition import to_toml
from app.reports import charts, service
from app.reports.exports.formats import csv_chunks
from app.reports.figures import figures
from app.reports.finding import finding
from app.reports.results import View
from app.reports.service import study_estimates, study_results
from app.store.tables.runs import runs
from app.store.tables.trials import observers, trials
from app.store.trials import select_trials
from app.studies.stimuli import stored_stimuli
from tests.reports.sample import NETWORK, PERSON, add_network, add_observer, fill
from tests.support import wait_for

PAGES = ("", "/comparison", "/images")
CHARTS = {"accuracy", "contrasts", "consistency", "learning", "matched", "training", "confusions"}
LARGER = {"protocol": {"test": {"images_per_cell": 5}}}


def numbers(dashboard, study, chart, **view):
    response = dashboard.get(f"{study.path}/results/charts/{chart}.csv", params=view)
    return list(csv.DictReader(io.StringIO(response.text)))


@pytest.mark.parametrize("view", [{}, {"extended": True, "with_excluded": True}])
def test_the_dashboard_and_analyse_give_the_same_numbers(database, add_study, cli, tmp_path, view):
    study = add_study(**LARGER)
    fill(database, study)
    add_network(database, study, "=net")
    add_observer(database, study, "sim", PERSON, [1], group="simulated", source="simulated")
    add_observer(database, study, "preview", PERSON, [1], group="previews", source="preview")
    (tmp_path / "trials.csv").write_bytes(b"".join(csv_chunks(database, select_trials())))
    (tmp_path / "study.toml").write_text(to_toml(study.definition))
    flags = [f"--{name.replace('_', '-')}" for name in view]
    printed = cli("analyse", "trials.csv", "--study", "study.toml", "--json", *flags)
    found = study_estimates(database, study, **view)
    assert json.loads(printed.stdout) == [estimate.record() for estimate in found]
    assert all(estimate in found for estimate in study_results(database, study, View(**view)).analysed.estimates[::7])


def test_results_follow_the_trials_and_the_switches(database, study, dashboard):
    fill(database, study, people=3)

    def sizes(**view):
        return {row["observer"]: int(row["n"]) for row in numbers(dashboard, study, "accuracy", **view)}

    assert sizes() == {"People (published)": 23, "People": 3, "vgg16": 4, "resnet18": 3, "resnet18 (matched)": 3}
    assert sizes(with_excluded=True)["People"] == 4
    assert sizes(extended=True)["vgg16"] == 12
    assert study_estimates(database, study) is study_estimates(database, study)
    add_observer(database, study, "late", PERSON, [1])
    assert sizes()["People"] == 4
    with database.write() as connection:
        connection.execute(observers.update().where(observers.c.name == "late").values(exclusion="By hand"))
        connection.execute(observers.delete().where(observers.c.name == "p1"))
    assert (sizes()["People"], sizes()["resnet18 (matched)"]) == (2, 2)


def test_the_sentence_claims_only_what_the_intervals_support(database, add_study):
    study = add_study(**LARGER)

    def says(pattern):
        sentence = finding(study_results(database, study))
        assert re.fullmatch(pattern.replace("#", r"−?[\d.]+"), sentence), sentence

    published = "In the published data, people were 16.6 percentage points less accurate on shear than on rotation"
    says(f"{published}; there is no network to compare with yet.")
    add_network(database, study, "vgg16")
    add_observer(database, study, "sim", NETWORK, group="simulated", source="simulated")
    says(rf"{published}, and vgg16 was # points more accurate \(95% interval # to #\); this study has no usable .*")
    add_observer(database, study, "p0", PERSON)
    says("One participant was .*")
    for number in range(1, 6):
        add_observer(database, study, f"p{number}", PERSON)
    says(
        r"People were # percentage points less .* whereas vgg16 was # points more accurate: they differ by # points .*"
    )
    add_network(database, study, "alike", accuracy=PERSON)
    says(
        "People were .*, and 2 networks ranged from # points less to # points more accurate: vgg16 clearly differed "
        "from the participants, and alike could not be told apart from the participants."
    )

    study = add_study(name="flat", **LARGER)
    add_network(database, study, "perfect", accuracy=dict.fromkeys(PERSON, 1))
    says(".*, and perfect was not clearly more or less accurate .*")
    for name in "ab":
        add_observer(database, study, name, dict.fromkeys(PERSON, 1))
    says("People were not clearly more or less accurate .*: these data cannot tell them apart .*")


def test_every_chart_downloads_in_every_format(database, add_study, dashboard):
    study = add_study(**LARGER)
    fill(database, study, people=3)
    for name in CHARTS:
        path = f"{study.path}/results/charts/{name}"
        svg = dashboard.get(f"{path}.svg")
        assert svg.headers["content-disposition"].endswith(f"polygons-{name}.svg")
        assert "resnet18" in "".join(ElementTree.fromstring(svg.content).itertext())
        assert "NaN" not in svg.text
        assert dashboard.get(f"{path}.pdf").content.startswith(b"%PDF")
        assert Image.open(io.BytesIO(dashboard.get(f"{path}.png").content)).width > 1500
        assert numbers(dashboard, study, name)
    published = numbers(dashboard, study, "accuracy")[0]
    assert [float(published[key]) for key in ("value", "low", "high")] == pytest.approx([0.676, 0.600, 0.752], abs=1e-3)
    met = [row for row in numbers(dashboard, study, "matched") if row["met_criterion"] == "true"]
    first = study_results(database, study).one("block_at_criterion", met[0]["participant"])
    assert int(met[0]["block"]) == first.value


def test_pages_work_at_every_stage_of_a_study(database, add_study, dashboard):
    study = add_study(analysis={})
    steps = [
        lambda: None,
        lambda: add_network(database, study, "waiting", status="running"),
        lambda: add_observer(database, study, "learning", None, [0.5], exclusion="unfinished"),
        lambda: add_network(database, study, "perfect", accuracy=dict.fromkeys(PERSON, 1)),
        lambda: add_observer(database, study, "first", dict.fromkeys(PERSON, 1)),
        lambda: add_observer(database, study, "second", PERSON, [1]),
    ]
    for step in steps:
        step()
        assert [dashboard.get(f"{study.path}/results{page}").status_code for page in PAGES] == [200] * 3
        results = study_results(database, study)
        assert all(charts.image(figure, results, "svg") for figure in figures(results).values())
    assert re.match(r"People were [\d.]+% correct, and perfect was 100.0% correct", finding(results))


def test_imported_trials_of_another_design_stand_apart(database, study, dashboard):
    add_network(database, study, "vgg16")
    imported = [add_observer(database, study, name, PERSON, source="imported") for name in ("s1", "s2")]
    with database.write() as connection:
        other = {"stimulus_set": "edge", "condition": "all", "stimulus": "../a b/" + trials.c.stimulus}
        connection.execute(trials.update().where(trials.c.observer_id.in_(imported)).values(other))
    assert {row["observer"] for row in numbers(dashboard, study, "accuracy")} == {"People (published)", "vgg16"}
    assert {row["observer"] for row in numbers(dashboard, study, "accuracy", stimulus_set="edge")} == {"People"}
    results = study_results(database, study, View(stimulus_set="edge"))
    assert "do not include it" in dashboard.get(results.stimulus_link(results.analysed.answers["stimulus"][0])).text

    with database.write() as connection:
        connection.execute(trials.update().values(stimulus=None, stimulus_set=None))
        connection.execute(observers.update().where(observers.c.name == "s2").values(exclusion="By hand"))
    assert "Unavailable" in dashboard.get(f"{study.path}/results/comparison").text
    assert "Unavailable" in dashboard.get(f"{study.path}/results/images").text


def test_names_stay_text(database, study, dashboard):
    name = "=<b>'x\"</b>"
    add_network(database, study, name)
    add_observer(database, study, "p1", PERSON)
    for page in PAGES:
        text = dashboard.get(f"{study.path}/results{page}").text
        assert "&lt;b&gt;" in text
        assert "<b>" not in text
    assert name in "".join(
        ElementTree.fromstring(dashboard.get(f"{study.path}/results/charts/accuracy.svg").content).itertext()
    )
    assert numbers(dashboard, study, "accuracy")[-1]["observer"] == f"'{name}"


def test_what_does_not_exist_is_refused(database, study, dashboard, client):
    for path in ("/stimuli/absent", "/charts/matched.svg", "?condition=x", "/images?network=x", "?stimulus_set=x"):
        assert dashboard.get(f"{study.path}/results{path}").status_code == 404
    assert dashboard.get(f"{study.path}/results/charts/accuracy.gif").status_code == 422
    assert "Malhotra" not in client.get(f"{study.path}/results/charts/accuracy.json").text
    with database.read() as connection:
        unseen = stored_stimuli(connection, study.id)[0].hash
    assert "Nobody has answered" in dashboard.get(f"{study.path}/results/stimuli/{unseen}").text


def test_a_large_study_is_analysed_while_its_page_says_so(database, study, dashboard, monkeypatch):
    monkeypatch.setattr(service, "MAX_AWAITED_TRIALS", 10)
    for number, basis in enumerate(["one participant", "2 participants"]):
        add_observer(database, study, f"p{number}", PERSON)
        meanwhile = dashboard.get(f"{study.path}/results").text
        assert "Analysing the newest trials" in meanwhile
        assert basis not in meanwhile
        wait_for(lambda basis=basis: basis in dashboard.get(f"{study.path}/results").text)


def test_a_download_never_has_the_numbers_of_an_earlier_analysis(database, study, dashboard, monkeypatch):
    monkeypatch.setattr(service, "MAX_AWAITED_TRIALS", 10)
    for number, basis in enumerate(["one participant", "2 participants"]):
        add_observer(database, study, f"p{number}", PERSON)
        assert basis in dashboard.get(f"{study.path}/results/charts/accuracy.svg").text


def test_charts_are_drawn_in_a_browser_and_the_page_fills_in_when_a_run_ends(database, add_study, dashboard_page):
    study, page = add_study(**LARGER), dashboard_page
    warnings = []
    page.on("console", lambda message: warnings.append(message.text))
    fill(database, study, people=3)
    add_network(database, study, "late", status="running")
    page.goto(f"{study.path}/results")
    expect(page.locator(".chart svg")).to_have_count(6, timeout=60_000)
    page.locator("#accuracy .mark-symbol.role-mark path").first.hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text("67.6%")

    add_observer(database, study, "late seed 0", NETWORK, group="late", kind="network", source="trained")
    with database.write() as connection:
        connection.execute(runs.update().values(status="done"))
    expect(page.locator("#accuracy svg")).to_contain_text("late", timeout=60_000)

    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_role("link", name="Trial by trial").click()
    expect(page.locator("#consistency svg")).to_contain_text("vgg16", timeout=60_000)
    page.get_by_role("link", name="Images", exact=True).click()
    page.locator(".disagreements a").first.click()
    expect(page.get_by_role("group", name="Answers")).to_contain_text("of 3")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert warnings == []
