// Sends forms without leaving the page, so that a refusal shows beside what was typed and loses none of it.

let unsaved = false;

document.addEventListener("input", (event) => {
  unsaved ||= Boolean(event.target.closest("[data-keep]"));
});

addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});

// A form that leads back to its own page leaves the person where they were, with its answer in view.
function keepPlace(form) {
  const section = form.closest("section[id]")?.id;
  const alike = formsLike(section, form.getAttribute("action"));
  sessionStorage.place = JSON.stringify([scrollY, section, form.getAttribute("action"), alike.indexOf(form)]);
}

function formsLike(section, action) {
  const within = document.getElementById(section) ?? document;
  return [...within.querySelectorAll("form")].filter((each) => each.getAttribute("action") === action);
}

if (sessionStorage.place) {
  const [top, section, action, index] = JSON.parse(sessionStorage.place);
  sessionStorage.removeItem("place");
  const [form, flash] = [formsLike(section, action)[index], document.querySelector(".flash")];
  // A secret that is shown only once is at the top, and must not be missed.
  if (top && flash && !document.querySelector(".shown-once")) {
    scrollTo(0, top);
    (form?.closest("details:not([open])")?.querySelector("summary") ?? form?.querySelector("button"))?.focus({ preventScroll: true });
    flash.classList.add("in-view");
    for (const name of ["pointerdown", "keydown"]) addEventListener(name, () => flash.classList.remove("in-view"));
  }
}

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
      if (answer.location === location.pathname + location.search) keepPlace(form);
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
