// Trials and events on their way to the server, in order. Each stays in the browser's storage until it is
// acknowledged, so nothing depends on the page being told that it is closing.

const MAX_TRIALS = 500;
const MAX_EVENTS = 100;
const YEAR_MS = 365 * 86_400_000;

export class Outbox {
  /** @type {{position: number}[]} */
  trials = [];
  /** @type {{key: string, kind: string, answered: number, at: number}[]} */
  events = [];
  /** @type {Promise<void> | null} */
  sending = null;
  answered = 0;
  logged = 0;
  open = false;

  /**
   * @param {import("./server.js").Server} server
   * @param {import("./store.js").Store} store
   * @param {string} tab
   * @param {(error: unknown) => void} failed
   */
  constructor(server, store, tab, failed) {
    this.server = server;
    this.store = store;
    this.tab = tab;
    this.failed = failed;
  }

  /** Take over what an earlier visit left unsent. */
  resume() {
    Object.assign(this, this.store.get("unsent"));
    this.open = true;
    this.send();
  }

  /** Another tab has the storage now. */
  close() {
    this.open = false;
  }

  /** @param {{position: number} & Record<string, unknown>} trial */
  addTrial(trial) {
    this.answered = trial.position;
    this.trials.push(trial);
    this.send();
  }

  /** @param {string} kind */
  log(kind) {
    if (!this.open) return;
    this.events.push({ key: `${this.tab}-${this.logged++}`, kind, answered: this.answered, at: Date.now() });
    this.send();
  }

  /** After a refusal, which would otherwise block the way for ever. The server asks for these trials again. */
  discard() {
    this.trials = [];
    this.events = [];
    this.log("refused");
  }

  /** Resolves when the server holds everything. */
  async drained() {
    while (this.sending) await this.sending;
  }

  get isEmpty() {
    return !this.trials.length && !this.events.length;
  }

  send() {
    if (!this.open) return;
    const { trials, events, answered } = this;
    this.store.set("unsent", { trials, events, answered });
    if (this.sending || this.isEmpty) return;
    // After a failure `sending` stays rejected, so nothing more goes out and `drained` never claims success.
    this.sending = this.deliver();
    this.sending.catch(this.failed);
  }

  async deliver() {
    let eventsSent = 0;
    const { stored } = await this.server.ask("/p/trials", () => {
      const events = this.events.slice(0, MAX_EVENTS).map(({ at, ...event }) => ({
        ...event,
        ago_ms: Math.min(Math.max(Date.now() - at, 0), YEAR_MS),
      }));
      eventsSent = events.length;
      return { tab: this.tab, trials: this.trials.slice(0, MAX_TRIALS), events };
    });
    this.trials = this.trials.filter(({ position }) => position > stored);
    this.events.splice(0, eventsSent);
    this.sending = null;
    this.send();
  }
}
