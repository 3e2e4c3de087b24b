// Shows the views that the server sends, and sends back what the player does.
// Whatever a person has typed goes into the page as text, never as markup.

import { connect, send } from "./line.js";

const CLOSED = {
  4404: /^\/(seat|join)\/[\w-]{22}$/.test(location.pathname)
    ? "This table has closed: its players have left, or the room was restarted."
    : "This link leads to no table. It may be mistyped.",
  4409: "This seat is open in too many other pages. Reload to play here.",
  4429: "This page sent too many messages. Reload to continue.",
};
const KEPT = "Finished games are kept.";
const UNSAVED = "Your last game is not saved yet. Please tell whoever runs the room: their terminal has a copy.";
const LOOPBACK = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;
const SETTLING_MS = 1000;
const $ = (id) => document.getElementById(id);
const points = (number) => number.toFixed(2).replace("-0.00", "0.00").replace("-", "−");
const here = location.pathname;
const usable = new WeakSet();
let view = {};
let online = false;
let unanswered = null; // the last request, until the room has dealt with it
let seated = false; // The page is on its way to a seat, which closes its connection.
let settling = null; // a timer, during which taps are ignored

// What this browser keeps, by address: the name in each seat, and the request to each invitation.
// One that keeps nothing can still play.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
const remember = (path, value) => stored((storage) => storage.setItem(path, JSON.stringify(value)));
const recall = (path) => stored((storage) => JSON.parse(storage.getItem(path)));
const forget = (path) => stored((storage) => storage.removeItem(path));

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function warn(words) {
  $("problem").textContent = words;
}

function request(message) {
  unanswered = message;
  warn("");
  send(message);
  enableButtons();
}

function received(message) {
  if (message.seat) return sit(`/seat/${message.seat}`);
  const interrupted = !online && unanswered;
  if (!online || message.step !== view.step) warn("");
  [online, unanswered] = [true, null];
  if (message.error) {
    warn(`${message.error[0].toUpperCase()}${message.error.slice(1)}.`);
    return enableButtons();
  }
  show(message);
  // A move is not sent again: it may have been meant for a turn that is over.
  if (interrupted && interrupted.do !== "move") request(interrupted);
  else if (view.page === "full" && recall(here)) request(recall(here));
  else if (interrupted && view.my_turn && view.step === interrupted.step) {
    warn("Your last move did not arrive. Please make it again.");
  }
}

function lost(code) {
  online = false;
  if (code in CLOSED) {
    $("reason").textContent = CLOSED[code];
    warn("");
    const left = view.page === "left" || unanswered?.do === "leave";
    show({ page: left ? "left" : "closed", unsaved: view.unsaved });
    return false;
  }
  if (!seated) warn("The room cannot be reached. Trying again…");
  enableButtons();
  return true;
}

function sit(path) {
  seated = true;
  remember(path, unanswered.name);
  location.replace(path);
}

function show(next) {
  const before = view;
  view = next;
  for (const part of document.querySelectorAll("[data-page]")) {
    part.hidden = !part.dataset.page.split(" ").includes(view.page);
  }
  const other = view.program ? `${view.program}, a program` : view.other;
  for (const name of document.querySelectorAll(".other")) name.textContent = other ?? "";
  for (const note of document.querySelectorAll(".kept")) note.textContent = view.unsaved ? UNSAVED : KEPT;
  if (!["waiting", "game"].includes(view.page)) $("leaving").close();
  showParticipant();
  document.title = `${view.my_turn || (view.awaited && !view.alone) ? "Your turn · " : ""}Find a time`;
  if (view.alone || ["left", "broken"].includes(view.page)) forget(here);
  if (view.page === "game") showGame(before);
  else if (view.page !== before.page) showEntrance();
  enableButtons();
}

