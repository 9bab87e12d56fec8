// git-guard's plugin for OpenCode 1 and 2. `git guard install opencode` writes this file; edits will be lost.

import { forward, report } from "./forward.mjs";

const INSTALLED = {};

/** What both versions share. `lookUp` gives a session's parent and directory, where they are known. */
function guard(directory, lookUp) {
  // OpenCode can be told something only after the tool, so a call's note waits here until then.
  const running = new Map();
  const seen = new Set();

  // A subagent has a session of its own here, and is the first session's subagent to the guard.
  async function caller(id) {
    seen.add(id);
    const find = (each) => lookUp(each).catch(() => ({}));
    const own = await find(id);
    let root = id;
    for (let { parent } = own; parent; { parent } = await find(parent)) root = parent;
    return { session_id: root, agent_id: root === id ? undefined : id, cwd: own.directory ?? directory };
  }

  return {
    async before(session, id, tool, input) {
      const call = { tool_name: tool, tool_input: input, tool_use_id: id, ...(await caller(session)) };
      const { stop, text } = await forward(INSTALLED, "PreToolUse", call);
      if (stop) throw new Error(text);
      running.set(`${session} ${id}`, { call, note: text });
    },

    /** Gives what is to be added to the tool's output. */
    async after(session, id) {
      const started = running.get(`${session} ${id}`);
      if (!started) return "";
      running.delete(`${session} ${id}`);
      const { text } = await forward(INSTALLED, "PostToolUse", started.call);
      return [started.note, text].filter(Boolean).join("\n");
    },

    prompt: async (session, prompt) => report(INSTALLED, "UserPromptSubmit", { ...(await caller(session)), prompt }),

    // A call that the user declined never reaches `after`.
    async idle(session) {
      if (!seen.has(session)) return;
      for (const key of running.keys()) if (key.startsWith(`${session} `)) running.delete(key);
      await report(INSTALLED, "Stop", await caller(session));
    },
  };
}

const isTyped = (part) => part.type === "text" && !part.synthetic;

/** Version 1. */
export const GitGuard = async ({ directory, client }) => {
  const { before, after, prompt, idle } = guard(directory, async (id) => ({
    parent: (await client.session.get({ path: { id } })).data.parentID,
  }));
  return {
    "tool.execute.before": ({ tool, sessionID, callID }, { args }) => before(sessionID, callID, tool, args),
    "tool.execute.after": async ({ sessionID, callID }, result) => {
      const note = await after(sessionID, callID);
      if (note && result) result.output = [result.output, note].filter(Boolean).join("\n");
    },
    "chat.message": ({ sessionID }, { parts }) => prompt(sessionID, parts.filter(isTyped)),
    event: async ({ event }) => event.type === "session.idle" && idle(event.properties.sessionID),
  };
};

/** Version 2. Version 1 calls this too, with a context that has no tools. */
async function setup(ctx) {
  if (!ctx.tool?.hook) return;
  const { before, after, prompt, idle } = guard(ctx.location.directory, async (sessionID) => {
    const { parentID, location } = await ctx.session.get({ sessionID });
    return { parent: parentID, directory: location.directory };
  });
  await ctx.tool.hook("execute.before", ({ sessionID, id, tool, input }) => before(sessionID, id, tool, input));
  await ctx.tool.hook("execute.after", async (call) => {
    const text = await after(call.sessionID, call.id);
    if (!text || !call.result) return;
    const { content = [] } = call.result;
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    call.result = { ...call.result, content: [...parts, { type: "text", text }] };
  });
  await ctx.session.hook("prompt", (given) => prompt(given.sessionID, given.prompt.text));

  const unloading = new AbortController();
  const listen = async () => {
    for await (const { type, data } of ctx.event.subscribe({ signal: unloading.signal })) {
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) await idle(data.sessionID);
    }
  };
  listen().catch(() => {}); // without it, the session's next call does what a stop would
  return () => unloading.abort();
}

export default { id: "git-guard", server: GitGuard, setup };
