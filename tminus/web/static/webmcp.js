// Keeps the browser's WebMCP tools in step with those that the server offers.

const registered = new Map();
let offered = [];

export const isNative = Boolean(document.modelContext);

export async function offer(tools, call) {
  if (!isNative) return;
  offered = tools;
  for (const [name, entry] of registered) {
    // A tool that is taken away in mid-call would lose its result, so that one goes when it has returned.
    if (entry.running || tools.some((tool) => tool.name === name)) continue;
    registered.delete(name);
    // The signal belongs to this registration alone, so it can never remove a newer one of the same name.
    entry.controller.abort();
  }
  for (const tool of tools.filter(({ name }) => !registered.has(name))) {
    const entry = { controller: new AbortController(), running: 0 };
    const execute = async (given) => {
      entry.running += 1;
      try {
        return await call(tool.name, given);
      } finally {
        setTimeout(() => {
          entry.running -= 1;
          offer(offered, call);
        });
      }
    };
    registered.set(tool.name, entry);
    entry.ready = document.modelContext.registerTool({ ...tool, execute }, { signal: entry.controller.signal });
  }
  await Promise.allSettled([...registered.values()].map((entry) => entry.ready));
}
