"""The image has its stated size, and the stage its stated colours, whatever the browser's settings."""

import io
import json
import math
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.collection.play import Player, stored_trials
from tests.support import wait_for

ZOOM_OF = """async cases => {
  const { pageZoom } = await import("/static/participant/zoom.js");
  return cases.map((sizes) => {
    for (const name in sizes) Object.defineProperty(window, name, { value: sizes[name], configurable: true });
    return pageZoom();
  });
}"""


def zoomed_browser(browser, profile, zoom, display_scale):
    """Chromium with its own zoom setting, as Ctrl and + make it, on a screen of 1920 by 1080 scaled pixels."""
    (profile / "Default").mkdir(parents=True)
    preferences = {"partition": {"default_zoom_level": {"x": math.log(zoom, 1.2)}}}
    (profile / "Default" / "Preferences").write_text(json.dumps(preferences))
    screen = f"{{{1920 * display_scale}x{1080 * display_scale} devicePixelRatio={display_scale}}}"
    return browser.browser_type.launch_persistent_context(
        profile,
        executable_path=shutil.which("chromium"),
        no_viewport=True,
        args=[f"--screen-info={screen}", "--window-size=1400,900"],
    )


def test_the_image_is_half_the_screen_at_any_zoom(browser, server, database, study, tmp_path):
    for number, (zoom, display_scale) in enumerate([(2 / 3, 1), (1.5, 1), (2, 2)], 1):
        with zoomed_browser(browser, tmp_path / f"profile{number}", zoom, display_scale) as context:
            page = context.pages[0]
            page.goto(f"{server.url}/s/polygons")
            pixel_ratio = page.evaluate("devicePixelRatio")
            assert pixel_ratio == pytest.approx(zoom * display_scale)
            player = Player(page, database, by="keyboard")
            assert player.play(until=["choices"]) == "choices"
            image_px, cross_px = (
                page.locator(part).evaluate("part => part.getBoundingClientRect().height") * pixel_ratio
                for part in ("#image", "#cross")
            )
            assert (image_px, cross_px) == pytest.approx((540 * display_scale, 32 * display_scale), abs=0.5)
            player.answer()
            [row] = wait_for(lambda name=f"p{number:03}": stored_trials(database, name))
            assert (row.drawn_screen_px, row.drawn_px) == (540 * display_scale, round(540 / zoom))


@pytest.mark.slow
def test_borders_and_side_panels_are_not_taken_for_zoom(page):
    page.goto("/healthz")
    cases = [
        (zoom, display_scale, width_px, taken_px)
        for zoom in (0.5, 0.8, 1, 1.1, 1.25, 2)
        for display_scale in (1, 1.25, 2)
        for width_px, taken_px in [(1280, 0), (1280, 16), (1920, 16), (1920, 56), (1920, 600)]
    ]
    windows = [
        {
            "outerWidth": width_px,
            "outerHeight": 1040,
            "innerWidth": round((width_px - taken_px) / zoom),
            "innerHeight": round((1040 - 95) / zoom),
            "devicePixelRatio": zoom * display_scale,
        }
        for zoom, display_scale, width_px, taken_px in cases
    ]
    found = page.evaluate(ZOOM_OF, windows)
    assert [(case, zoom) for case, zoom in zip(cases, found, strict=True) if zoom != case[0]] == []


def test_no_theme_recolours_the_stage(page, context, database, add_study):
    add_study(protocol={"background": "grey"})
    page.goto("/s/polygons")
    Player(page, database).play(until=["choices"])

    def shown(what):
        page.evaluate("what => document.getElementById('stage').className = `with-${what}`", what)
        return np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))

    plain = {what: shown(what) for what in ("cross", "image")}
    assert (plain["cross"][400, 640].tolist(), plain["cross"][10, 10].tolist()) == ([0, 0, 0], [128, 128, 128])
    page.emulate_media(forced_colors="active", color_scheme="dark")
    assert all(np.array_equal(shown(what), pixels) for what, pixels in plain.items())
    page.emulate_media(forced_colors="none")
    context.new_cdp_session(page).send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    assert all(np.array_equal(shown(what), pixels) for what, pixels in plain.items())
