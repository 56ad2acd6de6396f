// A participant's visit, from the link to the last page. The server says what comes next.

import { Runner } from "./block.js";
import { Frames } from "./frames.js";
import { Outbox } from "./outbox.js";
import * as pages from "./pages.js";
import { Refused, Server } from "./server.js";
import { Store, randomKey } from "./store.js";

const { byId, paragraph, reloadButton, say, setup, showLast, wayOut } = pages;

const tab = randomKey(8);
const query = location.search.slice(1, 8000);
const server = new Server();
const store = openStore();
const outbox = new Outbox(server, store, tab, fail);
const runner = new Runner(server, outbox, store, new Frames(() => new Promise(requestAnimationFrame)));
const withdrawn = { outcome: "withdrew", html: "", ...setup.exits.withdrew };
const loading = () => pages.show("loading", paragraph(say("loading")));

function openStore() {
  const lasting = new Store("localStorage", `eyetoeye/${setup.study}/${setup.person}`);
  // The experimenter's link for someone who has lost their place. A fragment is never sent to a server or a log.
  const reissued = new URLSearchParams(location.hash.slice(1)).get("resume");
  if (reissued) {
    lasting.set("secret", (server.secret = reissued));
    history.replaceState(null, "", location.pathname + location.search);
  }
  if (!setup.preview || (!setup.jump && lasting.get("secret"))) return lasting;

  // A preview survives a reload, and starts afresh each time that its link is followed.
  const passing = new Store("sessionStorage", `eyetoeye/${setup.study}/preview`);
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  if (navigation?.type !== "reload") passing.set("secret", null);
  byId("preview").hidden = false;
  return passing;
}

/** @param {unknown} error */
function fail(error) {
  const status = error instanceof Refused ? error.status : 0;
  if (!outbox.open && byId("page").dataset.page !== "loading") return;
  if (status === 409) return replaced();
  if (status === 413 || status === 422) outbox.discard();
  outbox.close();
  showLast("failed", paragraph(say("failed")), reloadButton("try_again"));
  if (!status) throw error;
}

function replaced() {
  outbox.close();
  byId("withdraw").hidden = true;
  showLast("other_tab", paragraph(say("other_tab")), reloadButton("continue_here"));
}

/** @param {{outcome: string, html: string} & pages.Exit} ending */
function end(ending) {
  const withdrew = ending.outcome === "withdrew";
  outbox.close();
  store.set("unsent", null);
  byId("withdraw").hidden = withdrew;
  const state = paragraph(say(withdrew ? "withdrawn" : "saved"));
  showLast(ending.outcome, pages.markdown(ending.html), state, ...wayOut(ending));
}

/**
 * An end before consent.
 * @param {"declined" | "unsuitable"} outcome
 * @param {string} word
 * @param {Node[]} more
 */
function turnAway(outcome, word, ...more) {
  showLast(outcome, paragraph(say(word)), ...more, ...wayOut(setup.exits[outcome]));
  // Only a tally, so it is tried once and nobody waits for it.
  server.attempt(`/s/${setup.study}/leave`, { outcome, query }, 0).catch(() => {});
}

/** Whether the visitor is now enrolled. */
async function join() {
  if (setup.preview && store.area === "localStorage") {
    // A secret that the server does not know. Kept, it would tie this browser to a preview for good.
    store.set("secret", null);
    return location.reload();
  }
  if (setup.refusal) return showLast("refused", paragraph(setup.refusal));
  const touchOnly = !matchMedia("(any-pointer: fine)").matches && navigator.maxTouchPoints > 0;
  const tooSmall = innerWidth < setup.device.min_width_px || innerHeight < setup.device.min_height_px;
  if (!setup.jump || setup.jump === "consent") {
    if (tooSmall) return turnAway("unsuitable", "unsuitable", reloadButton("try_again"));
    if (touchOnly && !setup.device.allow_touch) return turnAway("unsuitable", "needs_pointer");
    const choice = await pages.choose("consent", [pages.markdown(byId("consent").innerHTML)], "agree", "decline");
    if (choice === "decline") return turnAway("declined", "declined");
  }
  loading();
  // Another tab may have enrolled while this one showed the consent page.
  const known = store.get("secret");
  if (!known || known === server.secret) for (const name of ["unsent", "shown"]) store.set(name, null);
  store.set("secret", (server.secret = known ?? randomKey(32)));
  const details = {
    screen_width_px: screen.width,
    screen_height_px: screen.height,
    window_width_px: innerWidth,
    window_height_px: innerHeight,
    pixel_ratio: devicePixelRatio,
    touch_only: touchOnly,
    webdriver: Boolean(navigator.webdriver),
  };
  try {
    const { consent_version, preview } = setup;
    await server.ask(`/s/${setup.study}/enrol`, { query, consent_version, preview, screen: details });
    return true;
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return showLast("refused", paragraph(error.message), reloadButton("try_again"));
  }
}

/** Become the tab that may write. Gives null if the server does not know this browser. */
async function claim() {
  if (!server.secret) return null;
  store.set("tab", tab);
  return server.ask("/p/open", { tab, query }).catch((error) => {
    if (error.status === 401) return null;
    throw error;
  });
}

async function visit() {
  loading();
  server.secret ||= store.get("secret") ?? "";
  const opened = (await claim()) ?? ((await join()) && (await claim()));
  if (!opened) return;
  if (opened.erased) return end(withdrawn);
  store.watch("tab", () => outbox.open && store.get("tab") !== tab && replaced());
  outbox.resume();
  runner.shownEarlier = store.get("shown") ?? 0;
  byId("withdraw").hidden = false;
  for (;;) {
    loading();
    await outbox.drained();
    const step = await server.ask("/p/next");
    if (!outbox.open) return;
    if (step.kind === "ending") return end(step);
    if (step.kind === "questions") {
      const answers = await pages.askQuestions(step.questions);
      loading();
      await server.ask("/p/answers", { answers });
      continue;
    }
    outbox.answered = step.trials[0].position - 1;
    if (step.instructions && setup.jump !== "training" && setup.jump !== "test") {
      await pages.choose("instructions", [pages.markdown(step.instructions)], "proceed");
    }
    await runner.run(step);
  }
}

server.onReachable = (reachable) => {
  byId("offline").hidden = reachable;
  outbox.log(reachable ? "online" : "offline");
};
byId("withdraw").onclick = () => /** @type {HTMLDialogElement} */ (byId("withdrawal")).showModal();
byId("erase").onclick = () => {
  outbox.close();
  showLast("withdrawing", paragraph(say("loading")));
  server.ask("/p/withdraw", {}).then(() => end(withdrawn));
};
// The experimenter's link differs from the open page only in its fragment, which by itself loads nothing.
addEventListener("hashchange", () => location.hash.startsWith("#resume=") && location.reload());
visit().catch(fail);
