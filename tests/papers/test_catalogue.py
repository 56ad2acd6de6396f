"""The one runner, page and command serve any paper that is listed."""

import subprocess
import sys
from dataclasses import dataclass

from jinja2 import DictLoader

from app.analysis.intervals import proportion
from app.design.network_plan import plan_from
from app.papers.attempts import Experiment
from app.papers.catalogue import PAPERS
from app.papers.paper import Paper, PaperFigure
from app.reports.representations.figures import predicted_figure
from app.reports.templating import templates
from app.reports.verdicts import NEARLY_ALL, Claim, Requirement, judged
from tests.support import QUICK_NETWORK, quick_definition

PAGE = """{% extends "papers/paper.html" %}
{% block heading %}A third paper{% endblock %}{% block introduction %}From {{ paper.folder }}.{% endblock %}"""


@dataclass(frozen=True)
class Third(Paper):
    name, short_title, page_options = "third", "Third", ("right",)

    folder: str = "its usual folder"
    right: int = 1000

    def experiments(self):
        return [Experiment("only", "The run", quick_definition(), lambda study: True, plan_from(QUICK_NETWORK), 100)]

    def evidence(self, database, attempts, *, for_page=False):
        return proportion(self.right, 1000)

    def verdicts(self, evidence):
        required = Requirement(lambda share: {"Share": share}, NEARLY_ALL)
        return [judged("Accuracy", [Claim("Table 1", "It is learned.", "Above 90%.", [required])], {"Net": evidence})]

    def figures(self, evidence):
        return [PaperFigure("patterns", "Two patterns", predicted_figure)]


def test_a_listed_paper_gets_its_page_its_button_and_its_downloads(dashboard, monkeypatch):
    monkeypatch.setitem(PAPERS, "third", Third)
    monkeypatch.setattr(templates.loader, "loaders", [*templates.loader.loaders, DictLoader({"third/page.html": PAGE})])
    path = "/replications/third"
    assert f'href="{path}"' in dashboard.get("/replications/shape").text
    assert "Net:</strong> 1 replicated." in dashboard.get(f"{path}/").text
    assert "Net:</strong> 1 not replicated." in dashboard.get(path, params={"right": 500}).text
    assert dashboard.get(path, params={"right": "most"}).status_code == 422
    assert "From its usual folder." in dashboard.get(path, params={"folder": "elsewhere"}).text
    assert "0 of 1 done" in dashboard.post(path).text
    assert "third-patterns.csv" in dashboard.get(f"{path}/charts/patterns.csv").headers["content-disposition"]
    for missing in (f"{path}/charts/other.csv", f"{path}/accuracy.csv", "/replications/fourth"):
        assert dashboard.get(missing).status_code == 404


def test_a_studys_results_link_to_the_papers_that_bear_on_it(study, add_svrt):
    assert [[name for name, paper in PAPERS.items() if paper.bears_on(each)] for each in (study, add_svrt())] == [
        [],
        ["svrt"],
    ]


def test_listing_the_papers_commands_imports_nothing_slow():
    code = "import sys, app.main; print(*{'altair', 'numpy', 'polars', 'pydantic', 'sqlalchemy'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split() == []
