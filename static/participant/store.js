// What this browser remembers of one participation.

/** Not `crypto.randomUUID`, which plain HTTP lacks. @param {number} bytes */
export function randomKey(bytes) {
  return Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** The history's entry for this page. It outlasts a reload even where storage is blocked. */
export const tabMemory = {
  /** @param {string} key */
  has: (key) => key in (history.state ?? {}),
  /** @param {string} key */
  get: (key) => history.state?.[key] ?? null,
  /**
   * @param {string} key
   * @param {unknown} value
   */
  set(key, value) {
    const { [key]: _, ...others } = history.state ?? {};
    try {
      history.replaceState(value === null ? others : { ...others, [key]: value }, "");
    } catch {
      // Safari limits how often this may be done. The study still runs, from memory.
    }
  },
};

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
  key(name) {
    return `${this.prefix}/${name}`;
  }

  /** @param {string} name */
  get(name) {
    const key = this.key(name);
    try {
      return tabMemory.get(key) ?? JSON.parse(window[this.area].getItem(key) ?? "null");
    } catch {
      return null;
    }
  }

  /**
   * @param {string} name
   * @param {unknown} value
   */
  set(name, value) {
    const key = this.key(name);
    try {
      if (value === null) window[this.area].removeItem(key);
      else window[this.area].setItem(key, JSON.stringify(value));
      if (tabMemory.has(key)) tabMemory.set(key, null);
    } catch {
      // Storage is blocked or full.
      tabMemory.set(key, value);
    }
  }

  /**
   * Call back when another tab changes a value.
   * @param {string} name
   * @param {() => void} changed
   */
  watch(name, changed) {
    addEventListener("storage", ({ key }) => key === this.key(name) && changed());
  }
}
