// What this browser remembers of one participation.

/** Not `crypto.randomUUID`, which plain HTTP lacks. @param {number} bytes */
export function randomKey(bytes) {
  return Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export class Store {
  /**
   * @param {"localStorage" | "sessionStorage"} area
   * @param {string} prefix
   */
  constructor(area, prefix) {
    this.area = area;
    this.prefix = prefix;
  }

  /** @param {string} name */
  get(name) {
    try {
      return JSON.parse(window[this.area].getItem(`${this.prefix}/${name}`) ?? "null");
    } catch {
      return null;
    }
  }

  /**
   * @param {string} name
   * @param {unknown} value
   */
  set(name, value) {
    try {
      const key = `${this.prefix}/${name}`;
      if (value === null) window[this.area].removeItem(key);
      else window[this.area].setItem(key, JSON.stringify(value));
    } catch {
      // Storage is blocked or full. The study still runs, from memory.
    }
  }

  /**
   * Call back when another tab changes a value.
   * @param {string} name
   * @param {() => void} changed
   */
  watch(name, changed) {
    addEventListener("storage", ({ key }) => key === `${this.prefix}/${name}` && changed());
  }
}
