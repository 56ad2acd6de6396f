// Fills the audit's panel when it is first opened, one condition at a time.

const panel = /** @type {HTMLDetailsElement} */ (document.getElementById("audit"));
const status = /** @type {HTMLElement} */ (panel.querySelector("[role=status]"));
const bar = /** @type {HTMLProgressElement} */ (panel.querySelector("progress"));
const list = /** @type {HTMLElement} */ (panel.querySelector(".findings"));
const conditions = (panel.dataset.conditions ?? "").split("|");

async function fill() {
  if (!panel.open || !bar.hidden) return;
  bar.hidden = false;
  bar.max = conditions.length;
  status.textContent = "Checking…";
  for (const condition of conditions.slice(list.children.length)) {
    const response = await fetch(`${panel.dataset.url}?${new URLSearchParams({ condition })}`).catch(() => null);
    if (!response?.ok || response.redirected) break;
    list.insertAdjacentHTML("beforeend", await response.text());
    bar.value = list.children.length;
  }
  bar.hidden = true;
  const flagged = list.querySelectorAll('.finding:not([data-flagged="0"])').length;
  if (list.children.length < conditions.length) status.textContent = "The server did not answer. Reload the page.";
  else if (conditions.length > 1) {
    const undecided = list.querySelectorAll(".finding[data-undecided]").length;
    const tooFew = undecided ? `; too few images to tell in ${undecided}` : "";
    status.textContent = `Shortcuts in ${flagged} of ${conditions.length} problems${tooFew}`;
  } else status.textContent = "";
}

panel.addEventListener("toggle", fill);
fill();
