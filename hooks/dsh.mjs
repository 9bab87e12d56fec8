// git-guard's plugin for DSH. It forwards tool calls to the bridge, and offers the guard's commands as tools.

import { readFileSync, realpathSync } from "node:fs";
import path from "node:path";

import { forward, report, run } from "./forward.mjs";

export const name = "git-guard";
export const inject = ["tools", "systemPrompt"];

const STRING = { type: "string" };
const PATHS = { type: "array", items: STRING, description: "Paths, relative to the session's directory." };

const TOOLS = {
  git_guard_check: {
    description: "Say what a shell command would destroy, and whether git-guard would let it run. Runs nothing.",
    properties: { command: STRING, dialect: { ...STRING, enum: ["bash", "powershell", "cmd"] } },
    required: ["command"],
    words: ({ command, dialect = "bash" }) => ["check", "--json", `--dialect=${dialect}`, "--", command],
    answers: [0, 2, 3],
  },
  git_guard_rm: {
    description: "Save files, folders or the matches of a glob, then delete them. They can be restored.",
    properties: { paths: PATHS },
    required: ["paths"],
    words: ({ paths }) => ["rm", "--json", "--", ...paths],
    writes: true,
  },
  git_guard_log: {
    description: "List what git-guard has saved, newest first. With a path, only the transactions that hold it.",
    properties: { path: STRING },
    required: [],
    words: (args) => ["log", "--json", ...(args.path ? ["--", args.path] : [])],
  },
  git_guard_restore: {
    description: "Bring back a saved transaction, or some paths of it. Never overwrites different content.",
    properties: { txid: STRING, paths: PATHS },
    required: ["txid"],
    words: ({ txid, paths = [] }) => ["restore", "--", txid, ...paths],
    writes: true,
  },
};

const directory = (exec) => exec.agent?.session.header.cwd ?? process.cwd();

// A subagent has a session of its own here, and is the first session's subagent to the guard.
const firstSessions = new Map();

function caller(exec) {
  const { id, origin, parentSession } = exec.agent?.session.header ?? {};
  if (origin !== "subagent" || !parentSession) return { session_id: id, cwd: directory(exec) };
  firstSessions.set(id, firstSessions.get(parentSession) ?? parentSession);
  return { session_id: firstSessions.get(id), agent_id: id, cwd: directory(exec) };
}

function describe(exec) {
  return { tool_name: exec.name, tool_input: exec.arguments, tool_use_id: exec.callId, ...caller(exec) };
}

function realFolder(folder) {
  try {
    return realpathSync.native(folder);
  } catch {
    return folder;
  }
}

/** A plugin's tools run outside DSH's sandbox, so they keep to its policy themselves. */
function respectSandbox(ctx, exec, paths) {
  const policy = ctx.get("sandboxPolicy")?.resolve({ session: exec.agent?.session });
  if (!policy || policy.mode === "danger-full-access") return;
  if (policy.mode !== "workspace-write") throw new Error(`git-guard: this session's sandbox is ${policy.mode}`);
  for (const given of paths) {
    const folder = realFolder(path.dirname(path.resolve(directory(exec), given)));
    const steps = path.relative(policy.workspaceRoot, folder);
    if (given.startsWith("~") || path.isAbsolute(steps) || steps.split(path.sep)[0] === "..") {
      throw new Error(`git-guard: ${given} is outside the workspace that this session may write to`);
    }
  }
}

function offerTools(ctx, cli) {
  for (const [name, { description, properties, required, words, answers = [0], writes }] of Object.entries(TOOLS)) {
    ctx.tools.register({
      name,
      description,
      parameters: { type: "object", properties, required },
      output: { schema: STRING, render: (_args, text) => [{ type: "text", text }] },
      async execute(args, exec) {
        const missing = required.find((key) => args[key] === undefined);
        if (missing) throw new Error(`git-guard: ${missing} is required`);
        if (!Array.isArray(args.paths ?? [])) throw new Error("git-guard: paths must be a list");
        if (writes) respectSandbox(ctx, exec, args.paths ?? []);
        const { status, stdout, stderr } = await run([...cli, ...words(args)], { cwd: directory(exec) });
        if (!answers.includes(status)) throw new Error((stdout + stderr).trim());
        return (stdout + stderr).trim();
      },
    });
  }
}

function promptSection() {
  const skill = readFileSync(new URL("SKILL.md", import.meta.url), "utf8");
  const advice = skill.slice(skill.indexOf("-->") + "-->".length).trim();
  return `${advice}\n\nThese commands are also tools: ${Object.keys(TOOLS).join(", ")}.`;
}

export function apply(ctx, config) {
  // What was said before each call that went on or was asked about. DSH passes it on only after the tool.
  const notes = new Map();

  ctx.on("tools/pre-execute", async (exec, next) => {
    const { stop, text } = await forward(config, "PreToolUse", describe(exec));
    if (stop && stop !== "ask") return { kind: "deny", reason: text };
    notes.set(exec.token, text);
    const others = await next();
    return stop && others.kind !== "deny" ? { kind: "ask", reason: text } : others;
  });

  ctx.on("tools/post-execute", async (exec, result, next) => {
    if (!notes.has(exec.token)) return next();
    const before = notes.get(exec.token);
    notes.delete(exec.token);
    const { text: after } = await forward(config, "PostToolUse", describe(exec));
    const decision = await next();
    const text = [before, after].filter(Boolean).join("\n");
    if (!text || decision.kind !== "accept" || "value" in decision) return decision;
    return { ...decision, content: [...(decision.content ?? result.content), { type: "text", text: `\n${text}` }] };
  });

  ctx.on("agent/pre-step", async (step, next) => {
    const who = caller(step);
    const prompt = step.messages.filter(({ source }) => source?.kind === "user").flatMap(({ content }) => content);
    if (prompt.length) await report(config, "UserPromptSubmit", { ...who, prompt });
    return next();
  });
  ctx.on("agent/turn-stopping", (turn) => report(config, "Stop", caller(turn)));

  offerTools(ctx, config.cli);
  ctx.systemPrompt.section({ name: "tool:git-guard", order: 106, text: promptSection() });
}
