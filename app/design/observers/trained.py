"""A network that is trained on images of its own, and then tested on people's images and on further ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import batched
from math import ceil

import numpy as np

from app.design.observers.lab import CHUNK_IMAGES, Lab, Questions, Record, counting_from
from app.design.observers.observations import (
    Observation,
    Trial,
    check_choices,
    describe_threshold,
    forced_choice,
    offers_none_of_these,
    with_threshold,
)
from app.design.observers.observer import BACKBONE_SETTINGS, TRAINING_SETTINGS, ObserverKind
from app.phrases import counted, listed, span
from ml.observers.rejection import THRESHOLD_IMAGES, choose, rejection_threshold
lazy from app.design.network_plan import NetworkPlan

_STOPS = {
    "converged": "on convergence",
    "no improvement": "when validation loss stopped improving",
    "epochs": "at its limit",
}


class Trained(ObserverKind):
    name = "train"
    title = "From its own training images"
    settings = ("seeds", *BACKBONE_SETTINGS, *TRAINING_SETTINGS)
    is_trained = True

    def answer(self, lab: Lab) -> list[Observation]:
        categories, items = lab.procedure.categories, lab.test_items
        check_choices(items, categories)
        can_reject = offers_none_of_these(items, categories)
        network = _Network(lab)

        shared = Questions(len(items), ((item, lab.pixels(item.stimulus)) for item in items))
        further = lab.further_questions("extended", lab.conditions, lab.plan.extended_images_per_cell)
        held_out_per_category = ceil(THRESHOLD_IMAGES / len(categories)) if can_reject else 0
        held_out = lab.further_questions("validation", lab.source.conditions[:1], held_out_per_category)
        trials, further_trials, held_out_trials = network.answer(shared, further, held_out)
        trials += [trial._replace(is_extended=True) for trial in further_trials]

        confidences = np.array([trial.confidence for trial in held_out_trials])
        threshold = lab.record["rejection_threshold"] = rejection_threshold(confidences) if held_out_trials else None
        if threshold is None:
            # A set with no images to hold out has nothing to set a threshold on.
            return [forced_choice(trials) if can_reject else Observation(trials)]
        return [forced_choice(trials), with_threshold(trials, lambda trial: (trial.confidence or 0) < threshold)]

    def traits(self, plan: NetworkPlan) -> list[str]:
        traits = {"read-out": plan.mode == "read-out", "all categories": plan.all_categories}
        return [trait for trait, applies in traits.items() if applies]

    def recipe(self, plan: NetworkPlan, record: Record) -> str:
        layers = "The last layer" if plan.mode == "read-out" else "All layers"
        rate = record.get("learning_rate") or plan.learning_rate or "automatic"
        images = f"{'up to' if plan.steps else 'epochs of'} {counted(plan.images_per_category, 'image')} a category"
        length = counted(plan.steps, "step") if plan.steps else counted(plan.max_epochs, "epoch")
        return (
            f"{layers}, with Adam: learning rate {rate}, weight decay {plan.weight_decay}, "
            f"batches of {plan.batch_size}, {images}{' (inverted)' if plan.invert else ''}, "
            f"{'at most ' if plan.stop_at_convergence else ''}{length}"
        )

    def methods(self, plan: NetworkPlan, records: Sequence[Record], seeds: str) -> Iterator[str]:
        record = records[0]
        layers = "Its last layer alone was trained" if plan.mode == "read-out" else "All its layers were trained"
        yield (
            f"{layers} on {record['training_images']:,} images of {len(record['categories'])} categories with Adam "
            f"(learning rate {record['learning_rate']:g}, weight decay {plan.weight_decay:g}, batches of "
            f"{plan.batch_size}; {seeds})."
        )
        if record["library"] == "caffe":
            yield "As in Caffe, its biases learned at twice that rate."
        if images := record.get("batch_norm_images"):
            yield (
                f"Before each check, its batch-normalisation statistics were estimated afresh on {images:,} training "
                "images."
            )
        checked = "held-out images" if record["validation_held_out"] else "of its training images"
        stops = Counter(_STOPS.get(each["stop_reason"], each["stop_reason"]) for each in records)
        why = listed(f"{how} ({counted(count, 'run')})" if len(stops) > 1 else how for how, count in stops.items())
        yield (
            f"It was checked on {record['validation_images']:,} {checked}, never on test images, and stopped {why}, "
            f"at step {span(each['steps'] for each in records)}."
        )

    def rejection_methods(self, label: str, records: Sequence[Record]) -> list[str]:
        thresholds = [f"{value:.3f}" for each in records if (value := each.get("rejection_threshold"))]
        return [describe_threshold(label, f"its confidence was below {listed(thresholds)}" if thresholds else None)]


class _Network:
    """The trained network, held to the categories that people have even if it learned more."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.categories = lab, lab.procedure.categories
        learned = lab.source.categories if lab.plan.all_categories else self.categories
        self.classify = lab.train(learned)
        self.columns = [learned.index(category) for category in self.categories]

    def answer(self, *lists: Questions) -> Iterator[list[Trial]]:
        """Yield the trials of each list of questions, under one progress bar."""
        on_done, done_before = self.lab.progress(sum(questions.total for questions in lists)), 0
        for questions in lists:
            trials = []
            for chunk in batched(questions.each, CHUNK_IMAGES, strict=False):
                items, images = zip(*chunk, strict=True)
                best, confidences = choose(self.classify(images, counting_from(done_before, on_done)), self.columns)
                for item, place, confidence in zip(items, best, confidences, strict=True):
                    trials.append(Trial(item, self.categories[place], confidence=float(confidence)))
                done_before += len(chunk)
            yield trials