// The id is kept in the page's address, so that it outlasts the table, a reload and the room.
function showParticipant() {
  if (view.participant && location.hash !== `#${view.participant}`) {
    history.replaceState(null, "", `#${view.participant}`);
  }
  $("participant").textContent = location.hash.slice(1);
  $("footer").hidden = !/^#[0-9a-f]{8}$/.test(location.hash);
}

function showEntrance() {
  $("rules").open = ["lobby", "invited", "waiting"].includes(view.page);
  $("enter").textContent = view.page === "lobby" ? "Invite someone" : "Take the seat";
  $("against-agent").hidden = !view.agent;
  $("against-agent").textContent = `Play against ${view.agent}, a program`;
  $("local").hidden = !LOOPBACK.test(location.hostname);
  if (view.invitation) $("invitation").value = `${location.origin}/join/${view.invitation}`;
  $(view.invitation ? "copy" : "name").focus();
  if (!$("seats").hidden) listSeats();
}

// The way back to a page that was closed. It names its owner, since computers are shared.
async function listSeats() {
  const links = [];
  for (const path of stored(Object.keys) ?? []) {
    if (!/^\/(seat|join)\//.test(path)) continue;
    const { status } = await fetch(path).catch(() => ({}));
    if (status === 404) forget(path);
    else if (path.startsWith("/seat/")) {
      const link = element("a", "", "I am ", element("bdi", "", recall(path)), ": back to my table");
      links.push(element("li", "", Object.assign(link, { href: path })));
    }
  }
  $("seats").replaceChildren(...links);
}

function showGame(before) {
  const over = Boolean(view.result || view.unsaved);
  const [headline, note] = $("status").children;
  $("me").textContent = view.name;
  $("game").textContent = ` · game ${view.game}`;
  $("score").textContent = `Total ${points(view.total)}`;
  [headline.textContent, note.textContent] = status();
  if (view.game !== before.game) {
    $("lines").replaceChildren();
    $("slots").replaceChildren(...view.slots.map(slotButton));
  }
  if (before.page !== "game") $("rules").open = false;
  $("lines").append(...view.lines.slice($("lines").children.length).map(bubble));
  $("offer").textContent = `Accept ${view.slots[view.heard] ?? ""}`;
  $("offer-cost").textContent = view.heard === null ? "" : `cost ${points(view.costs[view.heard])}`;
  $("slots").classList.toggle("many", view.slots.length > 6);
  $("board").classList.toggle("over", over);
  showResult();
  $("elsewhere").hidden = !view.alone || view.unsaved;
  $("next").hidden = !over || !$("elsewhere").hidden;
  $("next").textContent = view.unsaved ? "Try again" : "Next game";
  $("lines").scrollTop = $("lines").scrollHeight;
  if (over && !before.result) $("next").focus();
  else if (view.game !== before.game) $("lines").focus({ preventScroll: true, focusVisible: false });
}

function showResult() {
  $("result").hidden = !view.result;
  if (!view.result) return;
  const rows = [...view.parts, ["Your score", view.result.points]].map(([words, amount]) =>
    element("tr", "", element("th", "", words), element("td", "", points(amount))),
  );
  $("result").caption.textContent = view.result.words;
  $("result").tBodies[0].replaceChildren(...rows);
}

// A headline, and a note under it.
function status() {
  if (view.unsaved) return ["This game could not be saved.", "Tell whoever runs the room."];
  const absence = view.alone ? "They have left." : view.present ? "" : "They are away.";
  if (view.result) {
    const wait = view.awaited ? "They are waiting for you." : view.ready ? "Waiting for them…" : "";
    return [`You score ${points(view.result.points)}.`, absence || wait];
  }
  if (view.alone) return [absence, KEPT];
  if (!view.my_turn) return view.program ? ["The program is thinking…", ""] : ["Their turn.", absence];
  if (view.again !== null) return ["Your turn.", absence || `They ask you to repeat ${view.slots[view.again]}.`];
  return ["Your turn.", absence || (view.heard === null ? "Propose a time." : "Accept, or propose a time.")];
}

function enableButtons() {
  const free = online && !unanswered;
  const moving = free && view.my_turn && !view.alone;
  for (const button of [...$("slots").children, $("repeat"), $("end")]) enable(button, moving);
  enable($("accept"), moving && view.heard !== null);
  enable($("again"), moving && view.again !== null);
  enable($("next"), free && !view.ready);
  for (const id of ["leave", "go"]) $(id).setAttribute("aria-disabled", !online);
  for (const id of ["enter", "against-agent"]) $(id).setAttribute("aria-disabled", !free);
  $("seating").textContent = online && unanswered?.agent ? "The program is getting ready…" : "";
}

// Unlike `disabled`, this leaves the keyboard's focus where it is.
function enable(button, enabled) {
  usable[enabled ? "add" : "delete"](button);
  button.setAttribute("aria-disabled", !enabled || Boolean(settling));
}

// A tap right after another was meant for the turn, the game or the page before this one.
function settle() {
  settling = setTimeout(() => {
    settling = null;
    enableButtons();
  }, SETTLING_MS);
  enableButtons();
}

function whenPressed(button, act) {
  button.onclick = ({ detail }) => {
    const tapped = detail > 0; // rather than pressed by a key
    if (!usable.has(button) || (tapped && settling)) return;
    act();
    if (tapped) settle();
  };
}

function slotButton(name, slot) {
  const filled = element("span", "");
  filled.style.width = `${100 * view.costs[slot]}%`;
  const button = element(
    "button", "",
    element("kbd", "", slot < 9 ? `${slot + 1}` : ""),
    element("span", "time", name),
    element("span", "bar", filled),
    element("span", "cost", `cost ${points(view.costs[slot])}`),
  );
  button.setAttribute("aria-label", `Propose ${name}, cost ${points(view.costs[slot])}`);
  whenPressed(button, () => move("propose", slot));
  return button;
}

function bubble({ mine, words, score }) {
  const line = element("li", mine ? "mine" : "", element("b", "", mine ? "You: " : "They: "), words);
  if (score !== null) {
    const doubt = score < 0.5 ? ": probably misheard" : "";
    line.append(element("small", doubt && "doubtful", `recognition score ${points(score)}${doubt}`));
  }
  return line;
}

function move(name, slot) {
  request({ do: "move", step: view.step, move: name, slot });
}

for (const name of ["accept", "repeat", "end"]) whenPressed($(name), () => move(name));
whenPressed($("again"), () => move("propose", view.again));
whenPressed($("next"), () => request({ do: "next", game: view.game }));
// These two are quick on purpose: the dialog is already the guard against a slip.
$("leave").onclick = () => online && $("leaving").showModal();
$("go").onclick = () => online && request({ do: "leave" });

$("entrance").onsubmit = (event) => {
  event.preventDefault();
  if (!online || unanswered) return;
  // A pasted essay is to be refused as a name, not as a message that is too large.
  const name = $("name").value.trim().slice(0, 160);
  if (view.page === "lobby") return request({ do: "open", name, agent: event.submitter === $("against-agent") });
  // Kept before it is sent: if the answer is lost, the same ticket gets the same seat.
  const ticket = recall(here)?.ticket ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  remember(here, { do: "join", name, ticket });
  request({ do: "join", name, ticket });
};

$("copy").onclick = () => {
  $("invitation").select();
  // The clipboard's newer interface is missing on plain HTTP from another machine.
  if (document.execCommand("copy")) $("copy").textContent = "Copied";
};

document.onkeydown = ({ key, repeat, ctrlKey, altKey, metaKey }) => {
  if (view.page !== "game" || $("leaving").open || repeat || ctrlKey || altKey || metaKey) return;
  const letters = { a: $("accept"), r: $("repeat"), s: $("again") };
  (/^[1-9]$/.test(key) ? $("slots").children[key - 1] : letters[key.toLowerCase()])?.click();
};

settle();
showParticipant();
connect(received, lost);
