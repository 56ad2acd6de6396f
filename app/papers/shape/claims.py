"""The paper's claims, each with the measurements that test it and the ranges that they must be in."""

from collections.abc import Sequence
from functools import partial

from app.analysis.accuracy import Weights
from app.analysis.intervals import Interval, weighted_sum
from app.papers.shape.evidence import Evidence
from app.papers.shape.regimes import ROTATED_CELL, SHEARED_CELL
from app.reports.representations.landscapes import FALLS, STAYS_OR_RISES
from app.reports.representations.similarity import LOWER, UPPER
from app.reports.verdicts import ACCURACY_MARGIN, HIGHER_ACCURACY, NEARLY_ALL, Claim, Parts, Range, Requirement
from ml.stimuli.grid import LAST_LEVEL, Cell
from ml.stimuli.polygons import D1_LEVELS, UPRIGHT_CATEGORY

# 100 pairs resolve about ±0.02 in a dense layer, and ±0.07 in a deep convolution.
SIMILARITY_MARGIN = 0.1
HIGHER_SIMILARITY, SAME_SIMILARITY = Range(low=SIMILARITY_MARGIN), Range(-SIMILARITY_MARGIN, SIMILARITY_MARGIN)
LAST_CATEGORY = "7"
LARGE_ROTATIONS = ((5, 0), (6, 0), (7, 0))

HIDDEN_DENSE_LAYERS = ("fc1", "fc2")
COD_OVER_REL = {"cod": 1, "rel": -1}
SHEAR_OVER_ROTATION = {SHEARED_CELL: 1, ROTATED_CELL: -1}


def _in_every_layer(regime: str, weights: dict[str, int], evidence: Evidence) -> dict[str, Interval]:
    return evidence.similarity(regime).by_layer(weights)


def _in_dense_layers(regime: str, weights: dict[str, int], evidence: Evidence, title: str = "") -> dict[str, Interval]:
    found = _in_every_layer(regime, weights, evidence)
    return {title + layer: each for layer, each in found.items() if layer in HIDDEN_DENSE_LAYERS}


def _below_upper_bound(evidence: Evidence) -> Parts:
    similarity = evidence.similarity("transformed")
    return {
        f"{condition.capitalize()} in {layer}": gap
        for condition in similarity.conditions
        for layer, gap in similarity.by_layer({UPPER: 1, condition: -1}).items()
    }


def _shrinkage(evidence: Evidence) -> Parts:
    first, second = (_in_dense_layers(regime, COD_OVER_REL, evidence) for regime in ("teaching-1", "teaching-2"))
    return {f"Less set 2 in {layer}": weighted_sum([(1, first[layer]), (-1, second[layer])]) for layer in first}


def at_d1_and_d2(d1_level: int, *, rotation: float = 0, shear: float = 0) -> dict[Cell, float]:
    """Weight the cells so that they add up the mean under rotation and the mean under shear, each times its factor."""
    levels = (d1_level, LAST_LEVEL)
    return {(level, 0): rotation / 2 for level in levels} | {(0, level): shear / 2 for level in levels}


def _upward_errors(evidence: Evidence) -> Parts:
    return {"Share": evidence.landscape("upright").upward_errors()}


def _cost_of_rotating_the_others(evidence: Evidence) -> Parts:
    def rotated(regime: str, d1_level: int) -> Interval:
        return evidence.landscape(regime).restricted_accuracy(at_d1_and_d2(d1_level, rotation=1), [UPRIGHT_CATEGORY])

    return {
        f"D1 the {name}": weighted_sum([(1, rotated("upright", level)), (-1, rotated("all-but-one", level))])
        for name, level in D1_LEVELS.items()
    }


