"""Files that jsPsych itself writes, in a real browser, for a session whose answers we know."""

import pytest

from tests.collection.axe import NODE_MODULES
from tests.imports.reading import read

PACKAGES = ("jspsych", "@jspsych/plugin-html-keyboard-response")
# The task, the animal, and the key that is pressed. None lets the time run out.
SESSION = [
    ("practice", "cat", "j"),
    ("test", "cat", " "),
    ("test", "dog", "j"),
    ("test", "dog", " "),
    ("test", "cat", None),
    ("test", "cat", " "),
]
EXPERIMENT = """(session) => {
  window.jsPsych = initJsPsych({on_finish: () => (window.isFinished = true)});
  const type = jsPsychHtmlKeyboardResponse;
  const trials = session.map(([task, animal, key], number) => ({
    data: {task, animal},
    timeline: [
      {type, stimulus: "+", choices: "NO_KEYS", trial_duration: 10},
      {
        type,
        stimulus: `<p id="trial-${number}">A "${animal}",\n drawn</p>`,
        trial_duration: key === null ? 10 : null,
        on_finish: (data) => (data.correct = data.response === {cat: " ", dog: "j"}[animal]),
      },
    ],
  }));
  jsPsych.run([{type, stimulus: "<p id='welcome'>Press a key</p>"}, ...trials]);
}"""


def test_its_csv_and_its_json_give_the_session(browser):
    scripts = [NODE_MODULES / package / "dist" / "index.browser.js" for package in PACKAGES]
    if not all(script.exists() for script in scripts):
        pytest.skip("jsPsych is not installed: run `npm install`")
    with browser.new_context() as context:
        page = context.new_page()
        for script in scripts:
            page.add_script_tag(path=script)
        page.evaluate(EXPERIMENT, SESSION)
        for shown, key in [("welcome", "j"), *((f"trial-{n}", key) for n, (*_, key) in enumerate(SESSION) if key)]:
            page.wait_for_selector(f"#{shown}")
            page.keyboard.press(key)
        page.wait_for_function("window.isFinished")
        files = {f"p1.{kind}": page.evaluate(f"jsPsych.data.get().{kind}()") for kind in ("csv", "json")}
        times_ms = page.evaluate("jsPsych.data.get().filter({task: 'test'}).values().map((row) => row.rt)")[1::2]

    for name, text in files.items():
        for responses in ({}, {"space": "cat", "j": "dog"}):
            found = read({name: text}, columns={"category": "animal"}, responses=responses)
            assert found.trials["response"].to_list() == ["cat", "dog", "cat", None, "cat"]
            assert found.scores == [1, 1, 0, 0, 1]
            assert found.trials["rt_ms"].to_list() == times_ms
