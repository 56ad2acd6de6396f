// Shows what an import would give, anew after each choice. The button works only while that is what the page shows.

import { part, send } from "./uploads.js";

const PAUSE_AFTER_TYPING_MS = 350;
const MAX_FILES = 1000;

/** Keep the parts that did not change, and the one being typed in. @param {HTMLElement} panel @param {string} html */
function update(panel, html) {
  const fresh = document.createElement("div");
  fresh.innerHTML = html;
  if (!panel.firstElementChild) return panel.replaceChildren(...fresh.children);
  const focused = document.activeElement;
  const isTyping = focused?.matches("textarea, input:not([type])");
  for (const next of fresh.querySelectorAll("[data-part]")) {
    const old = part(panel, `[data-part="${next.getAttribute("data-part")}"]`);
    old.querySelectorAll("details[open]").forEach(({ id }) => next.querySelector(`#${id}`)?.setAttribute("open", ""));
    const controls = (/** @type {Element} */ parent) => [...parent.querySelectorAll("select, input, textarea")];
    const place = controls(old).findIndex((control) => control === focused);
    if (place >= 0 && isTyping) {
      controls(old).forEach((control, at) => (control.ariaInvalid = controls(next)[at]?.ariaInvalid ?? null));
      continue;
    }
    old.replaceWith(next);
    /** @type {HTMLElement | undefined} */ (controls(next)[place])?.focus({ preventScroll: true });
  }
}

/** @param {HTMLFormElement} form */
function previewIn(form) {
  const input = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (part(form, `[name=${name}]`));
  const [files, draft] = [input("trials"), input("draft")];
  const [panel, progress, refusal] = ["panel", "progress", "refusal"].map((name) => part(form, `[data-${name}]`));
  const button = /** @type {HTMLButtonElement} */ (part(form, "button"));
  let [changes, isAsking, timer] = [0, false, 0];

  /** @returns {Promise<import("./uploads.js").Line>} */
  async function ask() {
    if ((files.files?.length ?? 0) > MAX_FILES) return { detail: "That is more than 1,000 files. Put them in a zip." };
    const body = new FormData(form);
    if (draft.value) body.delete("trials");
    const line = await send(form, form.dataset.preview ?? "", body);
    if (!line.is_gone || body.has("trials")) return line;
    draft.value = "";
    return ask();
  }

  async function refresh() {
    if (isAsking) return;
    isAsking = true;
    const [seen, chosen] = [changes, files.files?.[0]];
    const line = chosen ? await ask() : {};
    isAsking = false;
    if (line.draft && files.files?.[0] === chosen) draft.value = line.draft;
    // An answer to earlier choices is not shown.
    if (changes !== seen) return refresh();
    if (line.html) update(panel, line.html);
    panel.hidden = !chosen || !panel.firstElementChild;
    panel.ariaBusy = line.html ? null : "true";
    refusal.textContent = line.detail ?? "The server did not answer. Change something to try again.";
    refusal.hidden = !chosen || Boolean(line.html);
    progress.hidden = true;
    button.disabled = !line.is_ready;
    // A saved mapping is read once, into the controls.
    if (panel.firstElementChild) input("mapping").value = "";
  }

  form.addEventListener("input", ({ target }) => {
    if (!(target instanceof Element) || !(target === files || panel.contains(target))) return;
    if (target === files) [draft.value, panel.innerHTML] = ["", ""];
    changes += 1;
    button.disabled = true;
    panel.ariaBusy = "true";
    clearTimeout(timer);
    timer = setTimeout(refresh, target.matches("textarea, input:not([type])") ? PAUSE_AFTER_TYPING_MS : 0);
  });
  // Enter would press the button, and import.
  panel.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target instanceof HTMLInputElement && event.target.type !== "file") event.preventDefault();
  });
  // Back and a reload can bring the chosen files back with the page.
  if (files.files?.length) refresh();
}

document.querySelectorAll("form[data-preview]").forEach((form) => previewIn(/** @type {HTMLFormElement} */ (form)));