def _names_the_basis(regime: str, placed: str) -> Claim[Evidence]:
    def shares(evidence: Evidence) -> Parts:
        rates = evidence.forced_choice(regime)
        return {"Rel": rates["rel"], "Cod": rates["cod"]}

    statement = f"Trained on {placed} line objects, a network calls both Rel and Cod their basis."
    rule = "Each share, in a forced choice, is above 90%."
    return Claim("2, 13", statement, rule, [Requirement(shares, NEARLY_ALL, "accuracy")])


def _has_rel_effect(figures: str, statement: str, regime: str) -> Claim[Evidence]:
    rule = "Similarity to Cod less that to Rel is above 0.1 in both hidden dense layers."
    required = Requirement(partial(_in_dense_layers, regime, COD_OVER_REL), HIGHER_SIMILARITY)
    return Claim(figures, statement, rule, [required])


def _has_no_rel_effect(figures: str, statement: str, regime: str) -> Claim[Evidence]:
    rule = "Similarity to Cod less that to Rel is within ±0.1 in every layer."
    required = Requirement(partial(_in_every_layer, regime, COD_OVER_REL), SAME_SIMILARITY)
    return Claim(figures, statement, rule, [required])


def _follows_distance(figures: str, statement: str, regime: str, categories: Sequence[str] = ()) -> Claim[Evidence]:
    def losses(evidence: Evidence) -> Parts:
        slopes = evidence.landscape(regime).slopes(categories)
        return {"With rotation": slopes.rotation, "With shear": slopes.shear}

    def diagonal_loss(evidence: Evidence) -> Parts:
        return {"Along the diagonals": evidence.landscape(regime).slopes(categories).shear_at_equal_distance}

    rule = (
        "It falls by more than 1.5 points a step with rotation and with shear, and by less than that along the "
        "diagonals, where shear grows and distance does not."
    )
    required = [Requirement(losses, FALLS, "contrast"), Requirement(diagonal_loss, STAYS_OR_RISES, "contrast")]
    return Claim(figures, statement, rule, required)


def _draws_errors(figures: str, statement: str, regime: str) -> Claim[Evidence]:
    def leads(evidence: Evidence) -> Parts:
        found = evidence.landscape(regime).attraction(LAST_CATEGORY, LARGE_ROTATIONS)
        return {f"over category {rival}": lead for rival, lead in found.items()}

    rule = "Of the three largest rotations, the share wrongly called 7 leads each other name's by more than 5 points."
    return Claim(figures, statement, rule, [Requirement(leads, HIGHER_ACCURACY, "contrast")])


def _rotation_costs_more(figures: str, statement: str, regime: str, categories: Sequence[str] = ()) -> Claim[Evidence]:
    def advantages(evidence: Evidence) -> Parts:
        accuracy = evidence.landscape(regime).restricted_accuracy
        return {
            f"D1 the {name}": accuracy(at_d1_and_d2(level, shear=1, rotation=-1), categories)
            for name, level in D1_LEVELS.items()
        }

    rule = "Accuracy under shear less that under rotation, over D1 and D2, is above 5 points."
    return Claim(figures, statement, rule, [Requirement(advantages, HIGHER_ACCURACY, "contrast")])


