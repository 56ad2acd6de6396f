// A participant's visit, from the link to the last page. The server says what comes next.

import { Runner } from "./block.js";
import { Frames } from "./frames.js";
import { Outbox } from "./outbox.js";
import * as pages from "./pages.js";
import { Refused, Server } from "./server.js";
import { randomKey } from "./store.js";
import * as visitor from "./visitor.js";
import { finishWithdrawals, withdraw } from "./withdrawals.js";
import { pageZoom } from "./zoom.js";

const { byId, paragraph, reloadButton, say, setup, showLast, wayOut } = pages;
const { store } = visitor;

const tab = randomKey(8);
const query = tidyAddress();
const server = new Server();
const outbox = new Outbox(server, store, tab, fail);
const runner = new Runner(server, outbox, store, new Frames(() => new Promise(requestAnimationFrame)));
const withdrawn = { outcome: "withdrew", html: "", ...setup.exits.withdrew };
const loading = () => pages.show("loading", paragraph(say("loading")));

/** Take a personal link's secret out of the address, and swap Prolific's token for a ticket that outlasts a reload. */
function tidyAddress() {
  const address = new URL(location.href);
  address.hash = "";
  if (setup.ticket) {
    address.searchParams.delete("prolific_token");
    address.searchParams.set("eyetoeye_ticket", setup.ticket);
  }
  history.replaceState(history.state, "", address);
  return address.search.slice(1, 8000);
}

/** Whether the foot of the page offers to withdraw, and the personal link. @param {boolean} offers */
function offerControls(offers) {
  byId("withdraw").hidden = !offers;
  byId("personal").hidden = !offers || visitor.isPreview;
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
  offerControls(false);
  showLast("other_tab", paragraph(say("other_tab")), reloadButton("continue_here"));
}

/** @param {{outcome: string, html: string, grants_credit?: boolean} & pages.Exit} ending */
function end(ending) {
  const withdrew = ending.outcome === "withdrew";
  outbox.close();
  store.set("unsent", null);
  // On a shared computer, reloading the last page is how the next person begins.
  visitor.forgetWhoIsHere();
  offerControls(!withdrew);
  byId("personal").toggleAttribute("open", true);
  const content = [pages.markdown(ending.html), paragraph(say(withdrew ? "withdrawn" : "saved"))];
  // Credit goes first, where a long debrief cannot push it out of view.
  if (ending.grants_credit) showLast(ending.outcome, ...credit(ending), ...content);
  else showLast(ending.outcome, ...content, ...wayOut(ending));
}

/** SONA's link is needed only until the server has had the credit granted. @param {pages.Exit} exit */
function credit(exit) {
  const status = pages.element("p", { id: "credit", role: "status" }, say("credit_pending"));
  const link = wayOut(exit);
  /** @param {{granted: boolean}} reply */
  const update = ({ granted }) => {
    if (!granted) return;
    Object.assign(status, { className: "granted", textContent: say("credit_granted") });
    for (const part of link) part.remove();
  };
  server.ask("/p/credit", {}).then(update, () => {});
  return [status, ...link];
}

/**
 * Nobody is left without a way back to their recruiter. It is folded away, since most refusals can be mended, and
 * taking it gives up their place and their pay.
 * @param {string} reason
 */
function refuse(reason) {
  const exit = wayOut(setup.exits.turned_away);
  const folded = pages.element("details", { id: "give-up" }, pages.element("summary", {}, say("cannot_go_on")), ...exit);
  showLast("refused", paragraph(reason), reloadButton("try_again"), ...(exit.length ? [folded] : []));
}

function refuseOldLink() {
  byId("someone-else").hidden = !visitor.isShared;
  showLast("refused", paragraph(say("old_link")));
}

const notWithdrawn = () => showLast("not_withdrawn", paragraph(say("not_withdrawn")));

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
  if (setup.preview && !visitor.isPreview) {
    // Kept, a secret that is not this visitor's would tie the browser to the real study for good.
    await visitor.sendLeftovers();
    store.set("secret", null);
    return location.reload();
  }
  if (setup.refusal) return refuse(setup.refusal);
  const touchOnly = !matchMedia("(any-pointer: fine)").matches && navigator.maxTouchPoints > 0;
  const [widthPx, heightPx] = [innerWidth, innerHeight].map((cssPx) => Math.round(cssPx * pageZoom()));
  const tooSmall = widthPx < setup.device.min_width_px || heightPx < setup.device.min_height_px;
  if (setup.unpaid_preview && !setup.jump) {
    await pages.choose("unpaid_preview", [paragraph(say("unpaid_preview"))], "proceed");
  }
  if (!setup.jump || setup.jump === "consent") {
    if (tooSmall) return turnAway("unsuitable", "unsuitable", reloadButton("try_again"));
    if (touchOnly && !setup.device.allow_touch) return turnAway("unsuitable", "needs_pointer");
    const choice = await pages.choose("consent", [pages.markdown(byId("consent").innerHTML)], "agree", "decline");
    if (choice === "decline") return turnAway("declined", "declined");
  }
  loading();
  // Another tab has enrolled while this one showed the consent page.
  if (store.get("secret") !== visitor.storedAtLoad) return location.reload();
  await visitor.sendLeftovers();
  visitor.forgetTrials();
  visitor.remember((server.secret ||= randomKey(32)), tab);
  const details = {
    screen_width_px: screen.width,
    screen_height_px: screen.height,
    window_width_px: widthPx,
    window_height_px: heightPx,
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
    store.set("secret", null);
    return refuse(error.message);
  }
}

/**
 * Become the tab that may write. Gives null if the server does not know this secret.
 * @returns {Promise<{erased?: boolean, outdated?: boolean, refusal?: string} | null>}
 */
async function claim() {
  if (!server.secret) return null;
  return server.ask("/p/open", { tab, query, wording: setup.wording }).catch((error) => {
    if (error.status === 401) return null;
    if (error.status === 403) return { refusal: error.message };
    throw error;
  });
}

/** Settle who is there, and enrol them if they are new. Gives whether they have a study to go on with. */
async function arrive() {
  loading();
  const refusedWithdrawals = await finishWithdrawals();
  server.secret = await visitor.identify();
  loading();
  if (refusedWithdrawals.includes(server.secret)) return notWithdrawn();
  if (visitor.offered && visitor.offered !== visitor.storedAtLoad) await visitor.sendLeftovers();
  let opened = await claim();
  if (!opened && (visitor.offered || visitor.wasReplaced(server.secret))) return refuseOldLink();
  if (!opened && (await join())) opened = await claim();
  if (!opened) return false;

  visitor.remember(server.secret, tab);
  visitor.noteEnrolled(server.secret);
  if (opened.outdated) return location.reload();
  byId("someone-else").hidden = !visitor.isShared;
  if (opened.erased) return end(withdrawn);
  visitor.fillPersonalLink(server.secret);
  offerControls(true);
  return opened.refusal ? refuse(opened.refusal) : true;
}

async function visit() {
  if (!(await arrive())) return;
  store.watch("tab", () => outbox.open && store.get("tab") !== tab && replaced());
  outbox.resume();
  runner.shownEarlier = store.get("shown") ?? 0;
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
byId("erase").onclick = async () => {
  outbox.close();
  offerControls(false);
  showLast("withdrawing", paragraph(say("withdrawing")));
  if (await withdraw(server)) end(withdrawn);
  else notWithdrawn();
};
byId("someone-else").onclick = visitor.askAgain;
// A personal link differs from the open page only in its fragment, which by itself loads nothing.
addEventListener("hashchange", () => location.hash.startsWith("#resume=") && location.reload());
visit().catch(fail);
