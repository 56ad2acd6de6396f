"""The nine training regimes of Malhotra et al., each a built-in study with other stimulus settings."""

from dataclasses import dataclass
from math import ceil
from typing import Any, Literal

from app.runs.plan import NetworkPlan
from app.studies.definition import Definition, builtin, from_fields
from app.studies.stimuli import open_generated

Scale = Literal["quick", "paper"]

NETWORKS = {"vgg16": "VGG-16", "alexnet": "AlexNet"}
# Held-out images at each convergence check, over all categories.
VALIDATION_IMAGES = 200
# Test images of each category in each condition, those that people see included.
TEST_IMAGES = {"quick": {"polygons": 25, "line-objects": 25}, "paper": {"polygons": 100, "line-objects": 1000}}


@dataclass(frozen=True)
class Regime:
    key: str
    title: str
    stimulus_set: str
    settings: dict[str, Any]

    @property
    def study_name(self) -> str:
        return f"shape-{self.key}"

    def definition(self) -> Definition:
        fields = builtin(self.stimulus_set).model_dump(mode="json", exclude_none=True)
        fields["stimuli"] |= self.settings
        if "teaching_set" in self.settings:
            # Eleven categories, and a forced choice among them.
            fields["protocol"] = {"training": {"block_trials": 44}}
            fields["analysis"] = {"baseline": "base"}
        description = "One of the nine training regimes of Malhotra, Dujmovic, Hummel and Bowers."
        return from_fields(
            fields | {"name": self.study_name, "title": self.title, "description": description, "networks": []}
        )

    def plan(self, network: str, scale: Scale, weights: str = "pretrained") -> NetworkPlan:
        """The paper's recipe at either scale. Quick stops at convergence, and tests on fewer images."""
        definition, polygons = self.definition(), self.stimulus_set == "polygons"
        shared = definition.protocol.test.images_per_cell
        return NetworkPlan(
            network=network,
            weights=weights,
            label=run_label(network, scale),
            batch_size=32 if polygons else 64,
            resize=False,
            all_categories=polygons,
            stop_at_convergence=scale == "quick",
            validation_images_per_category=ceil(VALIDATION_IMAGES / len(open_generated(definition.stimuli).categories)),
            extended_images_per_cell=TEST_IMAGES[scale][self.stimulus_set] - shared,
        )


def run_label(network: str, scale: Scale) -> str:
    return f"{NETWORKS[network]} ({scale})"


REGIMES = {
    regime.key: regime
    for regime in (
        Regime("fixed", "Line objects, fixed", "line-objects", {"placement": "fixed"}),
        Regime("translated", "Line objects, translated", "line-objects", {"placement": "translated"}),
        Regime("transformed", "Line objects, translated, scaled and rotated", "line-objects", {}),
        Regime("teaching-1", "Line objects, teaching set 1", "line-objects", {"teaching_set": 1}),
        Regime("teaching-2", "Line objects, teaching set 2", "line-objects", {"teaching_set": 2}),
        Regime("teaching-3", "Line objects, teaching set 3", "line-objects", {"teaching_set": 3}),
        Regime("upright", "Polygons, upright", "polygons", {}),
        Regime("opposite", "Polygons, opposite rotations", "polygons", {"training_rotations": "opposite"}),
        Regime("all-but-one", "Polygons, all but one rotated", "polygons", {"training_rotations": "all-but-one"}),
    )
}
