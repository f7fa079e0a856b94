// Previews files as they are dropped or chosen, and again whenever the merchant changes how they are read.
// The files stay in the browser between the preview and the import, so the server keeps nothing.

let choices = {};
let latest = 0;
let importing = false;

const byId = (id) => document.getElementById(id);
const picker = () => byId("upload").elements.files;

function refuse(text) {
  const note = Object.assign(document.createElement("p"), { className: "note bad", textContent: text, role: "alert" });
  byId("result").replaceChildren(note);
}

async function send(preview) {
  const form = byId("upload");
  const files = [...picker().files];
  if (importing || !files.length) return;
  const turn = ++latest;
  form.ariaBusy = byId("progress").textContent = null;
  if (files.reduce((sum, file) => sum + file.size, 0) > form.dataset.largest) {
    return refuse(`That is more than the limit of ${form.dataset.largest / 2 ** 30} GB. Import it in parts.`);
  }
  const query = new URLSearchParams({ preview, sales_calendar: Boolean(byId("sales_calendar")?.checked) });
  if (byId("dates")?.value) query.set("dates", byId("dates").value);
  const body = new FormData(form);
  body.set("choices", JSON.stringify(choices));
  importing = picker().disabled = !preview;
  form.ariaBusy = "true";
  byId("progress").textContent = preview ? "Reading…" : "Importing…";
  const page = await fetch(`/import?${query}`, { method: "POST", body })
    .then(async (response) => new DOMParser().parseFromString(await response.text(), "text/html"))
    .catch(() => null);
  if (turn !== latest) return;
  importing = picker().disabled = false;
  form.ariaBusy = byId("progress").textContent = null;
  const result = page?.getElementById("result");
  if (result) return show(result);
  const silence = "T-Minus did not answer, or a file has changed. Choose the files again: nothing is counted twice.";
  refuse(page?.querySelector("p")?.textContent ?? silence);
}

function show(result) {
  const mappings = (root) => [...root.querySelectorAll(".mapping")];
  const open = mappings(document).filter((each) => each.open);
  const focused = document.activeElement;
  const [file, { choice, column }] = [focused.closest(".mapping")?.dataset.file, focused.dataset];
  byId("result").replaceWith(result);
  for (const mapping of mappings(result)) {
    mapping.open ||= open.some((each) => each.dataset.file === mapping.dataset.file);
    if (mapping.dataset.file !== file) continue;
    const fields = [...mapping.querySelectorAll("select, input")];
    fields.find((each) => each.dataset.choice === choice && each.dataset.column === column)?.focus();
  }
  if (focused.id) byId(focused.id)?.focus();
  if (byId("imported")) {
    picker().value = "";
    byId("imported").scrollIntoView({ block: "center" });
  }
}

function choose(field) {
  const mapping = field.closest(".mapping");
  const choice = (choices[mapping.dataset.file] ??= { columns: {} });
  choice.kind = mapping.querySelector("[data-choice=kind]").value;
  if (field.dataset.choice === "kind") choice.columns = {};
  if (field.dataset.choice === "supplier") choice.supplier = field.value;
  if (field.dataset.column === undefined) return;
  for (const [theirs, ours] of Object.entries(choice.columns)) {
    if (ours && ours === field.value) delete choice.columns[theirs];
  }
  choice.columns[field.dataset.column] = field.value;
}

document.addEventListener("change", ({ target }) => {
  if (!target.closest("#upload")) return;
  if (target === picker()) {
    choices = {};
    byId("result").replaceChildren();
  }
  if (target.closest(".mapping")) choose(target);
  send(true);
});

document.addEventListener("click", ({ target }) => {
  if (target.dataset.choice !== "confirm") return;
  choose(target);
  send(true);
});

// Enter in the supplier's name would press Import before the preview has shown what the name does.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.target.dataset.choice !== "supplier") return;
  event.preventDefault();
  event.target.blur();
});

// Captured, since the handler of all other forms cannot send files.
document.addEventListener(
  "submit",
  (event) => {
    if (event.target.id !== "upload") return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.target.ariaBusy) send(false);
  },
  true,
);

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name !== "drop" || importing) return;
    picker().files = event.dataTransfer.files;
    for (const kind of ["input", "change"]) picker().dispatchEvent(new Event(kind, { bubbles: true }));
  });
}
