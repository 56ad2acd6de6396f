"""Made-up observers, stored as a study's real ones are."""

import random

from app.store.tables.runs import runs
from app.store.tables.trials import observers, trials
from app.studies.stimuli import stored_stimuli

PERSON = {"base": 0.8, "rot1": 0.75, "rot2": 0.75, "shear1": 0.5, "shear2": 0.3}
NETWORK = {"base": 1, "rot1": 0.5, "rot2": 0.1, "shear1": 0.95, "shear2": 0.8}


def add_observer(database, study, name, accuracy=None, blocks=(), extended=0, **observer):
    """`accuracy` is by test condition, and `blocks` has the accuracy of each training block."""
    rng = random.Random(name)
    observer = {"group": "humans", "kind": "human", "source": "collected"} | observer
    size = study.definition.protocol.training.block_trials
    with database.write() as connection:
        stored = stored_stimuli(connection, study.id)
        training, test = ([each for each in stored if each.phase == phase] for phase in ("training", "test"))
        shown = [(each, n, None, chance) for n, chance in enumerate(blocks, 1) for each in rng.sample(training, size)]
        further = [each._replace(hash=f"{each.hash}-{number}") for number in range(extended) for each in test]
        for test_set, images in [("shared", test), ("extended", further)] if accuracy else ():
            shown += [(each, 1 if blocks else None, test_set, accuracy[each.condition]) for each in images]
        insert = observers.insert().values(study_id=study.id, name=name, **observer)
        observer_id = connection.execute(insert.returning(observers.c.id)).scalar_one()
        rows = []
        for position, (image, block, test_set, chance) in enumerate(shown, 1):
            # Half of the time, how hard the image is decides.
            correct = (int(image.hash[:4], 16) / 65536 if rng.random() < 0.5 else rng.random()) < chance
            wrong = rng.choice([category for category in study.categories if category != image.category])
            row = {"study_id": study.id, "observer_id": observer_id, "position": position, "block": block}
            row |= {"stimulus": image.hash, "stimulus_set": study.definition.stimuli.set, "test_set": test_set}
            row |= {key: getattr(image, key) for key in ("phase", "category", "condition", "expected")}
            rows.append(row | {"correct": correct, "response": image.category if correct else wrong})
        connection.execute(trials.insert(), rows)
    return observer_id


def add_network(database, study, label, seed=0, accuracy=NETWORK, status="done"):
    checks = [
        {"step": 25 * n, "images_seen": 800 * n, "validation_accuracy": 1 - 0.7 ** (n + seed), "validation_loss": 1 / n}
        for n in range(1, 9)
    ]
    with database.write() as connection:
        run = {"label": label, "seed": seed, "plan": {}, "status": status, "key": f"{study.id} {label} {seed}"}
        connection.execute(runs.insert().values(study_id=study.id, checks=checks, **run))
    if status == "done":
        network = {"group": label, "kind": "network", "source": "trained", "seed": seed}
        add_observer(database, study, f"{label} seed {seed}", accuracy, extended=2, **network)


def fill(database, study, people=6):
    """People with matched learners, one who missed the criterion, one excluded by hand, and two networks."""
    add_network(database, study, "vgg16")
    for seed in range(3):
        add_network(database, study, "resnet18", seed, NETWORK | {"shear2": 0.25, "shear1": 0.6})
    most = study.definition.protocol.training.max_blocks
    learner = {"group": "resnet18 (matched)", "kind": "network", "source": "trained"}
    for number in range(people):
        blocks = [*[0.45, 0.55, 0.65, 0.7][: number % most], 0.95]
        person = add_observer(database, study, f"p{number + 1}", PERSON, blocks)
        chances = [min(0.4 + 0.13 * n, 1) for n in range(len(blocks))]
        add_observer(database, study, f"match {number}", NETWORK, chances, matched_to_id=person, **learner)
    add_observer(database, study, "missed", None, [0.3] * most, exclusion="criterion")
    add_observer(database, study, "careless", dict.fromkeys(PERSON, 0.2), [1], exclusion="Answered at random")
