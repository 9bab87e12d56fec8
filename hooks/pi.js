// git-guard's extension for Pi. `git guard install pi` writes this file; edits will be lost.

import { forward, report } from "./forward.mjs";

const INSTALLED = {};

const CANNOT_ASK = "git-guard: the call was not approved. If there is no safer way, ask the user to run it themselves.";

const caller = (ctx) => ({ session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd });

export default function (pi) {
  // The model can be told something only after the tool, so a call's note waits here until then.
  const running = new Map();

  pi.on("tool_call", async ({ toolName, toolCallId, input }, ctx) => {
    const call = { tool_name: toolName, tool_input: input, tool_use_id: toolCallId, ...caller(ctx) };
    const { stop, text } = await forward(INSTALLED, "PreToolUse", call);
    if (stop && stop !== "ask") return { block: true, reason: text };
    if (stop && !(ctx.hasUI && (await ctx.ui.confirm("Run this call?", text)))) {
      return { block: true, reason: `${text}\n${CANNOT_ASK}` };
    }
    running.set(toolCallId, { call, note: text });
  });

  pi.on("tool_result", async ({ toolCallId, content }) => {
    const started = running.get(toolCallId);
    if (!started) return;
    running.delete(toolCallId);
    const { text: after } = await forward(INSTALLED, "PostToolUse", started.call);
    const text = [started.note, after].filter(Boolean).join("\n");
    if (text) return { content: [...content, { type: "text", text }] };
  });

  pi.on("before_agent_start", ({ prompt }, ctx) => report(INSTALLED, "UserPromptSubmit", { ...caller(ctx), prompt }));

  pi.on("agent_end", (_event, ctx) => {
    running.clear(); // a call that another extension has blocked has no result
    return report(INSTALLED, "Stop", caller(ctx));
  });
}
