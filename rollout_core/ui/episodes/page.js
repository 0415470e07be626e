// Sends clicks and key presses to the server, and keeps the panes within the window and scrolled to what is new.
// It only reads the page: no text from a dump passes through it as markup.
const PANE = '[class*="st-key-pane_"]';
const READING_PANE = `${PANE}:not(.st-key-pane_list)`;
const TYPING = 'input:not([type="range"], [type="checkbox"], [type="radio"]), textarea, [contenteditable="true"]';
const MOVES = ["j", "k"];
const KEYS = [...MOVES, "y", "n", "s", "u", "?"];
const RESEND_AFTER = 4000; // milliseconds
const revealed = new WeakSet();

// Streamlit drops an event that arrives while it handles another. So presses wait here until the page shows
// that the last batch was taken, and go together. The server takes a batch that is sent twice only once.
const presses = { waiting: [], batch: null, sent: 0 };

function sendPresses(setTriggerValue) {
  if (presses.batch && document.querySelector(`[data-taken="${presses.batch.id}"]`)) presses.batch = null;
  if (!presses.batch && presses.waiting.length) {
    presses.batch = { id: Math.random().toString(36).slice(2), presses: presses.waiting.splice(0) };
    presses.sent = -RESEND_AFTER;
  }
  // To send a batch again while the server runs would cut it short.
  const isRunning = document.querySelector(":--app")?.dataset.testScriptState === "running";
  if (presses.batch && performance.now() - presses.sent >= RESEND_AFTER && !(isRunning && presses.sent > 0)) {
    presses.sent = performance.now();
    setTriggerValue("press", { ...presses.batch, sent: presses.sent });
  }
}

function fit() {
  for (const pane of document.querySelectorAll(PANE)) {
    const scrolled = pane.closest(":--main")?.scrollTop ?? 0;
    const top = Math.round(pane.getBoundingClientRect().top + scrolled);
    pane.parentElement.style.setProperty("--top", `${top}px`);
  }
}

function reveal() {
  for (const content of document.querySelectorAll("[data-reveal]")) {
    const pane = content.closest(PANE);
    if (!pane || revealed.has(content)) continue;
    revealed.add(content);
    if (!("stay" in content.dataset)) pane.scrollTop = 0;
    // The first selector that finds anything wins.
    const selectors = content.dataset.reveal.split("|").filter(Boolean);
    const target = selectors.map((selector) => content.querySelector(selector)).find(Boolean);
    if (!target) continue;
    const [box, frame] = [target.getBoundingClientRect(), pane.getBoundingClientRect()];
    const hidden = box.top < frame.top + 30 || Math.min(box.bottom, box.top + 80) > frame.bottom;
    if (hidden) pane.scrollTop += box.top - frame.top - frame.height / 3;
  }
}

// PageDown and Space scroll whatever has the focus, and that should be the episode.
function focusReader({ always }) {
  const pane = document.querySelector(READING_PANE);
  if (!pane) return;
  pane.tabIndex = 0;
  if (always || document.activeElement === document.body) pane.focus({ preventScroll: true });
}

// Once a label is chosen, Y and N should give it, and not be typed into its box.
let label = null;

function leaveLabelBox() {
  const chosen = new URLSearchParams(location.search).get("label");
  if (chosen && chosen !== label && document.activeElement?.closest(".st-key-label_bar")) focusReader({ always: true });
  label = chosen;
}

function focusNote() {
  const box = document.querySelector(".st-key-episode_dialog textarea");
  if (!box || revealed.has(box)) return;
  revealed.add(box);
  box.focus();
}

// A table is one stop for Tab, and the arrows move within it.
function moveInTable(event) {
  const row = event.target.closest?.("tr[data-go]");
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  for (const stop of row.parentElement.querySelectorAll("[tabindex]")) stop.tabIndex = next.contains(stop) ? 0 : -1;
  next.focus();
}

function pressedKey(event) {
  const key = event.key?.toLowerCase();
  const elsewhere = event.target.closest?.(TYPING) || document.querySelector(".st-key-episode_dialog");
  if (!KEYS.includes(key) || elsewhere || event.ctrlKey || event.metaKey || event.altKey) return null;
  // A key that is held down only moves, and no faster than the page follows.
  return event.repeat && (presses.batch || !MOVES.includes(key)) ? null : key;
}

export default function ({ setTriggerValue }) {
  const send = () => sendPresses(setTriggerValue);
  const follow = (event) => {
    const target = event.target.closest?.("[data-go], [data-press]");
    if (!target || (event.type !== "click" && event.key !== "Enter")) return;
    if (target.dataset.press) {
      presses.waiting.push(JSON.parse(target.dataset.press));
      send();
    } else {
      setTriggerValue("go", target.dataset.go);
      focusReader({ always: true });
    }
  };
  const press = (event) => {
    const key = pressedKey(event);
    if (!key) return;
    presses.waiting.push([key]);
    send();
    if (!event.target.closest(READING_PANE)) focusReader({ always: true });
  };
  let frame = 0;
  const update = () => {
    send();
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => {
      fit();
      reveal();
      leaveLabelBox();
      focusReader({ always: false });
      focusNote();
    });
  };
  const listening = new AbortController();
  const changes = new MutationObserver(update);
  const resending = setInterval(send, RESEND_AFTER);
  for (const type of ["click", "keydown"]) document.addEventListener(type, follow, listening);
  document.addEventListener("keydown", moveInTable, listening);
  document.addEventListener("keydown", press, { capture: true, signal: listening.signal });
  window.addEventListener("resize", update, listening);
  changes.observe(document.body, { childList: true, subtree: true });
  document.body.dataset.episodesReady = "";
  update();
  return () => {
    listening.abort();
    changes.disconnect();
    clearInterval(resending);
    delete document.body.dataset.episodesReady;
    // A key pressed on this page must not act when it is next opened.
    setTimeout(() => "episodesReady" in document.body.dataset || Object.assign(presses, { waiting: [], batch: null }));
  };
}
