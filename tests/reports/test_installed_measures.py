import zipfile

import polars as pl

from app.reports.exports.archive import write_archive
from tests.analysis.plug_in import SHARE_METRIC, installed
from tests.reports.sample import PERSON, add_observer


def test_an_installed_measure_is_on_the_page_in_the_api_and_in_the_archive(database, study, dashboard, tmp_path):
    add_observer(database, study, "a", PERSON)
    with installed(tmp_path, "FAVOURITES"):
        page, reference = dashboard.get(f"{study.path}/results").text, dashboard.get("/docs").text
        records = dashboard.get(f"/api/v1/estimates?study={study.name}&metric=favourite_share").json()
        write_archive(database, study, tmp_path / "a.zip", lambda *_: None)
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        report = archive.read("results/report.html").decode()
        estimates = pl.read_csv(archive.read("results/estimates.csv"), infer_schema_length=None)
        metrics = pl.read_csv(archive.read("documentation/metrics.csv"))

    assert [record["condition"] for record in records] == [None, *study.conditions]
    for html in (page, report):
        table = html.partition("<h2>Favourite response</h2>")[2].partition("</section>")[0]
        assert all(f"{record['value']:.1%}" in table for record in records)
        assert SHARE_METRIC.definition in table
        assert "Unavailable: &lt;nobody&gt; asked." in html
    assert SHARE_METRIC.definition in reference
    assert estimates.filter(metric="favourite_share")["value"].to_list() == [record["value"] for record in records]
    assert ("favourite_share", "Favourite response", "share", SHARE_METRIC.definition) in metrics.rows()
    assert set(estimates["metric"]) <= set(metrics["metric"])
