"""Participants for tests: one in a real browser, and one over HTTP.

Both look the right answers up in the database, since the server does not give them out.
"""

import base64
import io

import numpy as np
import sqlalchemy as sa
from PIL import Image

from app.collection.courses import Courses
from app.collection.records import require_participant
from app.collection.simulation import Visitor
from app.store.schema import metadata
from app.store.tables.participants import block_starts, events
from app.store.tables.trials import observers, trials

PROLIFIC = {
    "platform": "prolific",
    "exits": {
        "finished": "DONE1",
        "criterion": "TRIED2",
        "declined": "NO3",
        "unsuitable": "SMALL4",
        "withdrew": "GONE5",
    },
}
LAST_PAGES = ("finished", "criterion", "withdrew", "declined", "unsuitable", "refused", "other_tab", "failed")

# The name of the text page that is up, or "choices" when an answer is wanted.
WAITING = """() => {
  const stage = document.getElementById("stage"), name = document.getElementById("page").dataset.page;
  if (!stage.hidden) return stage.matches(".with-choices:not(.with-feedback)") && "choices";
  return name !== "loading" && name !== "withdrawing" && name;
}"""
REMEMBERED = """name => {
  const setup = JSON.parse(document.getElementById("setup").textContent);
  const preview = !document.getElementById("preview").hidden;
  const key = `eyetoeye/${setup.study}/${preview ? "preview" : setup.person}/${name}`;
  return JSON.parse((preview ? sessionStorage : localStorage).getItem(key));
}"""


def prolific_id(number):
    return f"5f8d3a1b2c4e6f7a8b9c{number:04x}"


def prolific_query(number):
    return f"PROLIFIC_PID={prolific_id(number)}&STUDY_ID={'a' * 24}&SESSION_ID=b{number:023x}"


def always(phase, stimulus):
    return True


def never(phase, stimulus):
    return False


class PatientVisitor(Visitor):
    """Answers at once, but to the server it has taken an hour over each block."""

    def load_images(self, positions):
        super().load_images(positions)
        with self.database.write() as connection:
            theirs = block_starts.c.id == require_participant(connection, self.secret).id
            connection.execute(block_starts.update().where(theirs).values(uptime_s=block_starts.c.uptime_s - 3600))


def play_over_http(client, database, study, right=always, *, query="", trials=None, preview=False):
    """Enrol with `client` and answer to the end, or answer `trials` of them. Gives the `PatientVisitor`.

    `right(phase, stimulus)` says whether to answer correctly, or gives the category to answer with.
    """
    visitor = PatientVisitor(client, database, study)
    visitor.enrol(query=query, preview=preview)
    visitor.play(chooser(right), limit=trials)
    return visitor


def chooser(right):
    def answer(place):
        stimulus, choices, expected = place.item
        verdict = right(place.phase.name, stimulus)
        if isinstance(verdict, str):
            return verdict
        return expected if verdict else choices[(choices.index(expected) + 1) % len(choices)]

    return answer


class Player:
    """Takes the study in a Playwright page, by "mouse", "keyboard" or "touch". `given` maps positions to answers."""

    def __init__(self, page, database, right=always, by="mouse"):
        self.page, self.database, self.choose, self.by = page, database, chooser(right), by
        self.given = {}

    def waiting(self):
        # Not wait_for_function, which needs eval, and the content security policy forbids that.
        return self.page.evaluate(
            f"""async () => {{
              for (const end = Date.now() + 60_000; Date.now() < end; await new Promise(go => setTimeout(go, 4))) {{
                const name = ({WAITING})();
                if (name) return name;
              }}
              throw new Error("The page asked for nothing");
            }}"""
        )

    def remembered(self, name):
        return self.page.evaluate(REMEMBERED, name)

    def play(self, *, trials=None, until=()):
        """Go on to a last page, a page named in `until`, or for `trials` answers. Gives the page's name."""
        answered = 0
        while answered != trials:
            name = self.waiting()
            if name in LAST_PAGES or name in until:
                return name
            if name == "choices":
                self.answer()
                answered += 1
            else:
                self.press("#page .primary")
        return None

    def answer(self):
        position = self.remembered("shown")
        with self.database.read() as connection:
            participant = require_participant(connection, self.remembered("secret"))
            place = Courses().of(connection, participant).place(participant.progress)
        # The server may be some trials behind the browser, but never a block.
        place = place._replace(done=place.done + position - participant.answered - 1)
        self.given[position] = self.choose(place)
        button = place.item.choices.index(self.given[position])
        if self.by == "keyboard" and button < 9:
            self.page.keyboard.press(f"Digit{button + 1}")
        else:
            self.press(f"#buttons button:nth-child({button + 1})")
        # The buttons stay up until the next frame.
        self.page.evaluate("() => new Promise(requestAnimationFrame)")

    def press(self, selector):
        if self.by == "keyboard":
            for _ in range(50):
                if self.page.evaluate("selector => document.activeElement.matches(selector)", selector):
                    return self.page.keyboard.press("Enter")
                self.page.keyboard.press("Tab")
            raise AssertionError(f"Tab does not reach {selector}")
        centre = """selector => {
          const target = document.querySelector(selector);
          target.scrollIntoView({block: "nearest"});
          const box = target.getBoundingClientRect();
          return [box.x + box.width / 2, box.y + box.height / 2];
        }"""
        point = self.page.evaluate(centre, selector)
        return self.page.touchscreen.tap(*point) if self.by == "touch" else self.page.mouse.click(*point)


def play_in_browser(page, database, study, right=always, *, query="", by="mouse"):
    """From the link to the last page. Gives the `Player`."""
    page.goto(f"/s/{study.name}?{query}")
    player = Player(page, database, right, by)
    player.play()
    return player


def canvas_pixels(page):
    url = page.evaluate("document.getElementById('image').toDataURL()")
    return np.array(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGBA"))


def stored_trials(database, name="p001"):
    query = sa.select(trials).join(observers).where(observers.c.name == name).order_by(trials.c.id)
    with database.read() as connection:
        return connection.execute(query).all()


def exclusions(database):
    with database.read() as connection:
        return {row.name: row.exclusion for row in connection.execute(sa.select(observers))}


def all_rows(database, table):
    with database.read() as connection:
        return connection.execute(sa.select(table).order_by(*table.primary_key)).all()


def event_kinds(database):
    return [row.kind for row in all_rows(database, events)]


def everything_stored(database):
    return {table.name: all_rows(database, table) for table in metadata.sorted_tables}
