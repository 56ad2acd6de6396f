// One block: fetch and decode its images, then run its trials with no need of the network.

import { byId, choose, element, heading, paragraph, say, show } from "./pages.js";
import * as stage from "./stage.js";

/**
 * @typedef {object} Block
 * @property {"training" | "test"} phase
 * @property {number} block
 * @property {number} blocks
 * @property {boolean} resumed
 * @property {boolean} can_reject
 * @property {number | null} last_correct
 * @property {number} needed
 * @property {number} training_trials
 * @property {string[]} labels
 * @property {Record<string, any>} protocol
 * @property {{position: number, answer: number | null}[]} trials
 * @property {number | null} streak Right answers in a row so far, if a streak ends the block.
 * @property {{position: number, answer: number}[]} earlier
 */

/** @param {Block} step */
function introduction(step) {
  const { phase, block, blocks, resumed, last_correct: correct, needed, training_trials: total } = step;
  const lines = [];
  if (correct !== null) lines.push(say("score", { correct, total, percent: Math.floor((100 * correct) / total) }));
  if (resumed) lines.push(say("resumed"));
  else if (phase === "training") lines.push(say("goal", { needed, total }));
  else lines.push(say(block === 1 ? "test_begins" : "rest"));
  if (step.can_reject) lines.push(say("may_reject"));
  return [heading(say(`${phase}_block`, { block, blocks })), ...lines.map(paragraph)];
}

/** @param {Block} step */
function problemIntroduction({ block, blocks, resumed, last_correct: correct, needed }) {
  const lines = correct === null ? [] : [say(correct < needed ? "unsolved" : "solved")];
  lines.push(resumed ? say("resumed") : say("problem_goal", { needed }));
  return [heading(say("problem", { block, blocks })), ...lines.map(paragraph)];
}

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

  /** @param {Block} step */
  async run(step) {
    // As this page had it when its words were recorded. They may have been edited since.
    if (step.can_reject) step.labels[step.labels.length - 1] = say("none_of_these");
    const images = await this.load([...step.earlier, ...step.trials]);
    if (step.streak !== null) return this.runProblem(step, step.streak, images);
    await this.startFrom("block", introduction(step), "start", step);
    for (const [index, trial] of step.trials.entries()) {
      while (!(await this.trial(trial, images[index], step.protocol))) {
        await this.startFrom("paused", [heading(say("paused"))], "proceed", step);
      }
      images[index].close();
    }
  }

  /**
   * A block that ends with a streak. The server counts it too, and so knows where the next block starts.
   * @param {Block} step
   * @param {number} streak
   * @param {ImageBitmap[]} images
   */
  async runProblem(step, streak, images) {
    const { earlier, needed, protocol } = step;
    stage.keepImagesInView(step.labels);
    earlier.forEach(({ answer }, index) => stage.keep(images[index], answer));
    await this.startFrom("block", problemIntroduction(step), "start", step);
    for (const [index, trial] of step.trials.entries()) {
      const image = images[earlier.length + index];
      byId("choose").textContent = say("choose_now", { streak, needed });
      if (!this.outbox.open) await new Promise(() => {});
      if (this.interrupted) await this.startFrom("paused", [heading(say("paused"))], "proceed", step);
      streak = (await this.untimedTrial(trial, image, protocol)) ? streak + 1 : 0;
      stage.keep(image, trial.answer ?? 0);
      if (streak === needed) break;
    }
    for (const image of images) image.close();
  }

  /**
   * Gives whether the answer was right.
   * @param {Block["trials"][number]} trial
   * @param {ImageBitmap} image
   * @param {Block["protocol"]} protocol
   */
  async untimedTrial({ position, answer }, image, protocol) {
    const { frames, store, outbox } = this;
    stage.prepare(image);
    const before = { ...stage.fit(protocol.image_height), shown_twice: position <= this.shownEarlier };
    const fullscreen = Boolean(document.fullscreenElement);
    this.wasHidden = document.hidden;
    store.set("shown", position);
    const answered = stage.response();
    const exposure = await frames.holdUntil(answered);
    const { button, input, atMs } = await answered;
    const shown = { ...exposure, ...before, visible: !this.wasHidden, fullscreen };
    outbox.addTrial({ position, button, input, rt_ms: Math.max(0, atMs - exposure.onset_ms), ...shown });
    await this.feedback(button, answer, protocol);
    return button === answer;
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
   * @param {Block} step
   */
  async startFrom(name, content, word, { labels, protocol }) {
    const pressed = choose(name, content, word);
    byId("page").querySelector("button")?.focus();
    await pressed;
    this.interrupted = false;
    stage.enterStage(labels, protocol.background);
    if (protocol.fullscreen && !(await stage.goFullscreen())) this.outbox.log("fullscreen_refused");
    await this.frames.calibrate();
  }

  /**
   * Gives false, having shown no image, if the participant has been away.
   * @param {Block["trials"][number]} trial
   * @param {ImageBitmap} image
   * @param {Block["protocol"]} protocol
   */
  async trial({ position, answer }, image, protocol) {
    const { frames, store, outbox } = this;
    // The study has ended here, or gone on in another tab.
    if (!outbox.open) await new Promise(() => {});
    if (this.interrupted) return false;
    stage.prepare(image);
    stage.fit(protocol.image_height);
    const shownTwice = position <= this.shownEarlier;
    stage.display("cross");
    await frames.hold(protocol.fixation_ms);
    if (this.interrupted || !outbox.open) return false;

    this.wasHidden = document.hidden;
    const fullscreen = Boolean(document.fullscreenElement);
    // Again, since they may have zoomed during the cross.
    const size = stage.fit(protocol.image_height);
    stage.display("image");
    store.set("shown", position);
    const exposure = await frames.hold(protocol.exposure_ms);
    const visible = !this.wasHidden;
    const { button, input, atMs } = await stage.response();

    // Stored before any feedback, so that a reload cannot buy a second try.
    const shown = { ...exposure, ...size, visible, fullscreen, shown_twice: shownTwice };
    outbox.addTrial({ position, button, input, rt_ms: Math.max(0, atMs - exposure.offset_ms), ...shown });
    await frames.begin();
    await this.feedback(button, answer, protocol);
    return true;
  }

  /**
   * @param {number} button
   * @param {number | null} answer
   * @param {Block["protocol"]} protocol
   */
  async feedback(button, answer, protocol) {
    if (answer !== null) {
      stage.feedback(button, answer);
      await this.frames.hold(button === answer ? protocol.correct_feedback_ms : protocol.incorrect_feedback_ms);
      stage.clearFeedback();
    }
    stage.display("nothing");
  }
}
