// One block: fetch and decode its images, then play its trials' screens with no need of the network.

import { byId, choose, element, heading, paragraph, say, show } from "./pages.js";
import * as stage from "./stage.js";

/**
 * These are the types of app/collection/steps.py.
 * @typedef {{word: string, values: Record<string, number>}} Saying
 * @typedef {{duration_ms: number | null, cross: boolean, image: boolean}} Screen
 * @typedef {{position: number, screens: Screen[], labels: (string | Saying)[], answer: number | null}} Trial
 *
 * @typedef {object} Look
 * @property {number} image_height
 * @property {string} background
 * @property {boolean} fullscreen
 * @property {number} correct_feedback_ms
 * @property {number} incorrect_feedback_ms
 *
 * @typedef {object} Block
 * @property {Saying} heading
 * @property {Saying[]} introduction
 * @property {Saying} prompt
 * @property {Look} look
 * @property {Trial[]} trials
 * @property {Trial[] | null} earlier
 * @property {number} streak
 * @property {number | null} streak_to_end
 */

/** @param {string | Saying} text */
const said = (text) => (typeof text === "string" ? text : say(text.word, text.values));

export class Runner {
  /** Whether to stop before the next image. */
  interrupted = false;
  wasHidden = false;
  /** The last trial whose image an earlier visit showed. */
  shownEarlier = 0;

  /**
   * @param {import("./server.js").Server} server
   * @param {import("./outbox.js").Outbox} outbox
   * @param {import("./store.js").Store} store
   * @param {import("./frames.js").Frames} frames
   */
  constructor(server, outbox, store, frames) {
    this.server = server;
    this.outbox = outbox;
    this.store = store;
    this.frames = frames;

    /** @param {string} kind */
    const interrupt = (kind) => {
      if (!stage.isOnStage()) return;
      this.interrupted = true;
      outbox.log(kind);
    };
    document.addEventListener("visibilitychange", () => {
      this.wasHidden ||= document.hidden;
      if (document.hidden && stage.isOnStage()) interrupt("hidden");
      else outbox.log(document.hidden ? "away" : "visible");
    });
    document.addEventListener("fullscreenchange", () => document.fullscreenElement || interrupt("fullscreen_left"));
    addEventListener("keydown", ({ key, repeat }) => key === "Escape" && !repeat && interrupt("paused"));
    for (const kind of ["blur", "focus"]) addEventListener(kind, () => stage.isOnStage() && outbox.log(kind));
  }

  /** @param {Block} block */
  async run(block) {
    const { look, prompt, trials } = block;
    const earlier = block.earlier ?? [];
    const images = await this.load([...earlier, ...trials]);
    stage.keepImagesInView(block.earlier ? trials[0].labels.map(said) : null);
    earlier.forEach(({ answer }, index) => stage.keep(images[index], answer));
    await this.startFrom("block", [heading(said(block.heading)), ...block.introduction.map(said).map(paragraph)], "start", look);

    let { streak } = block;
    for (const [index, trial] of trials.entries()) {
      const image = images[earlier.length + index];
      stage.offer(say(prompt.word, { ...prompt.values, streak }), trial.labels.map(said));
      let button;
      while ((button = await this.play(trial, image, look)) === null) {
        await this.startFrom("paused", [heading(say("paused"))], "proceed", look);
      }
      await this.feedback(button, trial.answer, look);
      if (block.earlier) stage.keep(image, trial.answer);
      // The server counts the streak too, and so knows where the next block starts.
      streak = button === trial.answer ? streak + 1 : 0;
      if (streak === block.streak_to_end) break;
    }
    for (const image of images) image.close();
  }

  /**
   * Bitmaps stay decoded in memory, unlike images, which a browser may drop from its cache.
   * @param {{position: number}[]} trials
   */
  async load(trials) {
    const progress = element("progress", { max: trials.length, value: 0, ariaLabel: say("loading") });
    show("loading", paragraph(say("loading")), progress);
    /** @type {ImageBitmap[]} */
    const images = [];
    for (let next = trials[0]; next; next = trials[images.length]) {
      for (const encoded of (await this.server.ask(`/p/images/${next.position}`)).images) {
        const png = new Blob([Uint8Array.from(atob(encoded), (byte) => byte.charCodeAt(0))]);
        progress.value = images.push(await createImageBitmap(png, { colorSpaceConversion: "none" }));
      }
    }
    return images;
  }

  /**
   * Wait on a page for its button, then take the stage.
   * @param {string} name
   * @param {Node[]} content
   * @param {string} word
   * @param {Look} look
   */
  async startFrom(name, content, word, look) {
    const pressed = choose(name, content, word);
    byId("page").querySelector("button")?.focus();
    await pressed;
    this.interrupted = false;
    stage.enterStage(look.background);
    if (look.fullscreen && !(await stage.goFullscreen())) this.outbox.log("fullscreen_refused");
    await this.frames.calibrate();
  }

  /**
   * Show a trial's screens and store its answer. Gives the button, or null if the participant went away before the image.
   * @param {Trial} trial
   * @param {ImageBitmap} image
   * @param {Look} look
   */
  async play({ position, screens }, image, look) {
    const { frames, store, outbox } = this;
    stage.prepare(image);
    stage.fit(look.image_height);
    /** What was measured while the image was up. */
    let shown = null;
    for (const screen of screens) {
      // The study has ended here, or gone on in another tab.
      if (!shown && !outbox.open) await new Promise(() => {});
      if (!shown && this.interrupted) return null;

      const onsetMs = frames.nowMs;
      stage.show(screen);
      const answered = screen.duration_ms === null ? stage.response() : null;
      const hold = () => (answered ? frames.holdUntil(answered) : frames.hold(screen.duration_ms ?? 0));
      if (screen.image) {
        // Sized again, since they may have zoomed during an earlier screen.
        const before = { ...stage.fit(look.image_height), fullscreen: Boolean(document.fullscreenElement) };
        this.wasHidden = document.hidden;
        store.set("shown", position);
        shown = { ...before, ...(await hold()), visible: !this.wasHidden, shown_twice: position <= this.shownEarlier };
      } else if (!answered) await hold();

      if (answered) {
        const { button, input, atMs } = await answered;
        // Stored before any feedback, so that a reload cannot buy a second try.
        outbox.addTrial({ position, button, input, rt_ms: Math.max(0, atMs - onsetMs), ...shown });
        // No frames were counted while the choices were up alone.
        if (!screen.image) await frames.begin();
        return button;
      }
    }
    throw new Error("The trial has no screen that takes an answer.");
  }

  /**
   * @param {number} button
   * @param {number | null} answer
   * @param {Look} look
   */
  async feedback(button, answer, look) {
    if (answer !== null) {
      stage.feedback(button, answer);
      await this.frames.hold(button === answer ? look.correct_feedback_ms : look.incorrect_feedback_ms);
    }
    stage.clear();
  }
}
