"""How long images really stay up, in eyetoeye and in jsPsych, in the same Chromium.

Run `npm install`, then `python benchmarks/timing.py`. These are a browser's estimates, not a photodiode's readings.
"""

import argparse
import base64
import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, pairwise, product
from pathlib import Path
from typing import NamedTuple

import psutil
from harness import new_site
from playwright.sync_api import Page, sync_playwright

from app.studies.stimuli import stored_pngs

NODE_MODULES = Path(__file__).parents[1] / "node_modules"
JSPSYCH_PACKAGES = (
    "jspsych",
    *(f"@jspsych/plugin-{name}" for name in ("preload", "html-keyboard-response", "image-keyboard-response")),
)
DURATIONS_MS = (50, 100, 500)
FIXATION_MS = 150
PATIENCE_MS = 3000
STIMULUS = {"eyetoeye": "#image", "jspsych": "#jspsych-image-keyboard-response-stimulus"}

# It shares nothing with either tool. A ResizeObserver fires after every animation-frame callback and before the
# paint, so it sees what is about to be drawn. It also answers each trial, at a varying point between two frames.
OBSERVER = """([selector, trials, patienceMs]) => {
  window.samples = new Promise((resolve) => {
    const samples = [], probe = document.documentElement.appendChild(document.createElement("div"));
    let frameMs = null, ended = 0, missed;
    Object.assign(probe.style, { position: "fixed", height: "1px" });
    requestAnimationFrame(function tick(timestamp) {
      frameMs = timestamp;
      probe.style.width = probe.style.width === "1px" ? "2px" : "1px";
      requestAnimationFrame(tick);
    });
    const send = (type) =>
      document.body.dispatchEvent(new KeyboardEvent(type, { key: "1", code: "Digit1", bubbles: true }));
    const answer = () => {
      setTimeout(() => ["keydown", "keyup"].forEach(send), 20 + ((ended * 7) % 17));
      if (++ended === trials) resolve(samples);
      // On a busy machine an image can come and go between two frames.
      missed = setTimeout(answer, patienceMs);
    };
    missed = setTimeout(answer, 5 * patienceMs);
    new ResizeObserver(() => {
      const shown = Boolean(document.querySelector(selector)?.checkVisibility({ visibilityProperty: true }));
      if (shown) clearTimeout(missed);
      else if (samples.at(-1)?.[1]) answer();
      if (frameMs !== null) samples.push([frameMs, shown]);
    }).observe(probe);
  });
}"""

# Preloaded images, hidden after `stimulus_duration`.
JSPSYCH_STUDY = """([images, fixationMs, exposureMs]) => {
  const trials = images.flatMap((stimulus) => [
    { type: jsPsychHtmlKeyboardResponse, stimulus: "+", choices: "NO_KEYS", trial_duration: fixationMs },
    { type: jsPsychImageKeyboardResponse, stimulus, stimulus_duration: exposureMs, stimulus_height: 400 },
  ]);
  initJsPsych().run([{ type: jsPsychPreload, images }, ...trials]);
}"""


class Timing(NamedTuple):
    trials: int
    # From the first frame with the image to the first without it was the planned number of refreshes.
    exact: int
    # Exact, and the page was called for every one of those refreshes as well.
    every_frame: int
    mean_ms: float
    sd_ms: float
    worst_error_ms: float


def summarise(samples: list[tuple[float, bool]], planned_ms: int, trials: int) -> Timing:
    frame_ms = statistics.median(later[0] - earlier[0] for earlier, later in pairwise(samples))
    planned_frames = round(planned_ms / frame_ms)
    runs = [(shown, [at_ms for at_ms, _ in run]) for shown, run in groupby(samples, key=lambda sample: sample[1])]
    exposures = [(after[0] - frames[0], len(frames)) for (shown, frames), (_, after) in pairwise(runs) if shown]
    exact = [frames for duration_ms, frames in exposures if round(duration_ms / frame_ms) == planned_frames]
    # An image that was never painted had an exposure of nothing.
    durations_ms = [duration_ms for duration_ms, _ in exposures] + [0] * (trials - len(exposures))
    worst_ms = max(abs(duration_ms - planned_ms) for duration_ms in durations_ms)
    spread = statistics.mean(durations_ms), statistics.stdev(durations_ms), worst_ms
    return Timing(trials, len(exact), exact.count(planned_frames), *spread)


