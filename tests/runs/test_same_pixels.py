import numpy as np

from ml.models.networks import Network
from tests.collection.play import Player, canvas_pixels, stored_trials
from tests.runs.helpers import queue, trials_of, worked


def test_the_browser_draws_the_pixels_that_the_network_normalises(page, settings, database, add_study, monkeypatch):
    study = add_study(stimuli={"size_px": 224})
    page.goto(f"/s/{study.name}")
    player, canvases = Player(page, database), []
    while player.play(until=["choices"]) == "choices":
        canvases.append(canvas_pixels(page))
        player.answer()
    drawn = {
        row.stimulus: rgba for row, rgba in zip(stored_trials(database), canvases, strict=True) if row.phase == "test"
    }

    given, normalise = [], Network.normalise
    monkeypatch.setattr(
        Network, "normalise", lambda own, batch: given.extend(batch.cpu().numpy()) or normalise(own, batch)
    )
    brief = {"steps": 1, "batch_size": 2, "validation_images_per_category": 1, "extended_images_per_cell": 0}
    (run_id,) = queue(settings, database, study, network="resnet18", **brief)
    worked(settings, database, run_id)
    answers = trials_of(database, run_id)

    assert len(drawn) == len(answers) == 20
    for answer, grey in zip(answers, given[-20:], strict=True):
        assert np.array_equal(drawn[answer.stimulus], np.dstack([grey, grey, grey, np.full_like(grey, 255)]))
