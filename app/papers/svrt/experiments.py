"""The networks that Stabinger et al. trained, as studies and the runs in them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from app.design.built_in_studies import builtin
from app.design.definition import Definition
from app.design.network_plan import NetworkPlan
from app.papers.attempts import Experiment, adapted
from app.papers.paper import Scale
from app.papers.svrt.published import GOOGLENET_IMAGES_NEEDED, PAPER_PROBLEMS
from app.runs.sweeps import sized
from app.studies.study import Study
from ml.stimuli.svrt.names import BATTERY, RULES, VARIED, Variant, set_name

LENET, GOOGLENET = "caffe_lenet", "caffe_googlenet"
LENET_PX, PEOPLE_PX, GOOGLENET_PX = 64, 128, 224
STEPS = {"quick": 3000, "paper": 25_000}
TEST_IMAGES_PER_CATEGORY = {"quick": 1000, "paper": 10_000}
# Name, batch size and weight decay. The paper gives no batch sizes, so these are Caffe's.
NETWORKS = {LENET: ("LeNet", 64, 5e-5), GOOGLENET: ("GoogLeNet", 32, 2e-3)}
# Training images in all, below the full 40,000. The paper reports 400, 4,000 and 40,000.
SWEPT_IMAGES = (400, 4000)
VARIANT_TITLES = {"original": "", "identical": ", identical shapes", "repaired": ", leaks removed"}


@cache
def _definition(size_px: int, variant: Variant) -> Definition:
    name = f"{BATTERY}-{size_px}px" + ("" if variant == "original" else f"-{variant}")
    title = f"SVRT at {size_px} px{VARIANT_TITLES[variant]}"
    description = "Part of the replication of Stabinger, Rodríguez-Sánchez and Piater (2016)."
    return adapted(BATTERY, {"size_px": size_px, "variant": variant}, name=name, title=title, description=description)


def _experiment(plan: NetworkPlan, size_px: int, variant: Variant, problem: int) -> Experiment:
    def accepts(study: Study) -> bool:
        stimuli = study.definition.stimuli
        has = (stimuli.set, stimuli.size_px, study.variant, len(study.categories))
        return has == (BATTERY, size_px, variant, 2) and set_name(problem) in study.conditions

    return Experiment(
        key=(plan.network, size_px, problem, variant, 2 * plan.images_per_category),
        title=f"{plan.label}, problem {problem}{VARIANT_TITLES[variant]}, {size_px} px",
        definition=_definition(size_px, variant),
        accepts=accepts,
        plan=replace(plan, condition=set_name(problem)),
        likely_images=(plan.steps or 0) * plan.batch_size,
        image_cost=size_px**2,
    )


def run_label(network: str, scale: Scale) -> str:
    return f"{NETWORKS[network][0]} ({scale})"


def paper_plan(network: str, scale: Scale) -> NetworkPlan:
    _, batch_size, weight_decay = NETWORKS[network]
    return NetworkPlan(
        network=network,
        label=run_label(network, scale),
        weights="scratch",
        # The paper does not say. Caffe's LeNet removes no mean, and was made for ink on a zero background.
        invert=network == LENET,
        learning_rate=1e-3,
        weight_decay=weight_decay,
        batch_size=batch_size,
        images_per_category=20_000,
        steps=STEPS[scale],
        stop_at_convergence=False,
        # They only draw the learning curve, so one batch is enough.
        validation_images_per_category=batch_size // 2,
        extended_images_per_cell=TEST_IMAGES_PER_CATEGORY[scale] - builtin(BATTERY).procedure.shared_per_cell,
    )


def experiments(scale: Scale) -> list[Experiment]:
    """List them in the order in which they are queued: those that the paper's claims rest on come first."""
    lenet, googlenet = paper_plan(LENET, scale), paper_plan(GOOGLENET, scale)
    wanted: list[tuple[NetworkPlan, int, Variant, Iterable[int]]] = [
        (lenet, LENET_PX, "original", PAPER_PROBLEMS),
        (lenet, LENET_PX, "identical", VARIED["identical"]),
        (lenet, LENET_PX, "original", [problem for problem in RULES if problem not in PAPER_PROBLEMS]),
    ]
    if scale == "paper":
        wanted += [
            (googlenet, GOOGLENET_PX, "original", RULES),
            (googlenet, GOOGLENET_PX, "identical", VARIED["identical"]),
        ]
        swept, swept_px, swept_problems = googlenet, GOOGLENET_PX, list(GOOGLENET_IMAGES_NEEDED)
    else:
        # All that a processor has time for: the easiest problem, small, until it is learned.
        brief = replace(googlenet, steps=1000, stop_at_convergence=True, validation_images_per_category=48)
        wanted.append((brief, LENET_PX, "original", [2]))
        swept, swept_px, swept_problems = lenet, LENET_PX, [2]
    wanted += [
        (lenet, PEOPLE_PX, "original", [16]),
        (lenet, LENET_PX, "repaired", VARIED["repaired"]),
        *((sized(swept, images // 2), swept_px, "original", swept_problems) for images in SWEPT_IMAGES),
    ]
    return [_experiment(plan, px, variant, problem) for plan, px, variant, problems in wanted for problem in problems]
