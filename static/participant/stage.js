// The screen during a block: a cross, one canvas that lasts the whole study, the buttons and the feedback.

import { buttonFor, keyFor } from "./keys.js";
import { byId, element, say } from "./pages.js";
import { pageZoom } from "./zoom.js";

const FULLSCREEN_WAIT_MS = 1000;
const MANY_BUTTONS = 8;
const MAX_SHARE_WITH_EARLIER = 0.42;
// A window this much wider than its screen is not a rounding of the zoom.
const TURNED_RATIO = 1.05;

const stage = byId("stage");
const canvas = /** @type {HTMLCanvasElement} */ (byId("image"));
const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const buttons = byId("buttons");

/** @type {((button: number, input: string, event: Event) => void) | null} */
let answer = null;
let pointerType = "mouse";

addEventListener("pointerdown", (event) => (pointerType = event.pointerType), true);
addEventListener("keydown", (event) => {
  // A held key must not press one button after another.
  if (event.repeat && (event.key === "Enter" || (event.key === " " && !stage.hidden))) event.preventDefault();
  const button = buttonFor(event);
  if (button !== null && button < buttons.children.length && !stage.hidden) answer?.(button, "keyboard", event);
});

/** @param {import("./block.js").Screen} screen */
export function show({ duration_ms, cross, image }) {
  stage.classList.toggle("with-cross", cross);
  stage.classList.toggle("with-image", image);
  stage.classList.toggle("with-choices", duration_ms === null);
}

export function clear() {
  stage.classList.remove("with-cross", "with-image", "with-choices", "with-feedback");
  byId("feedback").textContent = "";
}

export const isOnStage = () => !stage.hidden;

/**
 * Lay out the buttons while they are still hidden.
 * @param {string} prompt
 * @param {string[]} labels
 */
export function offer(prompt, labels) {
  byId("choose").textContent = prompt;
  buttons.replaceChildren(
    ...labels.map((label, index) => {
      const button = element("button", {}, label);
      if (keyFor(index)) button.dataset.key = keyFor(index);
      button.onclick = (event) => {
        const pointer = ["touch", "pen"].includes(pointerType) ? pointerType : "mouse";
        answer?.(index, event.detail ? pointer : "keyboard", event);
      };
      return button;
    }),
  );
  buttons.classList.toggle("many", labels.length > MANY_BUTTONS);
}

/** @param {string} background */
export function enterStage(background) {
  stage.dataset.background = background;
  clear();
  byId("paper").hidden = true;
  stage.hidden = false;
}

/** Put an empty box for each of these labels below the image, or none. @param {string[] | null} labels */
export function keepImagesInView(labels) {
  stage.classList.toggle("with-earlier", labels !== null);
  byId("earlier").hidden = labels === null;
  byId("earlier").replaceChildren(...(labels ?? []).map((label) => element("div", {}, element("strong", {}, label))));
}

/**
 * The newest goes first, where it is never scrolled out of view.
 * @param {ImageBitmap} image
 * @param {number | null} box
 */
export function keep(image, box) {
  const copy = element("canvas", { width: image.width, height: image.height });
  copy.getContext("2d")?.drawImage(image, 0, 0);
  byId("earlier").children[box ?? 0].firstElementChild?.after(copy);
}

/** Whether it worked. Some browsers lack it, some refuse, and some never answer. */
export async function goFullscreen() {
  if (!document.fullscreenElement) {
    const asked = document.documentElement.requestFullscreen?.().catch(() => {});
    await Promise.race([asked, new Promise((resolve) => setTimeout(resolve, FULLSCREEN_WAIT_MS))]);
  }
  return Boolean(document.fullscreenElement);
}

/** Put the image on the canvas while that is still hidden, pixel for pixel. @param {ImageBitmap} image */
export function prepare(image) {
  if (canvas.width !== image.width) canvas.width = image.width;
  if (canvas.height !== image.height) canvas.height = image.height;
  context.drawImage(image, 0, 0);
}

/**
 * Size the image and the cross as they would be at 100% zoom, and give the image's height. Unless the zoom or the
 * window has changed, a second call lays nothing out.
 * @param {number} screenShare
 */
export function fit(screenShare) {
  const zoom = pageZoom();
  const windowWidthPx = innerWidth * zoom;
  const windowHeightPx = innerHeight * zoom;
  // Safari on iPad reports the upright screen however it is held.
  const isTurned = windowWidthPx > screen.width * TURNED_RATIO;
  const screenPx = isTurned ? Math.min(screen.width, screen.height) : screen.height;
  const fitsPx = Math.min(windowHeightPx, (windowWidthPx * canvas.height) / canvas.width);
  let heightPx = Math.round(Math.min(screenPx * screenShare, fitsPx));
  // Beside earlier images it takes under half the window, at a whole multiple, which keeps one-pixel strokes sharp.
  if (stage.classList.contains("with-earlier")) {
    heightPx = Math.min(heightPx, Math.round(windowHeightPx * MAX_SHARE_WITH_EARLIER));
    heightPx -= heightPx > canvas.height ? heightPx % canvas.height : 0;
  }
  const pinch = window.visualViewport?.scale ?? 1;
  const cssPx = heightPx / (zoom * pinch);
  stage.style.setProperty("--unzoomed-px", `${1 / (zoom * pinch)}px`);
  canvas.style.height = `${cssPx}px`;
  return { drawn_px: Math.round(cssPx), drawn_screen_px: Math.round(cssPx * pinch * devicePixelRatio) };
}

/** @returns {Promise<{button: number, input: string, atMs: number}>} */
export function response() {
  byId("choices").focus({ preventScroll: true });
  return new Promise((resolve) => {
    answer = (button, input, event) => {
      answer = null;
      resolve({ button, input: event.isTrusted ? input : "script", atMs: event.timeStamp });
    };
  });
}

/**
 * @param {number} chosen
 * @param {number} right
 */
export function feedback(chosen, right) {
  const text = byId("feedback");
  text.className = chosen === right ? "correct" : "";
  text.textContent = chosen === right ? say("correct") : say("incorrect", { answer: buttons.children[right].textContent });
  buttons.children[chosen].className = "chosen";
  buttons.children[right].className = "answer";
  stage.classList.add("with-feedback");
}
