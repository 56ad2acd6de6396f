// Behaviour that any dashboard page can ask for with a data attribute.

const REFRESH_MS = 2000;

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if ("back" in target.dataset) history.back();
  const source = document.getElementById(target.dataset.copy ?? "");
  if (source) {
    // Selected as well, because the clipboard is only open to HTTPS and localhost.
    getSelection()?.selectAllChildren(source);
    await navigator.clipboard.writeText(source.textContent ?? "");
    target.textContent = "Copied";
  }
});

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

/**
 * Keep every element with `data-live` and an id equal to the server's current copy of it. An element stops being
 * refreshed when that copy no longer has the attribute.
 */
async function refresh() {
  const regions = document.querySelectorAll("[data-live]");
  if (!regions.length) return;
  // A server that is restarting is simply asked again.
  const response = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (response?.ok) {
    const page = new DOMParser().parseFromString(await response.text().catch(() => ""), "text/html");
    for (const region of regions) {
      const fresh = page.getElementById(region.id);
      const inUse = region.querySelector(":focus-visible, :active");
      if (!fresh || inUse || fresh.isEqualNode(region)) continue;
      const offsets = [...region.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
      region.replaceWith(fresh);
      fresh.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = offsets[index] ?? 0));
    }
  }
  setTimeout(refresh, REFRESH_MS);
}

setTimeout(refresh, REFRESH_MS);
