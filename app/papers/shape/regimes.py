"""The nine training regimes of Malhotra et al., each a built-in study with other stimulus settings."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

from app.design.definition import Definition
from app.design.network_plan import NetworkPlan
from app.papers.attempts import Experiment, adapted
from app.papers.paper import Scale
from app.papers.shape.paper import NETWORKS
from app.runs.evaluations import EvaluationPlan, LandscapePlan, SimilarityPlan
from app.studies.stimuli import open_generated, resolve
from app.studies.study import Study
from ml.stimuli.grid import CELL_NAMES
from ml.stimuli.line_objects import UNPAIRED_OBJECT

# Held-out images at each convergence check, over all categories.
VALIDATION_IMAGES = 200
# Test images of each category in each condition, those that people see included.
TEST_IMAGES = {"quick": {"polygons": 25, "line-objects": 25}, "paper": {"polygons": 100, "line-objects": 1000}}
LANDSCAPE_EXEMPLARS = {"quick": 20, "paper": 100}
# The sixth level of the grid, where the paper measures layer similarity.
ROTATED_CELL, SHEARED_CELL = CELL_NAMES[5, 0], CELL_NAMES[0, 5]


@dataclass(frozen=True)
class Regime:
    key: str
    title: str
    stimulus_set: str
    settings: dict[str, object]
    # When VGG-16 converges with seed 0. Only for ordering the queue and estimating the time left.
    typical_steps: int
    # The category whose layer similarity the paper shows.
    similarity_category: str | None = None

    @cached_property
    def definition(self) -> Definition:
        # A teaching set has eleven categories, and a forced choice among them.
        teaching = {"protocol": {"training": {"block_trials": 44}}, "analysis": {"baseline": "base"}}
        description = "One of the nine training regimes of Malhotra, Dujmovic, Hummel and Bowers."
        words = {"name": f"shape-{self.key}", "title": self.title, "description": description}
        return adapted(self.stimulus_set, self.settings, **words, **teaching if "teaching_set" in self.settings else {})

    def experiment(self, network: str, scale: Scale, turn: int) -> Experiment:
        """Networks are queued in their turn, each with its longest run first."""
        plan = self.plan(network, scale)
        all_epochs = plan.max_epochs * plan.images_per_category * self._category_count
        images = self.typical_steps * plan.batch_size if scale == "quick" else all_epochs
        return Experiment(
            key=(network, self.key),
            title=f"{NETWORKS[network]}, {self.key}",
            definition=self.definition,
            accepts=self.describes,
            plan=plan,
            likely_images=images,
            evaluations=self.evaluations(scale),
            queue_rank=(turn, -images),
        )

    def plan(self, network: str, scale: Scale) -> NetworkPlan:
        """Give the paper's recipe at either scale. Quick stops at convergence, and tests on fewer images."""
        polygons = self.stimulus_set == "polygons"
        shared = self.definition.protocol.test.images_per_cell
        return NetworkPlan(
            network=network,
            label=f"{NETWORKS[network]} ({scale})",
            batch_size=32 if polygons else 64,
            resize=False,
            all_categories=polygons,
            stop_at_convergence=scale == "quick",
            validation_images_per_category=ceil(VALIDATION_IMAGES / self._category_count),
            extended_images_per_cell=TEST_IMAGES[scale][self.stimulus_set] - shared,
        )

    def evaluations(self, scale: Scale) -> list[EvaluationPlan]:
        polygons = self.stimulus_set == "polygons"
        plans: list[EvaluationPlan] = [LandscapePlan(exemplars=LANDSCAPE_EXEMPLARS[scale])] if polygons else []
        if self.similarity_category:
            conditions = (ROTATED_CELL, SHEARED_CELL) if polygons else ("cod", "rel")
            plans.append(SimilarityPlan(category=self.similarity_category, conditions=conditions))
        return plans

    def describes(self, study: Study) -> bool:
        """Say whether a study of this regime's name still has its stimuli and its responses."""
        source = open_generated(self.definition.stimuli)
        ours = resolve(self.definition, source.categories, source.conditions)
        return ours.stimuli == study.definition.stimuli and ours.protocol.test == study.definition.protocol.test

    @property
    def _category_count(self) -> int:
        return len(open_generated(self.definition.stimuli).categories)


_LINES, _POLYGONS = "line-objects", "polygons"
REGIMES = {
    regime.key: regime
    for regime in (
        Regime("fixed", "Line objects, fixed", _LINES, {"placement": "fixed"}, 50),
        Regime("translated", "Line objects, translated", _LINES, {"placement": "translated"}, 75),
        Regime("transformed", "Line objects, translated, scaled and rotated", _LINES, {}, 75, "1"),
        Regime("teaching-1", "Line objects, teaching set 1", _LINES, {"teaching_set": 1}, 125, UNPAIRED_OBJECT),
        Regime("teaching-2", "Line objects, teaching set 2", _LINES, {"teaching_set": 2}, 150, UNPAIRED_OBJECT),
        Regime("teaching-3", "Line objects, teaching set 3", _LINES, {"teaching_set": 3}, 150, UNPAIRED_OBJECT),
        Regime("upright", "Polygons, upright", _POLYGONS, {}, 125, "2"),
        Regime("opposite", "Polygons, opposite rotations", _POLYGONS, {"training_rotations": "opposite"}, 225),
        Regime("all-but-one", "Polygons, all but one rotated", _POLYGONS, {"training_rotations": "all-but-one"}, 950),
    )
}
