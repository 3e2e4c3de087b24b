// Shows the views that the server sends, and sends back what the player does.
// Whatever a person has typed goes into the page as text, never as markup.

const CLOSED = {
  4404: "This link leads to no table. The room may have been restarted.",
  4409: "This seat is open in too many other pages. Reload to play here.",
  4429: "This page sent too many messages. Reload to go on.",
};
const $ = (id) => document.getElementById(id);
const points = (number) => number.toFixed(2).replace("-", "−");
let socket;
let view = {};

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Unlike `disabled`, this leaves the keyboard's focus where it is.
function enable(button, enabled) {
  button.setAttribute("aria-disabled", !enabled);
}

function connect() {
  socket = new WebSocket(location.origin.replace("http", "ws") + location.pathname);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    const { error } = message;
    $("problem").textContent = error ? `${error[0].toUpperCase()}${error.slice(1)}.` : "";
    if (message.seat) sit(message.seat);
    else if (message.page) show(message);
  };
  socket.onclose = ({ code }) => {
    if (code in CLOSED) {
      $("reason").textContent = CLOSED[code];
      $("problem").textContent = "";
      show({ page: "closed" });
    } else {
      $("problem").textContent = "The room cannot be reached. Trying again…";
      setTimeout(connect, 1000);
    }
  };
}

function send(message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

// A browser that keeps nothing can still play; only its invitation cannot be used twice.
function remembered(key, value) {
  try {
    if (value) localStorage.setItem(key, value);
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

function sit(key) {
  if (view.page === "invited") remembered(location.pathname, key);
  socket.onclose = null;
  location.replace(`/seat/${key}`);
}

function show(next) {
  const before = view;
  view = next;
  if (view.page === "full" && remembered(location.pathname)) sit(remembered(location.pathname));
  for (const part of document.querySelectorAll("[data-page]")) {
    part.hidden = !part.dataset.page.split(" ").includes(view.page);
  }
  for (const name of document.querySelectorAll(".other")) name.textContent = view.other ?? "";
  if (view.page === "game") showGame(before);
  else if (view.page !== before.page) showEntrance();
}

function showEntrance() {
  $("rules").open = ["lobby", "invited", "waiting"].includes(view.page);
  $("enter").textContent = view.page === "lobby" ? "Invite someone" : "Take the seat";
  $("against-agent").hidden = !view.agent;
  $("against-agent").textContent = `Play against ${view.agent}`;
  $("name").value = remembered("name") ?? "";
  if (view.invitation) $("invitation").value = `${location.origin}/join/${view.invitation}`;
  $(view.invitation ? "copy" : "name").focus();
}

function showGame(before) {
  const over = Boolean(view.result || view.unsaved);
  document.title = view.my_turn ? "Your turn · Find a time" : "Find a time";
  $("me").textContent = view.name;
  $("game").textContent = ` · game ${view.game}${view.present ? "" : " · they are away"}`;
  $("score").textContent = `Total ${points(view.total)}`;
  $("status").textContent = status();
  if (view.game !== before.game) {
    $("lines").replaceChildren();
    $("slots").replaceChildren(...view.slots.map(slotButton));
  }
  if (before.page !== "game") $("rules").open = false;
  $("lines").append(...view.lines.slice($("lines").children.length).map(bubble));
  $("lines").scrollTop = $("lines").scrollHeight;
  for (const button of [...$("slots").children, $("repeat"), $("end")]) enable(button, view.my_turn);
  enable($("accept"), view.my_turn && view.heard !== null);
  $("accept").lastChild.textContent = `Accept ${view.slots[view.heard] ?? ""}`;
  $("moves").hidden = over;
  $("next").hidden = !over;
  $("next").textContent = view.unsaved ? "Try again" : view.ready ? "Waiting for them…" : "Next game";
  enable($("next"), !view.ready);
  if (over && !before.result) $("next").focus();
  else if (view.game !== before.game) $("lines").focus({ preventScroll: true, focusVisible: false });
}

function status() {
  if (view.unsaved) return "This game could not be saved, so it does not count yet. Tell whoever runs the room.";
  if (view.result) return `${view.result.words} You score ${points(view.result.points)}.`;
  if (!view.my_turn) return "Their turn.";
  return view.heard === null ? "Your turn: propose a time." : "Your turn: accept, or propose a time.";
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
  send({ do: "move", step: view.step, move: name, slot });
}

// The second click of a double click would land on the next turn, or on the next game.
function whenPressed(button, act) {
  button.onclick = ({ detail }) => {
    if (detail < 2 && button.getAttribute("aria-disabled") !== "true") act();
  };
}

for (const name of ["accept", "repeat", "end"]) whenPressed($(name), () => move(name));
whenPressed($("next"), () => send({ do: "next" }));

$("entrance").onsubmit = (event) => {
  event.preventDefault();
  const name = $("name").value;
  remembered("name", name);
  // A pasted essay is to be refused as a name, not as a message that is too large.
  const sent = name.trim().slice(0, 160);
  if (view.page === "invited") send({ do: "join", name: sent });
  else send({ do: "open", name: sent, agent: event.submitter === $("against-agent") });
};

$("copy").onclick = () => {
  $("invitation").select();
  // The clipboard's newer interface is missing on plain HTTP from another machine.
  if (document.execCommand("copy")) $("copy").textContent = "Copied";
};

document.onkeydown = ({ key, repeat, ctrlKey, altKey, metaKey }) => {
  if (view.page !== "game" || repeat || ctrlKey || altKey || metaKey) return;
  const letters = { a: $("accept"), r: $("repeat") };
  (/^[1-9]$/.test(key) ? $("slots").children[key - 1] : letters[key.toLowerCase()])?.click();
};

connect();
