"""The ways in which a network can answer a study, by a plan's `task`. The first is the default."""

from app.design.observers.matched import Matched
from app.design.observers.observer import ObserverKind
from app.design.observers.participant import AsParticipant
from app.design.observers.trained import Trained
from ml.registry import Registry

OBSERVERS: Registry[ObserverKind] = Registry(
    "eyetoeye.observers", ObserverKind, [Trained(), Matched(), AsParticipant()]
)
