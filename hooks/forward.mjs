// What git-guard's plugins share: handing a tool call to the bridge, and reading its answer.

import { spawn } from "node:child_process";

// The bridge answers within 70 seconds. This limit is for a bridge that is itself stuck.
const PATIENCE_MS = 90_000;

/** Run a program to its end. A program that cannot start gives a null status, not an exception. */
export function run([program, ...args], { input = "", ...options } = {}) {
  return new Promise((resolve) => {
    const output = { stdout: "", stderr: "" };
    const child = spawn(program, args, { windowsHide: true, ...options });
    const finish = (status, fault = "", missing = false) => {
      clearTimeout(timer);
      resolve({ status, stdout: output.stdout, stderr: fault || output.stderr, missing });
    };
    const timer = setTimeout(() => {
      child.kill();
      finish(null, "git-guard: no answer in time");
    }, PATIENCE_MS);
    child.on("error", (error) => finish(null, `git-guard: ${error.message}`, error.code === "ENOENT"));
    child.on("close", finish);
    for (const stream of ["stdout", "stderr"]) {
      child[stream]?.setEncoding("utf8").on("data", (text) => (output[stream] += text));
    }
    child.stdin?.on("error", () => {}).end(input); // a refusal may come before all of it is read
  });
}

/** Run a hook's line. Windows may have no sh, and then Python is started directly. */
async function runLine({ sh, direct }, line, input) {
  const result = await run([sh, "-c", line], { input });
  return result.missing && direct ? run(direct, { input }) : result;
}

/** Send one event of a tool. The result has `stop` ("deny" or "ask") unless the call may go on, and `text` to pass on. */
export async function forward(installed, event, call) {
  const { sh, line, optional } = installed;
  try {
    const input = JSON.stringify({ hook_event_name: event, ...call });
    const { status, stdout, stderr, missing } = await runLine(installed, line, input);
    if (missing && optional) return { text: `git-guard: nothing is saved, because ${sh} is not on PATH` };
    if (status !== 0) {
      return { stop: "deny", text: stderr.trim() || `git-guard: the hook failed (exit status ${status})` };
    }
    const { hookSpecificOutput: reply = {}, systemMessage } = stdout.trim() ? JSON.parse(stdout) : {};
    return { stop: reply.permissionDecision, text: reply.permissionDecisionReason ?? systemMessage };
  } catch (error) {
    return { stop: "deny", text: `git-guard: the hook failed (${error.message}). Run: git guard doctor --probe` };
  }
}

/** Report a prompt or a stop. It has no answer, and never fails. */
export async function report(installed, event, fields) {
  const input = JSON.stringify({ hook_event_name: event, ...fields });
  await runLine(installed, installed.turns[event], input).catch(() => {});
}
