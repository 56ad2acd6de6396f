"""The claims of Stabinger et al., each with the measurement that tests it and the range that it must be in."""

from collections.abc import Sequence
from functools import partial

from app.analysis.intervals import Interval, weighted_sum
from app.analysis.measures.streaks import recoded
from app.papers.svrt.evidence import Evidence
from app.papers.svrt.experiments import GOOGLENET, GOOGLENET_PX, LENET, LENET_PX, PEOPLE_PX
from app.papers.svrt.published import GOOGLENET_IMAGES_NEEDED, PAPER_PROBLEMS, PEOPLE_NEED_UNDER, TABLE_2
from app.reports.verdicts import HIGHER_ACCURACY, NEARLY_ALL, SAME_ACCURACY, Claim, Parts, Range, Requirement
from ml.stimuli.svrt.names import RULES, VARIED

SIZES_PX = {LENET: LENET_PX, GOOGLENET: GOOGLENET_PX}
COMPARING = [problem for problem in PAPER_PROBLEMS if RULES[problem].compares_shapes]
NOT_COMPARING = [problem for problem in PAPER_PROBLEMS if problem not in COMPARING]
SOUND = [problem for problem in COMPARING if problem not in VARIED["repaired"]]
ENOUGH_AT_4000 = [problem for problem, images in GOOGLENET_IMAGES_NEEDED.items() if images <= 4000]

# The paper calls accuracies of up to 0.59 not significantly above chance.
NEAR_CHANCE, ABOVE_CHANCE = Range(0.4, 0.6), Range(low=0.6)
# Its lowest accuracy on a problem that it calls learned is 0.87.
LEARNED = Range(low=0.8)


def _each(
    network: str,
    problems: Sequence[int],
    claimed: Range,
    *,
    size_px: int | None = None,
    variant: str = "original",
    images: int = 40_000,
    name: str = "Problem {}",
) -> Requirement[Evidence]:
    """Require it of every problem, since a mean would hide one that is out of line."""

    def measure(evidence: Evidence) -> Parts:
        accuracy = partial(evidence.accuracy, network, size_px or SIZES_PX[network], variant=variant, images=images)
        return {name.format(problem): accuracy(problem) for problem in problems}

    return Requirement(measure, claimed, "accuracy")


def _mean(evidence: Evidence, network: str, problems: Sequence[int]) -> Interval:
    found = (evidence.accuracy(network, SIZES_PX[network], problem) for problem in problems)
    return weighted_sum((1 / len(problems), each) for each in found)


def _mean_without_comparison(network: str, evidence: Evidence) -> Parts:
    return {"Mean": _mean(evidence, network, NOT_COMPARING)}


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


def _people_solve(evidence: Evidence) -> Parts:
    rate = evidence.share_solved(COMPARING)
    return {"Mean": rate._replace(value=recoded(rate.value), low=recoded(rate.low), high=recoded(rate.high))}


def _people_solve_quickly(evidence: Evidence) -> Parts:
    return {"Share": evidence.share_solved(PAPER_PROBLEMS, examples_under=PEOPLE_NEED_UNDER)}


def _of_either(network: str) -> list[Claim[Evidence]]:
    return [
        Claim(
            "Table 1",
            "Problems that need no comparison of shapes are learned.",
            "Mean accuracy on the paper's eight is above 90%, and each is above 80%.",
            [
                Requirement(partial(_mean_without_comparison, network), NEARLY_ALL, "accuracy"),
                _each(network, NOT_COMPARING, LEARNED),
            ],
        ),
        Claim(
            "Table 1",
            "Those that need one stay near chance, but for 6, 8, 16 and 17.",
            "Accuracy on each of the other eight is between 40 and 60%.",
            [_each(network, SOUND, NEAR_CHANCE)],
        ),
        Claim(
            "Table 1",
            "Comparing shapes is the harder kind.",
            "The mean without comparison less the mean with it is above 5 points.",
            [Requirement(partial(_gap, network), HIGHER_ACCURACY, "contrast")],
        ),
        Claim(
            "Table 1",
            "Problems 6, 8 and 17 seem to be solved.",
            "Each accuracy is above 60%.",
            [_each(network, list(TABLE_2), ABOVE_CHANCE)],
        ),
        Claim(
            "Table 2",
            "They are solved as well when all shapes are identical, so shapes are not being compared.",
            "Each control less its original is within ±5 points, and each control is above 60%.",
            [
                Requirement(partial(_cost_of_control, network), SAME_ACCURACY, "contrast"),
                _each(network, list(TABLE_2), ABOVE_CHANCE, variant="identical", name="Control {}"),
            ],
        ),
    ]


# Only what the paper itself tested. The problems with their leaks removed are in the tables, with no verdict.
CLAIMS: dict[str, list[Claim[Evidence]]] = {
    "LeNet": [
        *_of_either(LENET),
        Claim(
            "Section 4.2", "Problem 16 is solved at 64 px.", "Accuracy is above 90%.", [_each(LENET, [16], NEARLY_ALL)]
        ),
        Claim(
            "Section 4.2",
            "At 128 px it falls to chance.",
            "Accuracy is above 60% at 64 px, and between 40 and 60% at 128 px.",
            [
                _each(LENET, [16], ABOVE_CHANCE, name="At 64 px"),
                _each(LENET, [16], NEAR_CHANCE, size_px=PEOPLE_PX, name="At 128 px"),
            ],
        ),
    ],
    "GoogLeNet": [
        *_of_either(GOOGLENET),
        Claim(
            "Section 4.2",
            "Problem 16 stays at chance.",
            "Accuracy is between 40 and 60%.",
            [_each(GOOGLENET, [16], NEAR_CHANCE)],
        ),
        Claim(
            "Section 5",
            "Overall, it does no better than LeNet.",
            "Its mean on the 20 problems less LeNet's is below 1 point.",
            [Requirement(_progress, Range(high=0.01), "contrast")],
        ),
        Claim(
            "Section 5",
            "About 4,000 images are enough for an accuracy of 0.99.",
            "With 4,000, each of the six problems for which the paper says so is above 98%.",
            [_each(GOOGLENET, ENOUGH_AT_4000, Range(low=0.98), images=4000)],
        ),
    ],
    "People": [
        Claim(
            "Section 5",
            "People solve most of the problems that need a comparison of shapes.",
            "The recoded solve rate on the paper's twelve is above 80%.",
            [Requirement(_people_solve, Range(low=0.8), "accuracy")],
        ),
        Claim(
            "Section 5",
            f"They usually need fewer than {PEOPLE_NEED_UNDER} images.",
            f"The share of the paper's problems that they solve after fewer than {PEOPLE_NEED_UNDER} is above 50%.",
            [Requirement(_people_solve_quickly, Range(low=0.5), "accuracy")],
        ),
    ],
}
