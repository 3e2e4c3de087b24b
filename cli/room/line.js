// The page's connection to the room. It notices when that goes silent, and makes a new one.

const RETRY_SECONDS = 1;
let heartbeat = 4; // seconds, until the room says its own
let socket;
let timer;
let listener;

function after(seconds, act) {
  clearTimeout(timer);
  timer = setTimeout(act, 1000 * seconds);
}

// `received` gets each message. `lost` gets the code that the room closed with, if it did, and
// says whether to try again.
export function connect(received, lost) {
  listener = { received, lost };
  open();
}

export function send(message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

function open() {
  socket = new WebSocket(location.origin.replace("http", "ws") + location.pathname);
  after(2 * heartbeat, drop);
  socket.onopen = ping;
  socket.onclose = ({ code }) => drop(code);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (!message.pong) return listener.received(message);
    heartbeat = message.pong;
    after(heartbeat, ping);
  };
}

// A browser can take minutes to give up on a dead connection, and hides the room's own pings.
function ping() {
  send({ do: "ping" });
  after(2 * heartbeat, drop);
}

function drop(code) {
  clearTimeout(timer);
  socket.onopen = socket.onclose = socket.onmessage = null;
  socket.close();
  if (listener.lost(code)) after(RETRY_SECONDS, retry);
}

// Browsers put off a WebSocket for longer after each one that failed, so ask over HTTP first.
function retry() {
  fetch("/", { signal: AbortSignal.timeout(2000 * heartbeat) })
    .then(({ status }) => (status < 500 ? open() : Promise.reject()))
    .catch(() => after(RETRY_SECONDS, retry));
}
