"""Charts of labels that the chart library stumbles over. The server is a real one, since the library can abort."""

import io
from xml.etree import ElementTree

import httpx2
import sqlalchemy as sa
from PIL import Image

from app.reports import theme
from app.store.tables.trials import trials
from app.web.dependencies import LOGIN_COOKIE
from tests.reports.sample import PERSON, add_network, add_observer

EMOJI = "😀" * 70


def test_any_label_can_be_drawn(server, database, add_study, login_secret):
    series = {"constructor": ["base", "rot1", "rot2"], "__proto__": ["base", "shear1", "shear2"]}
    study = add_study(analysis={"series": series}, protocol={"labels": {"1": EMOJI, "3": "a" + EMOJI, "5": "toString"}})
    add_observer(database, study, "p001", PERSON, [0.9])
    for label in (EMOJI, "a" + EMOJI, "valueOf"):
        add_network(database, study, label)
    # An import is refused for this, but the first release stored it.
    with database.write() as connection:
        connection.execute(trials.update().where(sa.not_(trials.c.correct)).values(response="cay\x08t"))

    with httpx2.Client(base_url=server.url, cookies={LOGIN_COOKIE: login_secret}, timeout=120) as client:

        def texts(name):
            response = client.get(f"/studies/polygons/results/charts/{name}.svg")
            assert response.status_code == 200, response.text
            return " ".join(ElementTree.fromstring(response.content).itertext())

        assert all(label in texts("accuracy") for label in ("constructor", "__proto__", "valueOf", "😀😀😀"))
        assert all(label in texts("confusions") for label in ("cay\\x08t", "toString", "😀😀"))
        for path in ("results/charts/confusions.png", "results/charts/confusions.pdf", "data/archive"):
            assert client.get(f"/studies/polygons/{path}").status_code == 200, path


def test_a_huge_chart_gets_fewer_pixels_to_the_inch(monkeypatch):
    spec = {"data": {"values": [{}]}, "mark": "point", "width": 720, "height": 720}
    assert Image.open(io.BytesIO(theme.rendered(spec, "png"))).width > 3000
    monkeypatch.setattr(theme, "MAX_PNG_PIXELS", 1_000_000)
    assert 990 < Image.open(io.BytesIO(theme.rendered(spec, "png"))).width <= 1001
