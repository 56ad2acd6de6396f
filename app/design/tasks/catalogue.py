"""The tasks, by name. The first is the default."""

from app.design.tasks.categorise import CATEGORISE
from app.design.tasks.task import TaskKind
from ml.registry import Registry

TASKS = Registry("eyetoeye.tasks", TaskKind, [CATEGORISE])