def start_ours(page: Page, url: str, trials: int) -> None:
    page.goto(url)
    for button in ("I agree to take part", "Continue"):
        page.get_by_role("button", name=button).click()
    page.evaluate(OBSERVER, [STIMULUS["eyetoeye"], trials, PATIENCE_MS])
    page.get_by_role("button", name="Start").click()


def start_jspsych(page: Page, pngs: list[bytes], exposure_ms: int) -> None:
    page.set_content("<!doctype html><body></body>")
    page.add_style_tag(path=NODE_MODULES / "jspsych/css/jspsych.css")
    for package in JSPSYCH_PACKAGES:
        page.add_script_tag(path=NODE_MODULES / package / "dist/index.browser.min.js")
    page.evaluate(OBSERVER, [STIMULUS["jspsych"], len(pngs), PATIENCE_MS])
    images = [f"data:image/png;base64,{base64.b64encode(png).decode()}" for png in pngs]
    page.evaluate(JSPSYCH_STUDY, [images, FIXATION_MS, exposure_ms])


@contextmanager
def busy_cores(cores: int) -> Iterator[None]:
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(cores)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=60, choices=range(4, 501, 4), metavar="N", help="a multiple of 4")
    trials = parser.parse_args().trials
    if not (NODE_MODULES / "jspsych").exists():
        sys.exit("jsPsych is not installed: run `npm install`.")
    cores = len(psutil.Process().cpu_affinity()) if sys.platform == "linux" else psutil.cpu_count() or 1
    figures: dict[str, float] = {}
    with new_site() as site, sync_playwright() as playwright:
        site.serve()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        version = json.loads((NODE_MODULES / "jspsych/package.json").read_text())["version"]
        print(f"Chromium {browser.version}, jsPsych {version}, {cores} cores, {trials} trials a row")
        print(
            f"{'Planned':>8}  {'Cores':<6}{'Tool':<10}{'Exact':>6}{'Every frame':>13}{'Mean':>8}{'SD':>7}{'Worst':>7}"
        )
        for planned_ms in DURATIONS_MS:
            study = site.open_study(
                f"exposure-{planned_ms}",
                fixation_ms=FIXATION_MS,
                exposure_ms=planned_ms,
                correct_feedback_ms=0,
                incorrect_feedback_ms=0,
                fullscreen=False,
                training={"block_trials": trials, "max_blocks": 1},
            )
            with site.database.read() as connection:
                pngs = list(stored_pngs(connection, study.id).values())[:trials]
            for load, tool in product(("idle", "busy"), STIMULUS):
                with (
                    browser.new_context(viewport={"width": 1280, "height": 800}) as context,
                    busy_cores(cores if load == "busy" else 0),
                ):
                    page = context.new_page()
                    if tool == "eyetoeye":
                        start_ours(page, f"{site.url}/s/{study.name}", trials)
                    else:
                        start_jspsych(page, pngs, planned_ms)
                    timing = summarise(page.evaluate("window.samples"), planned_ms, trials)
                print(
                    f"{planned_ms:>5} ms  {load:<6}{tool:<10}{timing.exact:>6}{timing.every_frame:>13}"
                    f"{timing.mean_ms:>8.1f}{timing.sd_ms:>7.1f}{timing.worst_error_ms:>7.1f}",
                    flush=True,
                )
                name = f"{tool}_{planned_ms}ms_{load}"
                figures[f"{name}_exact_share"] = round(timing.exact / trials, 4)
                figures[f"{name}_every_frame_share"] = round(timing.every_frame / trials, 4)
                figures[f"{name}_sd_ms"] = round(timing.sd_ms, 2)
    print(json.dumps({"exact_share_500ms": figures["eyetoeye_500ms_busy_exact_share"], **figures}))


if __name__ == "__main__":
    main()
