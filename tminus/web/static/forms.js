// Sends forms without leaving the page, so that a refusal shows beside what was typed and loses none of it.

let unsaved = false;

document.addEventListener("input", (event) => {
  unsaved ||= Boolean(event.target.closest("[data-keep]"));
});

addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  document.querySelector(".refusal")?.remove();
  let refusal;
  try {
    const body = new URLSearchParams(new FormData(form, event.submitter));
    // Another tab may have gone to another store since this page was drawn.
    const store = document.getElementById("top")?.dataset.store;
    const headers = { accept: "application/json", ...(store && { "tminus-store": store }) };
    const response = await fetch(form.action, { method: "POST", body, headers });
    const answer = await response.json();
    if (response.ok) {
      unsaved = false;
      location.assign(answer.location);
      return;
    }
    refusal = answer.detail;
  } catch {
    refusal = "T-Minus did not answer. Trying again is safe: nothing is ever done twice.";
  }
  form.ariaBusy = null;
  // A refusal that starts with a field's name is about that field, which the person knows by its label.
  const [name] = String(refusal).split(" ");
  const field = form.elements.namedItem(name);
  if (field?.labels?.length) {
    refusal = refusal.replace(name, field.labels[0].firstChild.textContent.trim());
    field.closest("details")?.toggleAttribute("open", true);
    field.focus();
  }
  const note = Object.assign(document.createElement("p"), { className: "note bad refusal", textContent: refusal });
  note.role = "alert";
  (form.querySelector(".sticky") ?? form.closest(".actions, .bar, .row, .with-button") ?? form).append(note);
});

// Coming back by the browser's Back button must not show a page that is still busy, or out of date.
addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});
