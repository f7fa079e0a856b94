// The shop page: sends its forms and its agents' calls, and draws whatever they or a remote agent have changed.

import { isNative, offer } from "./webmcp.js";

const EVERY_MS = 1500;
const NO_ANSWER = "The shop did not answer. Look at the cart, then try again.";
const home = document.body.dataset.home;
const panel = document.getElementById("by-hand");
const drawn = new Map();
let tools = [];
let queue = Promise.resolve();
let toastTimer;

function toast(text, refused) {
  const note = document.getElementById("toast");
  Object.assign(note, { textContent: text, className: refused ? "shown refused" : "shown" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => note.classList.remove("shown"), refused ? 8000 : 3000);
}

function draw(name, html) {
  if (drawn.get(name) === html) return;
  drawn.set(name, html);
  const part = document.querySelector(`[data-part="${name}"]`);
  const label = (button) => button.ariaLabel ?? button.textContent;
  const focused = part.contains(document.activeElement) && label(document.activeElement);
  const chosen = part.value;
  part.innerHTML = html;
  if (tools.some((tool) => tool.name === chosen)) part.value = chosen;
  else if (name === "tools") describeTool();
  // A card that takes the place of another must not inherit a finger or a key on its way to Approve.
  if (name !== "asks") [...part.querySelectorAll("button")].find((button) => label(button) === focused)?.focus();
}

async function send(path, options = {}) {
  const response = await fetch(path, { ...options, headers: { accept: "application/json", ...options.headers } });
  const answer = await response.json();
  if (!response.ok) return { message: answer.detail, refused: true };
  if (answer.parts) {
    tools = answer.tools;
    for (const [name, html] of Object.entries(answer.parts)) draw(name, html);
    await offer(tools, (name, given) => call(name, given, "native"));
  }
  return answer;
}

// One at a time, so that an older state never replaces a newer one.
function inTurn(path, options) {
  queue = queue.then(() => send(path, options)).catch(() => ({ message: NO_ANSWER, refused: true }));
  return queue;
}

async function call(name, given, via) {
  const body = JSON.stringify({ name, arguments: given, via });
  const answer = await inTurn(`${home}/call`, { method: "POST", body, headers: { "content-type": "application/json" } });
  return answer.result ?? { ok: false, reason: "SHOP_ERROR", message: answer.message };
}

function example(schema) {
  if (schema.type === "array") return [example(schema.items)];
  if (schema.type !== "object") return schema.default ?? (schema.type === "string" ? "" : 1);
  const names = Object.keys(schema.properties ?? {}).filter((name) => schema.required?.includes(name) || name === "query");
  return Object.fromEntries(names.map((name) => [name, example(schema.properties[name])]));
}

function describeTool() {
  const tool = tools.find(({ name }) => name === panel.tool.value);
  document.getElementById("about-tool").textContent = tool?.description ?? "";
  panel.given.value = tool ? JSON.stringify(example(tool.inputSchema)) : "{}";
}

async function callByHand() {
  let given;
  try {
    given = JSON.parse(panel.given.value);
  } catch {
    return toast("The arguments are not JSON.", true);
  }
  const textContent = JSON.stringify(await call(panel.tool.value, given, "manual"), null, 1);
  Object.assign(document.getElementById("result"), { textContent, hidden: false });
}

function reveal(details) {
  const form = document.getElementById("details-form");
  for (const [name, value] of Object.entries(details)) form.elements[name].value = value ?? "";
  form.hidden = false;
  drawn.delete("details");
}

// What a shopper may buy depends on their mission, so the products are drawn again with it.
async function redrawProducts() {
  const page = new DOMParser().parseFromString(await (await fetch(`${home}?${withoutRecord()}`)).text(), "text/html");
  const fresh = page.getElementById("products");
  if (fresh) document.getElementById("products").replaceWith(fresh);
}

function withoutRecord() {
  const query = new URLSearchParams(location.search);
  query.set("again", "1");
  return query;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form !== panel && form.method !== "post") return;
  event.preventDefault();
  if (form === panel) return callByHand();
  if (form.ariaBusy) return;
  const options = { method: "POST", body: new URLSearchParams(new FormData(form, event.submitter)) };
  form.ariaBusy = "true";
  // The assistant may take a while, and its steps should show as it takes them.
  const asking = form.action.endsWith("/ask");
  const answer = await (asking ? send(form.action, options).catch(() => ({ message: NO_ANSWER })) : inTurn(form.action, options));
  form.ariaBusy = null;
  if (asking && !answer.message) form.reset();
  if (answer.message) toast(answer.message, answer.refused);
  if (answer.details) reveal(answer.details);
  if (answer.show && !answer.refused) document.getElementById(answer.show).scrollIntoView({ block: "center" });
  if (answer.reload) await redrawProducts();
  if (answer.location) location.assign(answer.location);
});

document.addEventListener("click", (event) => {
  if (event.target.closest('a[href="#details"]')) document.getElementById("details").open = true;
});
panel.tool.addEventListener("change", describeTool);
if (isNative) document.getElementById("native").textContent = "An agent in this browser sees these tools, through WebMCP.";

await inTurn(`${home}/state`);
describeTool();
document.body.dataset.ready = "";
while (true) {
  await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
  if (!document.hidden) await inTurn(`${home}/state`);
}
