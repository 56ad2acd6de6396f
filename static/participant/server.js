// Requests that are repeated until they are answered. The server makes repeating harmless.

const TIMEOUT_MS = 30_000;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 5000;
const REFUSALS = [401, 403, 404, 409, 413, 422];

export class Refused extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export class Server {
  reachable = true;
  /** @type {(reachable: boolean) => void} */
  onReachable = () => {};

  constructor(secret = "") {
    this.secret = secret;
  }

  /**
   * A GET, or a POST of `body`. If that is a function, it is asked anew for each attempt.
   * @param {string} path
   * @param {object} [body]
   * @returns {Promise<any>} The answer's JSON.
   */
  async ask(path, body) {
    for (let attempt = 0; ; attempt += 1) {
      const answer = await this.attempt(path, typeof body === "function" ? body() : body, attempt).catch(() => null);
      if (this.reachable !== Boolean(answer)) this.onReachable((this.reachable = Boolean(answer)));
      if (answer instanceof Refused) throw answer;
      if (answer) return answer;
      // Spread out, so that a restarted server is not met by everyone at once.
      const waitMs = Math.min(FIRST_WAIT_MS * 2 ** attempt, LONGEST_WAIT_MS) * (0.5 + Math.random() / 2);
      await new Promise((resolve) => setTimeout(resolve, waitMs));
    }
  }

  /**
   * @param {string} path
   * @param {object | undefined} body
   * @param {number} attempt
   */
  async attempt(path, body, attempt) {
    const controller = new AbortController();
    // Longer each time, so that a large image gets through a slow line in the end.
    const timer = setTimeout(() => controller.abort(), TIMEOUT_MS * Math.min(attempt + 1, 4));
    try {
      const response = await fetch(path, {
        method: body ? "POST" : "GET",
        headers: { "Content-Type": "application/json", "X-Participant": this.secret },
        body: body && JSON.stringify(body),
        signal: controller.signal,
      });
      // A proxy's error page or a hotel's login page is not JSON, and so counts as no answer.
      const json = await response.json();
      if (response.ok) return json;
      return REFUSALS.includes(response.status) && json.detail ? new Refused(response.status, json.detail) : null;
    } finally {
      clearTimeout(timer);
    }
  }
}
