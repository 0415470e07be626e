// Sends clicks on [data-go] to the server, and keeps the panes within the window and scrolled to what is new.
// It only reads the page: no text from a dump passes through it as markup.
const PANE = '[class*="st-key-pane_"]';
const revealed = new WeakSet();

function fit() {
  for (const pane of document.querySelectorAll(PANE)) {
    const scrolled = pane.closest('[data-testid="stMain"]')?.scrollTop ?? 0;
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
    const target = content.dataset.reveal && content.querySelector(content.dataset.reveal);
    if (!target) continue;
    const [box, frame] = [target.getBoundingClientRect(), pane.getBoundingClientRect()];
    const hidden = box.top < frame.top + 30 || Math.min(box.bottom, box.top + 80) > frame.bottom;
    if (hidden) pane.scrollTop += box.top - frame.top - frame.height / 3;
  }
}

export default function ({ setTriggerValue }) {
  const follow = (event) => {
    const target = event.target.closest?.("[data-go]");
    if (target && (event.type === "click" || event.key === "Enter")) setTriggerValue("go", target.dataset.go);
  };
  let frame = 0;
  const update = () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => (fit(), reveal()));
  };
  const listening = new AbortController();
  const changes = new MutationObserver(update);
  for (const type of ["click", "keydown"]) document.addEventListener(type, follow, listening);
  window.addEventListener("resize", update, listening);
  changes.observe(document.body, { childList: true, subtree: true });
  document.body.dataset.episodesReady = "";
  update();
  return () => {
    listening.abort();
    changes.disconnect();
    delete document.body.dataset.episodesReady;
  };
}
