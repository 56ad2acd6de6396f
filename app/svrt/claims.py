"""The claims of Stabinger et al., each with the measurement that tests it and the range that it must be in."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from app.analysis import intervals
from app.analysis.intervals import Interval, weighted_sum
from app.analysis.streaks import recoded
from app.replication.claims import NEARLY_ALL, POSITIVE, Claim, Parts
from app.replication.verdicts import Range
from app.svrt.evidence import Evidence
from app.svrt.experiments import GOOGLENET, GOOGLENET_PX, LENET, LENET_PX, PEOPLE_PX
from app.svrt.published import GOOGLENET_IMAGES_NEEDED, PAPER_PROBLEMS, PEOPLE_NEED_UNDER, TABLE_2
from ml.stimuli.svrt.names import RULES, VARIED

SIZES_PX = {LENET: LENET_PX, GOOGLENET: GOOGLENET_PX}
COMPARING = [problem for problem in PAPER_PROBLEMS if RULES[problem].compares_shapes]
NOT_COMPARING = [problem for problem in PAPER_PROBLEMS if problem not in COMPARING]
SOUND = [problem for problem in COMPARING if problem not in VARIED["repaired"]]

# The paper calls accuracies of up to 0.59 not significantly above chance.
NEAR_CHANCE, ABOVE_CHANCE = Range(high=0.6), Range(low=0.6)
SAME = Range(-0.05, 0.05)


def _mean(evidence: Evidence, network: str, problems: Sequence[int], images: int = 40_000) -> Interval:
    found = (evidence.accuracy(network, SIZES_PX[network], problem, images=images) for problem in problems)
    return weighted_sum((1 / len(problems), each) for each in found)


def _mean_of(network: str, problems: Sequence[int], evidence: Evidence, images: int = 40_000) -> Parts:
    return {"Mean": _mean(evidence, network, problems, images)}


def _each(network: str, size_px: int, variant: str, problems: Sequence[int], evidence: Evidence) -> Parts:
    return {f"Problem {problem}": evidence.accuracy(network, size_px, problem, variant) for problem in problems}


def _gap(network: str, evidence: Evidence) -> Parts:
    return {
        "Gap": weighted_sum([(1, _mean(evidence, network, NOT_COMPARING)), (-1, _mean(evidence, network, COMPARING))])
    }


def _cost_of_control(network: str, evidence: Evidence) -> Parts:
    accuracy = partial(evidence.accuracy, network, SIZES_PX[network])
    return {f"Problem {p}": weighted_sum([(1, accuracy(p, "identical")), (-1, accuracy(p))]) for p in TABLE_2}


def _progress(evidence: Evidence) -> Parts:
    means = [(sign, _mean(evidence, network, PAPER_PROBLEMS)) for sign, network in ((1, GOOGLENET), (-1, LENET))]
    return {"Difference": weighted_sum(means)}


def _over_people(problems: Sequence[int], value: pl.Expr, evidence: Evidence) -> Parts:
    values = evidence.people(problems).group_by("observer").agg(value=value)["value"].drop_nulls().cast(pl.Float64)
    return {"Mean": intervals.mean(values.sort().to_numpy(), "participants") if len(values) > 1 else None}


def _people_solve(evidence: Evidence) -> Parts:
    mean = _over_people(COMPARING, pl.col("examples").is_not_null().mean(), evidence)["Mean"]
    rate = mean and mean._replace(value=recoded(mean.value), low=recoded(mean.low), high=recoded(mean.high))
    return {"Mean": rate and rate.within(0.5, 1)}


def _of_either(network: str) -> list[Claim[Evidence]]:
    return [
        Claim(
            "Table 1",
            "Problems that need no comparison of shapes are learned.",
            "Mean accuracy on the paper's eight is above 90%.",
            partial(_mean_of, network, NOT_COMPARING),
            NEARLY_ALL,
            "accuracy",
        ),
        Claim(
            "Table 1",
            "Those that need one stay near chance, but for 6, 8, 16 and 17.",
            "Mean accuracy on the other eight is below 60%.",
            partial(_mean_of, network, SOUND),
            NEAR_CHANCE,
            "accuracy",
        ),
        Claim(
            "Table 1",
            "Comparing shapes is the harder kind.",
            "The mean without comparison less the mean with it is above 0 points.",
            partial(_gap, network),
            POSITIVE,
            "contrast",
        ),
        Claim(
            "Table 1",
            "Problems 6, 8 and 17 seem to be solved.",
            "Each accuracy is above 60%.",
            partial(_each, network, SIZES_PX[network], "original", list(TABLE_2)),
            ABOVE_CHANCE,
            "accuracy",
        ),
        Claim(
            "Table 2",
            "They are solved as well when all shapes are identical, so shapes are not being compared.",
            "Each control less its original is within ±5 points.",
            partial(_cost_of_control, network),
            SAME,
            "contrast",
        ),
    ]


def _on_16(statement: str, network: str, size_px: int, *, solved: bool) -> Claim[Evidence]:
    rule, claimed = ("above 90%", NEARLY_ALL) if solved else ("below 60%", NEAR_CHANCE)
    measure = partial(_each, network, size_px, "original", [16])
    return Claim("Section 4.2", statement, f"Accuracy is {rule}.", measure, claimed, "accuracy")


CLAIMS: dict[str, list[Claim[Evidence]]] = {
    "LeNet": [
        *_of_either(LENET),
        _on_16("Problem 16 is solved at 64 px.", LENET, LENET_PX, solved=True),
        _on_16("At 128 px it falls to chance.", LENET, PEOPLE_PX, solved=False),
        Claim(
            "Section 5",
            "What is learned on such problems is a side effect of generating the images.",
            "With the leaks removed, each of 6, 16 and 17 is below 60%. The paper did not run this.",
            partial(_each, LENET, LENET_PX, "repaired", [6, 16, 17]),
            NEAR_CHANCE,
            "accuracy",
        ),
    ],
    "GoogLeNet": [
        *_of_either(GOOGLENET),
        _on_16("Problem 16 is not solved.", GOOGLENET, GOOGLENET_PX, solved=False),
        Claim(
            "Section 5",
            "Overall, it does no better than LeNet.",
            "Its mean on the 20 problems less LeNet's is below 5 points.",
            _progress,
            Range(high=SAME.high),
            "contrast",
        ),
        Claim(
            "Section 5",
            "About 4,000 images are enough for an accuracy of 0.99.",
            "With 4,000, the mean on the six problems for which the paper says so is above 98%.",
            partial(_mean_of, GOOGLENET, [p for p, n in GOOGLENET_IMAGES_NEEDED.items() if n <= 4000], images=4000),
            Range(low=0.98),
            "accuracy",
        ),
    ],
    "People": [
        Claim(
            "Section 5",
            "People solve the problems that need a comparison of shapes.",
            "The recoded solve rate on the paper's twelve is above 80%.",
            _people_solve,
            Range(low=0.8),
            "accuracy",
        ),
        Claim(
            "Section 5",
            f"They usually need fewer than {PEOPLE_NEED_UNDER} images.",
            f"A person's median over the problems that they solved is below {PEOPLE_NEED_UNDER}.",
            partial(_over_people, PAPER_PROBLEMS, pl.col("examples").median()),
            Range(high=PEOPLE_NEED_UNDER),
        ),
    ],
}
