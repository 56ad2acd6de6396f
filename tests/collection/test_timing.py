"""The frame loop under a made-up clock, and what happens when the participant looks away."""

import pytest

from tests.collection.play import Player, event_kinds, stored_trials

HOLDS = """async cases => {
  const { Frames } = await import("/static/participant/frames.js");
  const results = [];
  for (const [hz, durationMs, roundingMs, dropped] of cases) {
    let frame = 1234, dropAt = -1;
    const frames = new Frames(async () => {
      frame += frame === dropAt ? 1 + dropped : 1;
      return Math.round((frame * 1000) / hz / roundingMs) * roundingMs;
    });
    await frames.calibrate();
    await frames.hold(750);
    const first = frame;
    dropAt = first + 1;
    results.push({ ...(await frames.hold(durationMs)), refreshes: frame - first });
  }
  return results;
}"""
SET_HIDDEN = """hidden => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
# Refreshes for 10, 50, 100 and 500 ms.
NEAREST = {30: (1, 2, 3, 15), 60: (1, 3, 6, 30), 75: (1, 4, 8, 38), 120: (1, 6, 12, 60), 144: (1, 7, 14, 72)}


def test_exposures_end_on_the_nearest_frame_at_any_refresh_rate(page):
    page.goto("/healthz")
    # Chromium gives timestamps to 0.1 ms, and other browsers to 1 ms.
    for rounding_ms in (0.1, 1):
        for hz, expected in NEAREST.items():
            results = page.evaluate(HOLDS, [[hz, duration_ms, rounding_ms, 0] for duration_ms in (10, 50, 100, 500)])
            assert [(each["refreshes"], each["frames"]) for each in results] == [(n, n) for n in expected], hz
            assert results[-1]["frame_ms"] == pytest.approx(1000 / hz, rel=0.01)

    [result] = page.evaluate(HOLDS, [[60, 500, 0.1, 2]])
    assert (result["refreshes"], result["frames"]) == (30, 28)
    assert result["offset_ms"] - result["onset_ms"] == pytest.approx(500, abs=0.11)
    assert result["longest_frame_gap_ms"] == pytest.approx(50, abs=0.11)


def test_looking_away_pauses_before_the_next_image(page, database, add_study):
    add_study(protocol={"training": {"block_trials": 4}})
    page.goto("/s/polygons")
    player = Player(page, database)
    # Hidden in the very frame in which the first image appears.
    page.evaluate(f"""() => new MutationObserver((_, observer) => {{
      if (!document.getElementById("stage").matches(".with-image")) return;
      observer.disconnect();
      [true, false].forEach({SET_HIDDEN});
    }}).observe(document.getElementById("stage"), {{ attributes: true }})""")
    player.play(trials=1)
    assert player.waiting() == "paused"
    for position, look_away in [
        (
            2,
            lambda: page.evaluate(
                "async () => { await document.exitFullscreen(); await new Promise(requestAnimationFrame) }"
            ),
        ),
        (3, lambda: page.keyboard.press("Escape")),
    ]:
        player.play(until=["choices"])
        look_away()
        player.answer()
        assert (player.waiting(), player.remembered("shown")) == ("paused", position)
    player.play(trials=1)
    player.play(until=["block"])
    assert [(row.visible, row.shown_twice) for row in stored_trials(database)] == [(False, False), *[(True, False)] * 3]
    assert {"hidden", "visible", "fullscreen_left", "paused"} <= set(event_kinds(database))


@pytest.mark.parametrize(
    "stand_in", ["undefined", "() => Promise.reject(new TypeError())", "() => new Promise(() => {})"]
)
def test_the_study_goes_on_without_fullscreen(page, database, add_study, stand_in):
    add_study(protocol={"training": {"block_trials": 4}})
    page.add_init_script(f"Element.prototype.requestFullscreen = {stand_in}")
    page.goto("/s/polygons")
    player = Player(page, database)
    player.play(trials=4)
    player.play(until=["block"])
    assert [row.fullscreen for row in stored_trials(database)] == [False] * 4
    assert "fullscreen_refused" in event_kinds(database)


def test_no_trial_starts_without_its_image_and_one_canvas_serves_all(page, database, study):
    held = []
    page.route("**/p/images/*", lambda route: held.append(route), times=1)
    page.goto("/s/polygons")
    player = Player(page, database)
    player.play(until=["instructions"])
    canvas = page.query_selector("canvas")
    player.press("#page .primary")
    page.wait_for_timeout(300)
    assert page.locator("#page").get_attribute("data-page") == "loading" and not page.locator("#page button").count()
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    player.play(until=["block"])

    # From here to the block's end, nothing is fetched or decoded.
    page.evaluate("window.createImageBitmap = null")
    asked = []
    page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    player.play(trials=7)
    assert player.waiting() == "choices" and set(asked) == {"trials"}
    assert canvas.evaluate("canvas => canvas.isConnected") and page.locator("canvas, img").count() == 1
