"""Further questions for a trained network, answered from its kept weights: its landscape, or its layer similarity."""

import uuid
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from app.design.section import Name, Section, distinct
from app.errors import ConflictError, NotFoundError, field_problems
from app.runs.queue import MAX_ACTIVE_RUNS, find_run, run_name
from app.runs.rows import Evaluation, Run
from app.store.connection import Database
from app.store.tables.runs import ACTIVE, DONE_OR_UNDER_WAY, evaluations, runs
from app.studies.changes import log_change
from app.studies.stimuli import generated_set, open_stimuli
from app.studies.study import Study
from ml.errors import RefusedError
from ml.stimuli.chosen_conditions import ChosenConditions
from ml.stimuli.grid import CELL_NAMES, Grid, grid_of
from ml.stimuli.interface import StimulusSet
from ml.stimuli.pairs import Pairs
lazy from app.runs.engine import enqueue, job_client

MAX_SIMILARITY_CONDITIONS = 6


class UnfinishedRunError(ConflictError):
    """The run failed or was cancelled."""


class LandscapePlan(Section):
    kind: Literal["landscape"] = "landscape"
    exemplars: int = Field(20, ge=1, le=1000)
    """Images of each category in each cell."""


class SimilarityPlan(Section):
    kind: Literal["similarity"] = "similarity"
    category: Name
    conditions: Annotated[tuple[Name, ...], AfterValidator(distinct)] = Field(
        min_length=1, max_length=MAX_SIMILARITY_CONDITIONS
    )
    """Each is paired with the training condition."""
    pairs: int = Field(100, ge=2, le=10_000)


EvaluationPlan = LandscapePlan | SimilarityPlan
NAMES = {"landscape": "landscape", "similarity": "layer similarity"}
_PLAN: TypeAdapter[EvaluationPlan] = TypeAdapter(Annotated[EvaluationPlan, Field(discriminator="kind")])


def evaluation_plan(values: Mapping[str, Any]) -> EvaluationPlan:
    try:
        return _PLAN.validate_python(values)
    except ValidationError as error:
        problems = (problem.removeprefix(f"{values.get('kind')}.") for problem in field_problems(error))
        raise RefusedError("\n".join(problems)) from None


def study_grid(study: Study) -> Grid | None:
    return grid_of(generated_set(study.definition.stimuli))


def run_stimuli(database: Database, study: Study, run: Run) -> StimulusSet:
    """Open the set with this run's training condition first. Among separate problems, that is not always the first."""
    source, own = open_stimuli(database, study.definition.stimuli), run.plan["condition"]
    return ChosenConditions(source, sorted(source.conditions, key=lambda name: name != own)) if own else source


def learned_categories(study: Study, source: StimulusSet, run: Run) -> tuple[str, ...]:
    return source.categories if run.plan["all_categories"] else study.categories


def changed_conditions(source: StimulusSet) -> list[str]:
    """List the conditions that can be paired with the training condition. Any cell of a grid is one."""
    return [*source.conditions[1:], *(list(CELL_NAMES.values())[1:] if grid_of(source) else ())]


def queue_evaluation(database: Database, study: Study, run: Run, plan: EvaluationPlan, *, by: str) -> int | None:
    """Give a new evaluation's id, or None if it is done or under way. It waits for a run that is still training."""
    _check(database, study, run, plan)
    client, values = job_client(database.url), plan.model_dump(mode="json")
    with database.write() as connection:
        # Locked, so that the run cannot end between this look and the insert, and leave the evaluation waiting.
        status = connection.scalar(sa.select(runs.c.status).where(runs.c.id == run.id).with_for_update())
        if status not in DONE_OR_UNDER_WAY:
            raise UnfinishedRunError(f"Run {run.id} did not finish, so it has no weights to evaluate.")
        same = [each for each in run_evaluations(connection, run.id) if evaluation_plan(each.plan) == plan]
        if any(each.status != "failed" for each in same):
            return None
        waiting = sa.select(sa.func.count()).where(evaluations.c.status.in_(ACTIVE))
        if connection.execute(waiting).scalar_one() >= MAX_ACTIVE_RUNS:
            raise ConflictError(f"At most {MAX_ACTIVE_RUNS:,} evaluations can wait at once.")
        connection.execute(evaluations.delete().where(evaluations.c.id.in_([each.id for each in same])))
        key = run.key if status in ACTIVE else uuid.uuid4().hex
        row = evaluations.insert().values(run_id=run.id, plan=values, status="queued", key=key)
        if key != run.key:
            enqueue(client, connection, key, this_host=bool(run.plan["factory"]))
        log_change(connection, study.id, by, f"Queued the {NAMES[plan.kind]} of {run_name(run)}")
        evaluation_id: int = connection.execute(row.returning(evaluations.c.id)).scalar_one()
        return evaluation_id


def _check(database: Database, study: Study, run: Run, plan: EvaluationPlan) -> None:
    if not run.network_plan.observer.is_trained:
        raise RefusedError("A network that learns trial by trial keeps no weights, so it cannot be evaluated further.")
    if isinstance(plan, LandscapePlan):
        if not study_grid(study):
            raise RefusedError("A landscape needs a stimulus set with a grid of shears and rotations.")
        return
    source = run_stimuli(database, study, run)
    if unknown := [name for name in plan.conditions if name not in changed_conditions(source)]:
        raise RefusedError(f"conditions: {unknown[0]!r} is not a changed condition of this study's stimuli")
    Pairs(source, learned_categories(study, source, run), plan.category, plan.conditions, plan.pairs)


def run_evaluations(connection: sa.Connection, run_id: int) -> list[Evaluation]:
    query = evaluations.select().where(evaluations.c.run_id == run_id)
    return [Evaluation(**row) for row in connection.execute(query.order_by(evaluations.c.id)).mappings()]


def delete_evaluation(connection: sa.Connection, study: Study, evaluation_id: int, *, by: str) -> Run:
    """Delete an evaluation, and give the run that it was of. A worker that has it in hand notices within a second."""
    query = sa.select(runs.c.id).join(evaluations).where(evaluations.c.id == evaluation_id, runs.c.study_id == study.id)
    if (run_id := connection.scalar(query)) is None:
        raise NotFoundError(f"This study has no evaluation {evaluation_id}.")
    run = find_run(connection, run_id)
    connection.execute(evaluations.delete().where(evaluations.c.id == evaluation_id))
    log_change(connection, study.id, by, f"Deleted an evaluation of {run_name(run)}")
    return run
