// Keeps the page current: asks whether anything has happened, and redraws it if so.

const EVERY_MS = 2000;
let typed = false;

document.addEventListener("input", () => {
  typed = true;
});

const inUse = () => typed || document.querySelector("[aria-busy], .refusal, .ask[open], :popover-open");

// By what it does, not by its position: the focus must never pass to a button that decides something else.
const identify = (control) =>
  JSON.stringify([
    control.tagName,
    control.closest("section[id], details[id]")?.id,
    control.getAttribute("href") ?? [control.form?.getAttribute("action"), control.name, control.textContent],
  ]);

async function refresh() {
  if (document.hidden || inUse()) return;
  const latest = await fetch("/live");
  if (!latest.ok || (await latest.text()) === document.getElementById("top").dataset.version) return;
  const response = await fetch(location.href);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok || inUse()) return;
  for (const details of document.querySelectorAll("details[id]")) {
    fresh.getElementById(details.id)?.toggleAttribute("open", details.open);
  }
  const flash = document.querySelector(".flash");
  if (flash) fresh.getElementById("main").prepend(flash);
  const focused = identify(document.activeElement);
  for (const id of ["top", "main"]) document.getElementById(id).replaceWith(fresh.getElementById(id));
  const controls = [...document.querySelectorAll("a, button, summary, input, select, textarea")];
  controls.find((each) => identify(each) === focused)?.focus({ preventScroll: true });
}

while (true) {
  await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
  // The server may be restarting. The next round tries again.
  await refresh().catch(() => {});
}
