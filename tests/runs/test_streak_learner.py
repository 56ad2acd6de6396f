"""A network that takes Fleuret's protocol as a person does."""

from itertools import groupby

from app.store.tables.trials import observers
from tests.collection.play import all_rows
from tests.runs.helpers import queue, trials_of, worked


def test_it_meets_each_problem_under_the_same_rules(settings, database, add_svrt):
    study = add_svrt()
    (run_id,) = queue(settings, database, study, network="caffe_lenet", task="participant")
    assert worked(settings, database, run_id).record["outcome"] == "Took each problem"
    assert [each.exclusion for each in all_rows(database, observers)] == [None]
    trials = trials_of(database, run_id)
    assert {each.phase for each in trials} == {"training"}
    problems = {name: [each.correct for each in own] for name, own in groupby(trials, lambda each: each.condition)}
    assert sorted(problems) == sorted(study.conditions)
    assert all(len(marks) == 6 or marks[-3:] == [True] * 3 for marks in problems.values())
