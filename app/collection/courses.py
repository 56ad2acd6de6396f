"""Each participant's course, kept in memory because every trial needs it."""

import threading

import sqlalchemy as sa
from cachetools import LRUCache

from app.design.arm import Arm, compile_arm
from app.design.course import Course
from app.store.participants import Enrolled
from app.studies.stimuli import stored_stimuli
from app.studies.study import Study, study_by_id
from ml.errors import BrokenPackageError, RefusedError

MAX_KEPT_COURSES = 5000
MAX_KEPT_ARMS = 64


class Courses:
    def __init__(self) -> None:
        # A course never goes stale: a change of protocol makes a new version, or deletes the rehearsals of the old one.
        self._by_seed: LRUCache[str, Course] = LRUCache(MAX_KEPT_COURSES)
        self._arms: LRUCache[tuple[int, str, int], Arm] = LRUCache(MAX_KEPT_ARMS)
        self._lock = threading.Lock()

    def of(self, connection: sa.Connection, participant: Enrolled) -> Course:
        with self._lock:
            course = self._by_seed.get(participant.seed)
        if course is None:
            study = study_by_id(connection, participant.study_id)
            course = Course(self._arm(connection, study, participant.cell), participant.seed)
            with self._lock:
                self._by_seed[participant.seed] = course
        return course

    def _arm(self, connection: sa.Connection, study: Study, cell: int) -> Arm:
        key = (study.id, study.stamp, cell)
        with self._lock:
            arm = self._arms.get(key)
        if arm is None:
            try:
                arm = compile_arm(study.procedure, stored_stimuli(connection, study.id), cell)
            except RefusedError as error:
                # The study compiled when it was saved, so its task's package has gone or changed.
                raise BrokenPackageError(str(error)) from error
            with self._lock:
                self._arms[key] = arm
        return arm
