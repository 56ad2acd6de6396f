import numpy as np
from app.runs.answers import answer_tests

from app.design.network_plan import plan_from
from app.studies.stimuli import open_stimuli
from ml.models.networks import Network
from tests.collection.play import Player, canvas_pixels, stored_trials
from tests.support import QUICK_NETWORK


def test_the_browser_draws_the_pixels_that_the_network_normalises(page, database, add_study):
    study = add_study(stimuli={"size_px": 224})
    page.goto(f"/s/{study.name}")
    player, canvases = Player(page, database), []
    while player.play(until=["choices"]) == "choices":
        canvases.append(canvas_pixels(page))
        player.answer()
    drawn = {
        row.stimulus: rgba for row, rgba in zip(stored_trials(database), canvases, strict=True) if row.phase == "test"
    }

    plan = plan_from(QUICK_NETWORK | {"network": "resnet18", "extended_images_per_cell": 0})
    network, given = Network(plan.recipe, 224, study.categories), []
    normalise = network.normalise
    network.normalise = lambda batch: given.extend(batch.cpu().numpy()) or normalise(batch)
    source = open_stimuli(database, study.definition.stimuli)
    answers, _ = answer_tests(database, study, source, plan, network, lambda *_: None)

    assert len(drawn) == len(answers) == 20
    for answer, grey in zip(answers, given, strict=True):
        assert np.array_equal(drawn[answer["stimulus"]], np.dstack([grey, grey, grey, np.full_like(grey, 255)]))
