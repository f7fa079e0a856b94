// Shows a conversation as it goes on, and sends a question on Enter.

document.addEventListener("keydown", (event) => {
  if (!event.target.matches(".composer textarea") || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});

const entries = document.querySelector("#entries[data-from]");
const [draft, busy] = ["draft", "busy"].map((id) => document.getElementById(id));
const toTheEnd = () => scrollTo(0, document.body.scrollHeight);
let version = "";

// An entry that has not changed is left alone, with whatever is open or typed in it.
const drawn = new Map([...(entries?.children ?? [])].map((entry) => [entry.id, entry.outerHTML]));

function draw(html) {
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html });
  for (const entry of [...fresh.content.children]) {
    if (entry.id === "earlier" || drawn.get(entry.id) === entry.outerHTML) continue;
    drawn.set(entry.id, entry.outerHTML);
    const old = document.getElementById(entry.id);
    old ? old.replaceWith(entry) : entries.append(entry);
  }
}

async function refresh() {
  const response = await fetch(`${entries.dataset.from}?version=${version}`);
  if (!response.ok) return;
  const latest = await response.json();
  const follows = (latest.entries !== null || latest.busy) && innerHeight + scrollY > document.body.scrollHeight - 120;
  if (latest.entries !== null) draw(latest.entries);
  [version, draft.innerHTML, busy.hidden] = [latest.version, latest.draft, !latest.busy];
  if (follows) toTheEnd();
}

if (entries) {
  history.scrollRestoration = "manual";
  toTheEnd();
  while (true) {
    // The server may be restarting. The next round tries again.
    if (!document.hidden) await refresh().catch(() => {});
    await new Promise((resolve) => setTimeout(resolve, busy.hidden ? 1500 : 150));
  }
}
