// Sends forms and fetches files without leaving the page, and shows how far the transfer and the server have got.

/**
 * @typedef {{stage?: string, done?: number, total?: number, go?: string, detail?: string, bytes?: number,
 *   html?: string, draft?: string, is_ready?: boolean, is_gone?: boolean}} Line
 */

const PROGRESS_TYPE = "application/x-ndjson";
const NEWLINE = 10;

/** @param {Element} parent @param {string} selector */
export const part = (parent, selector) => /** @type {HTMLElement} */ (parent.querySelector(selector));

/** @param {HTMLElement} box @param {string} text @param {number} [share] Without it, the bar only shows activity. */
function showProgress(box, text, share) {
  const bar = /** @type {HTMLProgressElement} */ (part(box, "progress"));
  if (share === undefined) bar.removeAttribute("value");
  else bar.value = share;
  part(box, "span").textContent = text;
  box.hidden = false;
}

/** @param {HTMLElement} box @param {Line} line */
function showStage(box, { stage, done = 0, total }) {
  if (stage && total) showProgress(box, `${stage}: ${done.toLocaleString()} of ${total.toLocaleString()}`, done / total);
  else if (stage) showProgress(box, stage);
}

/** The last whole line of JSON. @param {string} text @returns {Line} */
function lastLine(text) {
  for (const line of text.split("\n").slice(-2).reverse()) {
    try {
      return JSON.parse(line);
    } catch {
      // It is empty, or has not all arrived.
    }
  }
  return {};
}

/**
 * Post a form's data, and give the last line of the answer.
 * @param {HTMLFormElement} form @param {string} url @param {FormData} body @returns {Promise<Line>}
 */
export function send(form, url, body) {
  const progress = part(form, "[data-progress]");
  const bytes = [...body.values()].reduce((sum, value) => sum + (value instanceof File ? value.size : 0), 0);
  const limit = Number(form.dataset.upload);
  if (bytes > limit) return Promise.resolve({ detail: `That is more than the limit of ${(limit / 1e6).toLocaleString()} MB.` });

  showProgress(progress, bytes ? "Uploading" : "Starting");
  // fetch cannot tell how much has been sent.
  const request = new XMLHttpRequest();
  if (bytes) request.upload.onprogress = ({ loaded, total }) => showProgress(progress, "Uploading", loaded / total);
  request.onprogress = () => showStage(progress, lastLine(request.responseText));
  request.open("POST", url);
  request.setRequestHeader("Accept", PROGRESS_TYPE);
  request.send(body);
  return new Promise((resolve) => (request.onloadend = () => resolve(lastLine(request.responseText))));
}

/** @param {HTMLFormElement} form */
async function upload(form) {
  const refusal = part(form, "[data-refusal]");
  const button = /** @type {HTMLButtonElement} */ (part(form, "button"));
  refusal.hidden = button.disabled = true;
  const { go, detail } = await send(form, form.action, new FormData(form));
  if (go) return location.assign(go);
  refusal.textContent = detail ?? "The server did not finish. Look at the list of studies before trying again.";
  refusal.hidden = button.disabled = false;
  part(form, "[data-progress]").hidden = true;
}

/**
 * Read an answer that is lines of progress, then a line that gives the file's size, then the file.
 * @param {ReadableStream<Uint8Array<ArrayBuffer>>} body @param {HTMLElement} progress
 */
async function preparedFile(body, progress) {
  const reader = body.getReader();
  const pieces = [];
  let [unread, receivedBytes] = [new Uint8Array(), 0];
  /** @type {Line} */
  let line = {};
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    unread = line.bytes ? next.value : Uint8Array.from([...unread, ...next.value]);
    for (let end; !line.bytes && (end = unread.indexOf(NEWLINE)) >= 0; unread = unread.subarray(end + 1)) {
      line = JSON.parse(new TextDecoder().decode(unread.subarray(0, end)));
      if (line.detail) throw new Error(line.detail);
      showStage(progress, line);
    }
    if (line.bytes) {
      pieces.push(new Blob([unread]));
      receivedBytes += unread.length;
      showProgress(progress, "Downloading", receivedBytes / line.bytes);
    }
  }
  if (receivedBytes !== line.bytes) throw new Error("The download was cut short. Try again.");
  return new Blob(pieces);
}

/** For a file whose first byte is long in coming, so that the browser has nothing to show. @param {HTMLAnchorElement} link */
async function download(link) {
  const card = /** @type {HTMLElement} */ (link.closest(".card"));
  const [progress, refusal] = [part(card, "[data-progress]"), part(card, "[data-refusal]")];
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  refusal.hidden = true;
  showProgress(progress, `Preparing ${link.download}`);
  try {
    const response = await fetch(link.href, { headers: { Accept: PROGRESS_TYPE } });
    if (!response.ok || !response.body) throw new Error((await response.json()).detail);
    const href = URL.createObjectURL(await preparedFile(response.body, progress));
    Object.assign(document.createElement("a"), { href, download: link.download }).click();
  } catch (error) {
    refusal.textContent = /** @type {Error} */ (error).message;
    refusal.hidden = false;
  }
  link.ariaBusy = null;
  progress.hidden = true;
}

// On the window, so that it comes after the listeners on the document.
window.addEventListener("submit", (event) => {
  // It is prevented already if the user was asked to confirm, and said no.
  if (event.defaultPrevented || !(event.target instanceof HTMLFormElement && "upload" in event.target.dataset)) return;
  event.preventDefault();
  upload(event.target);
});

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target instanceof HTMLAnchorElement && "prepared" in target.dataset) {
    event.preventDefault();
    download(target);
  }
  // A submit button above the form would be the one that Enter presses.
  if (target instanceof HTMLElement && target.dataset.press) document.getElementById(target.dataset.press)?.click();
});
