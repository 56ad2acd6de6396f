"""A network that takes Fleuret's protocol as a person does."""

from itertools import groupby

from app.runs.learners import learn

from app.design.network_plan import plan_from


def test_it_meets_each_problem_under_the_same_rules(database, add_svrt):
    study = add_svrt()
    plan = plan_from({"network": "caffe_lenet", "weights": "scratch", "task": "participant"})
    (observer,), _ = learn(database, study, "learner", plan, lambda *progress: None)
    assert observer.exclusion is None
    assert {each["phase"] for each in observer.trials} == {"training"}
    problems = {
        name: [each["correct"] for each in own] for name, own in groupby(observer.trials, lambda t: t["condition"])
    }
    assert sorted(problems) == sorted(study.conditions)
    assert all(len(marks) == 6 or marks[-3:] == [True] * 3 for marks in problems.values())
