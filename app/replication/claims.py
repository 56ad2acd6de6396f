"""The paper's claims, each with the measurement that tests it and the range that it must be in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from app.analysis.intervals import Interval, weighted_sum
from app.replication.evidence import Evidence, NotRunError
from app.replication.landscapes import D1_LEVELS
from app.replication.regimes import ROTATED_CELL, SHEARED_CELL
from app.replication.similarity import UPPER
from app.replication.verdicts import Finding, Range, judge
from ml.stimuli.polygons import UPRIGHT_CATEGORY

Parts = Mapping[str, Interval | None]
# What a paper's runs have measured.
Measured = TypeVar("Measured")

POSITIVE, NEGATIVE = Range(low=0), Range(high=0)
# The paper has 100%, which no interval can show.
NEARLY_ALL = Range(low=0.9)
# "No difference" needs a margin. 100 pairs resolve about ±0.02 in a dense layer, and ±0.07 in a deep convolution.
SAME_SIMILARITY = Range(-0.1, 0.1)
LAST_CATEGORY = "7"


@dataclass(frozen=True)
class Claim(Generic[Measured]):
    figures: str
    statement: str
    rule: str
    measure: Callable[[Measured], Parts]
    claimed: Range
    # How its numbers are written: as an "accuracy", a "contrast" in percentage points, or a plain "number".
    metric: str = "number"

    def finding(self, evidence: Measured) -> Finding:
        try:
            return judge(self.measure(evidence), self.claimed, self.metric)
        except NotRunError:
            return Finding("not run")


def _called_basis(regime: str, evidence: Evidence) -> Parts:
    rates = evidence.forced_choice(regime)
    return {"Rel": rates["rel"], "Cod": rates["cod"]}


def _rel_effect(regime: str, evidence: Evidence) -> dict[str, Interval]:
    return evidence.similarity(regime).by_layer({"cod": 1, "rel": -1})


def _below_upper_bound(evidence: Evidence) -> Parts:
    similarity = evidence.similarity("transformed")
    return {
        f"{condition.capitalize()} in {layer}": gap
        for condition in similarity.conditions
        for layer, gap in similarity.by_layer({UPPER: 1, condition: -1}).items()
    }


def _deep_rel_effect(regime: str, evidence: Evidence) -> dict[str, Interval]:
    effect = _rel_effect(regime, evidence)
    return {layer: effect[layer] for layer in evidence.similarity(regime).hidden_dense_layers}


def _shrinkage(evidence: Evidence) -> Parts:
    first, second = _deep_rel_effect("teaching-1", evidence), _deep_rel_effect("teaching-2", evidence)
    return {layer: weighted_sum([(1, first[layer]), (-1, second[layer])]) for layer in first}


def _pattern(regime: str, categories: Sequence[str], evidence: Evidence) -> Parts:
    pattern = evidence.landscape(regime).pattern(categories)
    return {"Index": pattern.index if pattern else None}


def _attraction(regime: str, evidence: Evidence) -> Parts:
    return {"Lead": evidence.landscape(regime).attraction(LAST_CATEGORY)}


def _shear_advantage(regime: str, categories: Sequence[str], evidence: Evidence) -> Parts:
    landscape = evidence.landscape(regime)
    return {f"D1 the {name}": landscape.shear_advantage(level, categories) for name, level in D1_LEVELS.items()}


def _cost_of_rotating_the_others(evidence: Evidence) -> Parts:
    both = ((1, evidence.landscape("upright")), (-1, evidence.landscape("all-but-one")))
    return {
        f"D1 the {name}": weighted_sum((sign, each.rotated_accuracy(level, [UPRIGHT_CATEGORY])) for sign, each in both)
        for name, level in D1_LEVELS.items()
    }


def _naming_claim(regime: str, placed: str) -> Claim[Evidence]:
    statement = f"Trained on {placed} line objects, a network calls both Rel and Cod their basis."
    rule = "Each share, in a forced choice, is above 90%."
    return Claim("2, 13", statement, rule, partial(_called_basis, regime), NEARLY_ALL, "accuracy")


_SAME = "Similarity to Cod less that to Rel is within ±0.1 in every layer."
_DEEP = "Similarity to Cod less that to Rel is above 0 in both hidden dense layers."
_INDEX = "The pattern index is above 0."
_SHEAR = "Accuracy under shear less that under rotation, over D1 and D2, is above 0 points."
_LEAD = "More of the other categories' three largest rotations get its name than any other wrong name, in points."

NETWORK_CLAIMS = {
    "Line objects": (
        _naming_claim("fixed", "fixed"),
        _naming_claim("translated", "translated"),
        _naming_claim("transformed", "translated, scaled and rotated"),
        Claim("3, 14", "No layer tells Rel from Cod.", _SAME, partial(_rel_effect, "transformed"), SAME_SIMILARITY),
        Claim(
            "3, 14",
            "Rel and Cod both stay at the upper bound.",
            "The upper bound less each is within ±0.1 in every layer.",
            _below_upper_bound,
            SAME_SIMILARITY,
        ),
    ),
    "Teaching sets": (
        Claim(
            "5a, 15a",
            "After set 1, deep layers find Rel less like the basis than Cod.",
            _DEEP,
            partial(_deep_rel_effect, "teaching-1"),
            POSITIVE,
        ),
        Claim(
            "5b, 15b",
            "After set 2, the dense layers still do.",
            _DEEP,
            partial(_deep_rel_effect, "teaching-2"),
            POSITIVE,
        ),
        Claim(
            "5b, 15b",
            "The effect is smaller after set 2 than after set 1.",
            "Set 1's difference less set 2's is above 0 in both hidden dense layers.",
            _shrinkage,
            POSITIVE,
        ),
        Claim("5c, 15c", "After set 3, it is gone.", _SAME, partial(_rel_effect, "teaching-3"), SAME_SIMILARITY),
    ),
    "Upright polygons": (
        Claim(
            "7, 16",
            "Accuracy follows the distance between images, not shear.",
            _INDEX,
            partial(_pattern, "upright", ()),
            POSITIVE,
        ),
        Claim(
            "7",
            "Large rotations are mistaken for category 7.",
            _LEAD,
            partial(_attraction, "upright"),
            POSITIVE,
            "contrast",
        ),
        Claim(
            "7",
            "Errors go to later categories more than to earlier ones.",
            "Their share of all errors is above 50%.",
            lambda evidence: {"Share": evidence.landscape("upright").upward_errors()},
            Range(low=0.5),
            "accuracy",
        ),
        Claim(
            "8, 17",
            "Every layer finds a shear more like the basis than a rotation.",
            "Similarity to the shear less that to the rotation is above 0 in every layer.",
            lambda evidence: evidence.similarity("upright").by_layer({SHEARED_CELL: 1, ROTATED_CELL: -1}),
            POSITIVE,
        ),
        Claim(
            "9, 18",
            "Rotation costs a network more than shear does.",
            _SHEAR,
            partial(_shear_advantage, "upright", ()),
            POSITIVE,
            "contrast",
        ),
    ),
    "Rotation regimes": (
        Claim(
            "10, 19",
            "After training on opposite rotations, rotation still costs more than shear.",
            _SHEAR,
            partial(_shear_advantage, "opposite", ()),
            POSITIVE,
            "contrast",
        ),
        Claim(
            "10",
            "Large rotations are still mistaken for category 7.",
            _LEAD,
            partial(_attraction, "opposite"),
            POSITIVE,
            "contrast",
        ),
        Claim(
            "11a, 20a",
            "With all other categories rotated in training, category 3 still follows image distance.",
            _INDEX,
            partial(_pattern, "all-but-one", [UPRIGHT_CATEGORY]),
            POSITIVE,
        ),
        Claim(
            "11b, 20b",
            "Rotation still costs category 3 more than shear does.",
            _SHEAR,
            partial(_shear_advantage, "all-but-one", [UPRIGHT_CATEGORY]),
            POSITIVE,
            "contrast",
        ),
        Claim(
            "11b",
            "It costs even more than after upright training.",
            "Category 3's accuracy under rotation is higher after upright training, in points.",
            _cost_of_rotating_the_others,
            POSITIVE,
            "contrast",
        ),
    ),
}

# These rest on the participants of the built-in studies, never on published or simulated ones.
PEOPLE_CLAIMS: tuple[Claim[Evidence], ...] = (
    Claim(
        "1",
        "People call Cod its basis more often than Rel (Hummel and Stankiewicz; our study is an adaptation).",
        "The share for Cod less that for Rel is above 0 points, in the study line-objects.",
        lambda evidence: {"Difference": evidence.people_naming_cod_over_rel()},
        POSITIVE,
        "contrast",
    ),
    Claim(
        "9b",
        "Shear costs people more than rotation does.",
        "Accuracy under shear less that under rotation is below 0 points, in the study polygons.",
        lambda evidence: {"Difference": evidence.people_shear_advantage()},
        NEGATIVE,
        "contrast",
    ),
)
