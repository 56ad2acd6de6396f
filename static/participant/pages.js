// The pages of text between blocks. Words go in as text; the only HTML is what the server rendered from Markdown.

/** @typedef {{code: string, url: string}} Exit */
/** @typedef {{name: string, prompt: string, kind: string, options: string[], min: number, max: number, required: boolean}} Question */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

export const setup = JSON.parse(byId("setup").textContent ?? "");

/**
 * @param {string} name
 * @param {Record<string, unknown>} values
 * @returns {string}
 */
export function say(name, values = {}) {
  return setup.words[name].replace(/\{(\w+)\}/g, (/** @type {string} */ _, /** @type {string} */ key) => values[key]);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} text */
export const paragraph = (text) => element("p", {}, text);
/** @param {string} text */
export const heading = (text) => element("h2", {}, text);
/** @param {Node[]} children */
const actions = (...children) => element("div", { className: "actions" }, ...children);

/** @param {string} html */
export function markdown(html) {
  const { content } = element("template", { innerHTML: html });
  for (const link of content.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
  return content;
}

let ended = false;

/**
 * @param {string} name
 * @param {Node[]} content
 */
export function show(name, ...content) {
  if (ended) return;
  const page = byId("page");
  page.replaceChildren(...content);
  page.dataset.page = name;
  byId("stage").hidden = true;
  byId("paper").hidden = false;
  scrollTo(0, 0);
  page.focus({ preventScroll: true });
}

/**
 * A page that stays, whatever was still under way.
 * @param {string} name
 * @param {Node[]} content
 */
export function showLast(name, ...content) {
  ended = false;
  show(name, ...content);
  ended = true;
  if (document.fullscreenElement) document.exitFullscreen().catch(() => {});
}

/**
 * Show a page with buttons, and give the word of the one that is pressed.
 * @param {string} name
 * @param {Node[]} content
 * @param {string[]} words
 * @returns {Promise<string>}
 */
export function choose(name, content, ...words) {
  return new Promise((resolve) => {
    const buttons = words.map((word, index) =>
      element("button", { className: index ? "" : "primary", onclick: () => resolve(word) }, say(word)),
    );
    show(name, ...content, actions(...buttons));
  });
}

/** @param {string} word */
export const reloadButton = (word) => actions(element("button", { onclick: () => location.reload() }, say(word)));

/** The code as text as well as a link, and no redirect: people must be able to read the page. @param {Exit} exit */
export function wayOut({ code, url }) {
  const parts = [];
  if (code) parts.push(element("p", { className: "code" }, say("code"), element("strong", { id: "code" }, code)));
  if (url) parts.push(actions(element("a", { id: "leave", className: "button primary", href: url }, say("leave"))));
  return parts;
}

/** @param {Question} question */
function field({ name, prompt, kind, options, min, max, required }) {
  const label = required ? prompt : `${prompt} (${say("optional")})`;
  if (kind === "choice") {
    const radios = options.map((value) =>
      element("label", {}, element("input", { type: "radio", name: `answer-${name}`, value, required }), value),
    );
    return element("fieldset", {}, element("legend", {}, label), ...radios);
  }
  const limits = kind === "number" ? { min: `${min}`, max: `${max}` } : { maxLength: 500, pattern: ".*\\S.*" };
  const input = element("input", { type: kind, name: `answer-${name}`, required, ...limits });
  return element("label", { className: "question" }, label, input);
}

/**
 * @param {Question[]} questions
 * @returns {Promise<Record<string, string>>}
 */
export function askQuestions(questions) {
  return new Promise((resolve) => {
    const submit = actions(element("button", { className: "primary" }, say("proceed")));
    const form = element("form", { autocomplete: "off" }, ...questions.map(field), submit);
    form.onsubmit = (event) => {
      event.preventDefault();
      const given = new FormData(form);
      const answers = questions.map(({ name, kind }) => {
        const answer = String(given.get(`answer-${name}`) ?? "").replace(/\p{Cc}/gu, " ");
        // A number field also accepts 2e1 and 20.0.
        return [name, kind === "number" && answer ? String(Number(answer)) : answer];
      });
      resolve(Object.fromEntries(answers));
    };
    show("questions", heading(say("questions")), form);
  });
}