NETWORK_CLAIMS = {
    "Line objects": (
        _names_the_basis("fixed", "fixed"),
        _names_the_basis("translated", "translated"),
        _names_the_basis("transformed", "translated, scaled and rotated"),
        _has_no_rel_effect("3, 14", "No layer tells Rel from Cod.", "transformed"),
        Claim(
            "3, 14",
            "Rel and Cod both stay at the upper bound.",
            "The upper bound less each is within ±0.1 in every layer, and in both hidden dense layers the two bounds "
            "are more than 0.2 apart.",
            [
                Requirement(_below_upper_bound, SAME_SIMILARITY),
                # Between closer bounds, one value could be at both.
                Requirement(
                    partial(_in_dense_layers, "transformed", {UPPER: 1, LOWER: -1}, title="Between the bounds in "),
                    Range(low=2 * SIMILARITY_MARGIN),
                ),
            ],
        ),
    ),
    "Teaching sets": (
        _has_rel_effect("5a, 15a", "After set 1, deep layers find Rel less like the basis than Cod.", "teaching-1"),
        _has_rel_effect("5b, 15b", "After set 2, the dense layers still do.", "teaching-2"),
        Claim(
            "5b, 15b",
            "The effect is smaller after set 2 than after set 1.",
            "Set 1's difference, and that less set 2's, are above 0.1 in both hidden dense layers.",
            [
                Requirement(
                    partial(_in_dense_layers, "teaching-1", COD_OVER_REL, title="Set 1 in "), HIGHER_SIMILARITY
                ),
                Requirement(_shrinkage, HIGHER_SIMILARITY),
            ],
        ),
        _has_no_rel_effect("5c, 15c", "After set 3, no layer tells them apart.", "teaching-3"),
    ),
    "Upright polygons": (
        _follows_distance("7, 16", "Mean accuracy follows the distance between images, not shear.", "upright"),
        _draws_errors("7", "Large rotations are mistaken for category 7.", "upright"),
        Claim(
            "7",
            "Errors go to later categories more than to earlier ones.",
            "Their share of all errors is above 55%.",
            [Requirement(_upward_errors, Range(low=0.5 + ACCURACY_MARGIN), "accuracy")],
        ),
        Claim(
            "8, 17",
            "Every layer finds a shear more like the basis than a rotation.",
            "Similarity to the shear less that to the rotation is above 0 in every layer, and above 0.1 in both "
            "hidden dense layers.",
            [
                # The early layers find all images much alike, so only the sign is asked of them.
                Requirement(partial(_in_every_layer, "upright", SHEAR_OVER_ROTATION), Range(low=0)),
                Requirement(partial(_in_dense_layers, "upright", SHEAR_OVER_ROTATION), HIGHER_SIMILARITY),
            ],
        ),
        _rotation_costs_more("9, 18", "Rotation costs a network more than shear does.", "upright"),
    ),
    "Rotation regimes": (
        _rotation_costs_more(
            "10, 19", "After training on opposite rotations, rotation still costs more than shear.", "opposite"
        ),
        _draws_errors("10", "Large rotations are still mistaken for category 7.", "opposite"),
        _follows_distance(
            "11a, 20a",
            "With all other categories rotated in training, category 3's accuracy still follows image distance.",
            "all-but-one",
            [UPRIGHT_CATEGORY],
        ),
        _rotation_costs_more(
            "11b, 20b", "Rotation still costs category 3 more than shear does.", "all-but-one", [UPRIGHT_CATEGORY]
        ),
        Claim(
            "11b",
            "It costs even more than after upright training.",
            "Category 3's accuracy under rotation is more than 5 points higher after upright training.",
            [Requirement(_cost_of_rotating_the_others, HIGHER_ACCURACY, "contrast")],
        ),
    ),
}


def _people_differ(study_name: str, weights: Weights) -> Requirement[Evidence]:
    return Requirement(lambda found: {"Difference": found.people(study_name, weights)}, HIGHER_ACCURACY, "contrast")


# These rest on the participants of the built-in studies, never on published or simulated ones.
PEOPLE_CLAIMS: tuple[Claim[Evidence], ...] = (
    Claim(
        "1",
        "People call Cod its basis more often than Rel (Hummel and Stankiewicz; our study is an adaptation).",
        "The share for Cod less that for Rel is above 5 points, in the study line-objects.",
        [_people_differ("line-objects", {"cod": 1, "rel": -1})],
    ),
    Claim(
        "9b",
        "Shear costs people more than rotation does.",
        "Accuracy under rotation less that under shear is above 5 points, in the study polygons.",
        [_people_differ("polygons", {"rot1": 0.5, "rot2": 0.5, "shear1": -0.5, "shear2": -0.5})],
    ),
)
