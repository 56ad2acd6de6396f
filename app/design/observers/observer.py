"""What a kind of observer declares about itself, and how it is asked for its answers."""

from collections.abc import Iterable, Sequence

from app.design.observers.lab import Lab, Record
from app.design.observers.observations import Observation
from app.design.procedure import Procedure
from ml.errors import RefusedError
from ml.registry import Option
lazy from app.design.network_plan import NetworkPlan

# The fields of a plan that `Lab.features` reads, and the further ones of a network that is trained.
BACKBONE_SETTINGS: tuple[str, ...] = ("weights", "factory", "resize", "invert", "batch_size")
TRAINING_SETTINGS: tuple[str, ...] = (
    *("mode", "learning_rate", "weight_decay", "images_per_category", "max_epochs", "steps", "stop_at_convergence"),
    *("validation_images_per_category", "all_categories", "extended_images_per_cell", "condition"),
)


class ObserverKind:
    """An entry of the registry. The web process reads it too, so only `answer` may load torch.

    An instance of this class itself stands in for an entry whose package is not installed.
    """

    name = ""
    """The `task` of the plans that ask for it."""
    title = ""
    """What the Runs form says under "How it learns"."""
    settings: tuple[str, ...] = ("seeds",)
    """The fields of a plan that apply to it, beside `network`, `label` and `seed`. Changing another is refused."""
    tolerated: tuple[str, ...] = ()
    """Fields that do not apply, but that stored plans may have changed."""
    options: tuple[Option, ...] = ()
    """Settings of its own, which it finds in `plan.options`."""
    is_trained = False
    """Whether it calls `Lab.train`, and so has a training set to vary and weights to evaluate further."""
    follows_people = False
    """Whether a finished run can be queued again, for the participants who have finished since."""
    accuracy_note = ""
    """What a run's page says under its accuracy."""

    def answer(self, lab: Lab) -> list[Observation]:
        """Answer the study's items. After an interruption, this is called again from its start."""
        raise RefusedError(f"This worker does not have the package that adds the observer {lab.plan.task!r}.")

    def check(self, procedure: Procedure) -> None:
        """Raise `RefusedError` if it cannot take a study like this, before any run is queued."""

    def traits(self, plan: NetworkPlan) -> list[str]:
        """Give the words that follow the network's name in its default label."""
        return [plan.task]

    def recipe(self, plan: NetworkPlan, record: Record) -> str:
        """Say in a line how it learns, for a run's page."""
        return self.title or plan.task

    def methods(self, plan: NetworkPlan, records: Sequence[Record], seeds: str) -> Iterable[str]:
        """Give its sentences of the Methods, from the records of the runs that share a label."""
        return [f'It answered as the observer "{plan.task}" ({seeds}).']

    def rejection_methods(self, label: str, records: Sequence[Record]) -> Iterable[str]:
        """Give the sentences of the Methods on how it met "none of these", for a study that offers that."""
        return []
