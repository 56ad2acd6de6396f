// Who is at this browser. A link with no id in it can be used by one person after another.

import { Outbox } from "./outbox.js";
import { byId, choose, paragraph, say, setup } from "./pages.js";
import { Server } from "./server.js";
import { Store, tabMemory } from "./store.js";

const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
const reloaded = navigation?.type === "reload";

/** The secret in a personal link. A fragment is never sent to a server or a log. */
export const offered = /^#resume=([\w-]+)/.exec(location.hash)?.[1];
export const store = openStore();
export const isPreview = store.area === "sessionStorage";
export const isShared = !setup.person && !isPreview;
export const storedAtLoad = store.get("secret");

function openStore() {
  const lasting = new Store("localStorage", `eyetoeye/${setup.study}/${setup.person}`);
  if (!setup.preview || (!setup.jump && (offered || lasting.get("secret")))) return lasting;

  // A preview survives a reload, and starts afresh each time that its link is followed.
  const passing = new Store("sessionStorage", `eyetoeye/${setup.study}/preview`);
  if (!reloaded) passing.set("secret", null);
  byId("preview").hidden = false;
  return passing;
}

/** Gives the visitor's secret, or "" for a newcomer. @returns {Promise<string>} */
export async function identify() {
  if (offered) return offered;
  const alreadyAsked = reloaded && tabMemory.get("visitor") === storedAtLoad;
  if (!storedAtLoad || !isShared || alreadyAsked) return storedAtLoad ?? "";
  forgetWhoIsHere();
  const answer = await choose("who", [paragraph(say("who"))], "same_person", "new_person");
  return answer === "same_person" ? storedAtLoad : "";
}

/** After this, a reload asks who is there. */
export function forgetWhoIsHere() {
  tabMemory.set("visitor", null);
}

export function askAgain() {
  forgetWhoIsHere();
  location.reload();
}

/** @param {string} secret */
export function noteEnrolled(secret) {
  store.set("enrolled", secret);
}

/**
 * Whether a secret that the server does not know has been replaced, rather than never enrolled. With no id to stop
 * them, its owner would otherwise enrol as a second person, whose withdrawal would leave the first one's data.
 * @param {string} secret
 */
export const wasReplaced = (secret) => isShared && !setup.preview && store.get("enrolled") === secret;

/** Before another person takes this browser over, send what the last one left unsent, under their own secret. */
export async function sendLeftovers() {
  if (!isShared || !store.get("unsent")?.trials.length) return;
  const theirs = new Outbox(new Server(store.get("secret")), store, store.get("tab"), () => {});
  theirs.resume();
  // A refusal means that they have gone on elsewhere, or been deleted.
  await theirs.drained().catch(() => {});
  theirs.close();
}

/**
 * Make the storage this person's, and this tab's.
 * @param {string} secret
 * @param {string} tab
 */
export function remember(secret, tab) {
  store.set("tab", tab);
  if (isShared && store.get("secret") !== secret) forgetTrials();
  store.set("secret", secret);
  tabMemory.set("visitor", secret);
}

export function forgetTrials() {
  for (const name of ["unsent", "shown"]) store.set(name, null);
}

/** @param {string} secret */
export function fillPersonalLink(secret) {
  byId("personal-url").textContent = `${location.origin}${location.pathname}${setup.person_query}#resume=${secret}`;
  // Without storage, it is their only way back once this tab is closed.
  byId("personal").toggleAttribute("open", tabMemory.has(store.key("secret")));
}
