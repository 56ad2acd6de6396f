// Durations counted in display frames. The clock is passed in, so that any refresh rate can be tested.

/** @typedef {() => Promise<number>} Clock Resolves inside the next animation frame, before it is painted. */

const REMEMBERED_INTERVALS = 120;
// The most that the server takes: hours of looking at one image.
const MAX_FRAMES = 1_000_000;
// A duration halfway between two counts of frames takes the longer, and does not flip with the display's jitter.
const TIE_BREAK_FRAMES = 0.05;

export class Frames {
  /** @param {Clock} clock */
  constructor(clock) {
    this.clock = clock;
    /** @type {number[]} */
    this.intervals = [];
    /** The timestamp of the current frame. */
    this.nowMs = 0;
  }

  /** Wait for a frame after a spell in which nobody was counting. */
  async begin() {
    this.nowMs = await this.clock();
  }

  /** Wait for the next frame, and give the time since the last. */
  async tick() {
    const before = this.nowMs;
    await this.begin();
    const gapMs = this.nowMs - before;
    if (gapMs > 0) this.intervals = [...this.intervals.slice(1 - REMEMBERED_INTERVALS), gapMs];
    return gapMs;
  }

  /** Measure the display afresh: fullscreen may have moved the page to another one. */
  async calibrate(count = 15) {
    this.intervals = [];
    await this.begin();
    while (this.intervals.length < count) await this.tick();
  }

  /** A mean, since browsers round timestamps; of those near the median, since frames get dropped. */
  get frameMs() {
    const sorted = [...this.intervals].sort((a, b) => a - b);
    const median = sorted[(sorted.length - 1) >> 1];
    const usual = sorted.filter((gapMs) => Math.abs(gapMs - median) < median / 2);
    return usual.reduce((sum, gapMs) => sum + gapMs) / usual.length;
  }

  /**
   * Leave the current frame's picture up until the frame nearest to `durationMs` later. It goes by timestamps, so a
   * dropped frame does not make it longer.
   * @param {number} durationMs
   */
  async hold(durationMs) {
    const { nowMs: onsetMs, frameMs } = this;
    const wanted = durationMs && Math.max(1, Math.round(durationMs / frameMs + TIE_BREAK_FRAMES));
    let frames = 0;
    let longestGapMs = 0;
    while (this.nowMs - onsetMs < (wanted - 0.5) * frameMs) {
      longestGapMs = Math.max(longestGapMs, await this.tick());
      frames += 1;
    }
    return { onset_ms: onsetMs, offset_ms: this.nowMs, frames, frame_ms: frameMs, longest_frame_gap_ms: longestGapMs };
  }

  /** As `hold`, until the first frame after something has happened. @param {Promise<unknown>} event */
  async holdUntil(event) {
    const { nowMs: onsetMs, frameMs } = this;
    let waiting = true;
    let frames = 0;
    let longestGapMs = 0;
    event.then(() => (waiting = false));
    while (waiting) {
      longestGapMs = Math.max(longestGapMs, await this.tick());
      frames = Math.min(frames + 1, MAX_FRAMES);
    }
    return { onset_ms: onsetMs, offset_ms: this.nowMs, frames, frame_ms: frameMs, longest_frame_gap_ms: longestGapMs };
  }
}
