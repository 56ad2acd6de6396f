"""Simulated participants, who take a study through the same HTTP interface as a browser."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import httpx2

from app.accounts.tokens import new_secret, secret_hash
from app.collection.courses import Courses
from app.collection.messages import SECRET_HEADER
from app.collection.records import require_participant
from app.design.course import Observer, Place
from app.design.people import Question
from app.design.texts import consent_version, text_html
from app.store.connection import Database
from app.store.tables.participants import simulation_passes
from app.studies.study import Study
from ml.errors import RefusedError

FRAME_MS = 1000 / 60
SCREEN = {
    "screen_width_px": 1920,
    "screen_height_px": 1080,
    "window_width_px": 1920,
    "window_height_px": 1080,
    "pixel_ratio": 1,
    "touch_only": False,
    "webdriver": False,
}


class Visitor:
    """One browser's side of the conversation. It reads the database only to learn the test's answers."""

    def __init__(self, client: httpx2.Client, database: Database, study: Study) -> None:
        self.client, self.database, self.study = client, database, study
        self.courses = Courses()
        self.secret, self.tab = new_secret(), "simulated"

    def request(self, path: str, body: Mapping[str, Any] | None = None) -> httpx2.Response:
        return self.client.request(
            "GET" if body is None else "POST", path, json=body, headers={SECRET_HEADER: self.secret}
        )

    def ask(self, path: str, body: Mapping[str, Any] | None = None) -> httpx2.Response:
        response = self.request(path, body)
        if not response.is_success:
            raise RefusedError(f"The server answered {path} with {response.status_code}: {response.text[:300]}")
        return response

    def enrolment(self, **more: Any) -> dict[str, Any]:
        return {
            "consent_version": consent_version(text_html(self.study.definition, "consent")),
            "screen": SCREEN,
            **more,
        }

    def enrol(self, **more: Any) -> None:
        self.ask(f"/s/{self.study.name}/enrol", self.enrolment(**more))
        self.ask("/p/open", {"tab": self.tab})

    def trial(self, position: int, button: int) -> dict[str, Any]:
        return perfect_trial(self.study, position, button)

    def load_images(self, positions: Sequence[int]) -> None:
        loaded = 0
        while loaded < len(positions):
            loaded += len(self.ask(f"/p/images/{positions[loaded]}").json()["images"])

    def play(self, observer: Observer, *, limit: int | None = None) -> dict[str, Any]:
        """Have an observer answer to the end, or answer `limit` trials. Gives the last step."""
        while True:
            step: dict[str, Any] = self.ask("/p/next").json()
            if step["kind"] == "ending" or limit == 0:
                return step
            if step["kind"] == "questions":
                self.ask("/p/answers", {"answers": {q.name: _any_answer(q) for q in self.study.definition.questions}})
                continue
            with self.database.read() as connection:
                participant = require_participant(connection, self.secret)
                course = self.courses.of(connection, participant)
            self.load_images([trial["position"] for trial in step["trials"]][:limit])
            answered = [
                self.trial(progress.answered, place.item.choices.index(response))
                for place, response, progress in islice(course.take_block(observer, participant.progress), limit)
            ]
            limit = limit and limit - len(answered)
            # A block at a time, as a browser does after a spell offline.
            self.ask("/p/trials", {"tab": self.tab, "trials": answered})


def perfect_trial(study: Study, position: int, button: int) -> dict[str, Any]:
    """Make the record that a browser would send from a perfect 60 Hz display."""
    protocol = study.definition.protocol
    frames = max(1, round(protocol.exposure_ms / FRAME_MS))
    onset_ms = position * (protocol.fixation_ms + protocol.exposure_ms + 2000)
    return {
        "position": position,
        "button": button,
        "rt_ms": 700,
        "onset_ms": onset_ms,
        "offset_ms": onset_ms + frames * FRAME_MS,
        "frames": frames,
        "frame_ms": FRAME_MS,
        "longest_frame_gap_ms": FRAME_MS,
        "visible": True,
        "fullscreen": protocol.fullscreen,
        "drawn_px": round(SCREEN["screen_height_px"] * protocol.image_height),
        "drawn_screen_px": round(SCREEN["screen_height_px"] * protocol.image_height),
        "input": "simulated",
        "shown_twice": False,
    }


def _any_answer(question: Question) -> str:
    return question.options[0] if question.options else str(question.min) if question.kind == "number" else "simulated"


def guesser(accuracy: float, in_conditions: Mapping[str, float], seed: str) -> Observer:
    """Make an observer who is right with a fixed probability, which test conditions can override."""
    generator = random.Random(seed)

    def answer(place: Place) -> str:
        stimulus, choices, expected = place.item
        chance = in_conditions.get(stimulus.condition, accuracy) if stimulus.phase == "test" else accuracy
        wrong = choices[(choices.index(expected) + generator.randrange(1, len(choices))) % len(choices)]
        return expected if generator.random() < chance else wrong

    return answer


@contextmanager
def simulation_pass(database: Database, study: Study) -> Iterator[str]:
    """Issue a pass to enrol as simulated, even in a draft. That takes the database, so no visitor can get one."""
    secret = new_secret()
    with database.write() as connection:
        connection.execute(simulation_passes.insert().values(hash=secret_hash(secret), study_id=study.id))
    try:
        yield secret
    finally:
        with database.write() as connection:
            connection.execute(simulation_passes.delete().where(simulation_passes.c.hash == secret_hash(secret)))
