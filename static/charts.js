// Draws each element with `data-chart` from the Vega-Lite specification at that address, laid out for its width.

const WIDTHS_PX = { least: 240, most: 2000 };
const RESIZE_PAUSE_MS = 150;

/** @type {(element: HTMLElement, spec: object, options: object) => Promise<{ finalize: () => void }>} */
const embed = /** @type {any} */ (window).vegaEmbed;

// The content security policy allows neither compiled expressions nor injected styles.
const OPTIONS = { ast: true, defaultStyle: false, tooltip: { disableDefaultStyle: true }, actions: false, renderer: "svg" };

/** @param {HTMLElement} element */
function keepDrawn(element) {
  let drawnPx = 0;
  let timer = 0;
  let release = () => {};

  async function draw() {
    const widthPx = Math.min(Math.max(element.clientWidth, WIDTHS_PX.least), WIDTHS_PX.most);
    if (widthPx === drawnPx) return;
    drawnPx = widthPx;
    const address = new URL(element.dataset.chart ?? "", location.href);
    address.searchParams.set("width_px", String(widthPx));
    try {
      const response = await fetch(address);
      if (!response.ok) throw new Error(`the server answered ${response.status}`);
      const spec = await response.json();
      if (widthPx !== drawnPx) return;
      spec.config.font = getComputedStyle(element).fontFamily;
      release();
      release = (await embed(element, spec, OPTIONS)).finalize;
    } catch (error) {
      element.textContent = `This chart could not be drawn (${error}). Reload the page to try again.`;
    }
    element.ariaBusy = "false";
  }

  new ResizeObserver(() => {
    clearTimeout(timer);
    timer = setTimeout(draw, drawnPx ? RESIZE_PAUSE_MS : 0);
  }).observe(element);
}

for (const element of document.querySelectorAll("[data-chart]")) keepDrawn(/** @type {HTMLElement} */ (element));

/** A chart of many networks takes a while to draw as a file, and the browser shows nothing meanwhile. @param {HTMLAnchorElement} link */
async function save(link) {
  const kind = link.textContent;
  const figure = /** @type {HTMLElement} */ (link.closest("figure"));
  figure.querySelector(":scope > [role=alert]")?.remove();
  [link.ariaBusy, link.textContent] = ["true", "Drawing…"];
  try {
    const response = await fetch(link.href);
    if (!response.ok) throw new Error((await response.json()).detail);
    const download = decodeURIComponent(response.headers.get("Content-Disposition")?.split("''")[1] ?? "");
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download }).click();
  } catch (error) {
    const textContent = /** @type {Error} */ (error).message;
    const refusal = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent });
    figure.firstElementChild?.after(refusal);
  }
  [link.ariaBusy, link.textContent] = [null, kind];
}

document.addEventListener("click", (event) => {
  const link = event.target;
  if (!(link instanceof HTMLAnchorElement && link.matches("figure .downloads a"))) return;
  event.preventDefault();
  if (!link.ariaBusy) save(link);
});

// A notice that something is under way stands until the server's page no longer has it, and then there is more to show.
const notice = document.querySelector("[data-awaited]");
const POLL_MS = 2000;

async function poll() {
  const startedMs = performance.now();
  const response = document.hidden ? null : await fetch(location.href).catch(() => null);
  const page = response?.ok && new DOMParser().parseFromString(await response.text().catch(() => ""), "text/html");
  if (page && !page.querySelector("[data-awaited]")?.isEqualNode(notice)) location.reload();
  // Each request may analyse new trials, so a slow answer earns the server a longer rest.
  else setTimeout(poll, Math.max(POLL_MS, 10 * (performance.now() - startedMs)));
}

if (notice) setTimeout(poll, POLL_MS);
