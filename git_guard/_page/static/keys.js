// The keys, and the list of them that `?` shows.
"use strict";

const KEYS = [
  ["j", "next", "Next hunk"],
  ["k", "previous", "Previous hunk"],
  ["n", "next-file", "Next file"],
  ["p", "previous-file", "Previous file"],
  ["y", "keep", "Keep the hunk"],
  ["x", "reject", "Reject the hunk"],
  ["Y", "keep-file", "Keep the file"],
  ["X", "reject-file", "Reject the file"],
  ["A", "keep-all", "Keep all, or the prompt"],
  ["R", "reject-all", "Reject the prompt"],
  ["c", "comment", "Comment on the line"],
  ["z", "back", "Take back the last action"],
  ["J", "next-line", "Next line of the hunk"],
  ["K", "previous-line", "Previous line of the hunk"],
  ["u", "undo", "Undo the prompt or step"],
  ["w", "rewind", "Rewind to before it"],
  ["]", "older", "Older prompt"],
  ["[", "newer", "Newer prompt"],
  [".", "next-step", "Next step of the prompt"],
  [",", "previous-step", "Previous step"],
  ["g", "home", "All that is up for review"],
  ["t", "tab", "All of the prompt's changes"],
  ["o", "fold", "Fold or unfold the file"],
  ["s", "split", "Unified or split"],
  ["v", "reveal", "Reveal or mask credentials"],
  ["e", "widen", "More or less context"],
  ["/", "search", "Search the history"],
  ["?", "help", "These keys"],
  ["Escape", "escape", "Leave a box, close a message"],
];

for (const [key, , about] of KEYS) {
  const term = element("dt");
  term.append(element("kbd", key === "Escape" ? "Esc" : key));
  one("#help dl").append(term, element("dd", about));
}

// A key that is typed ahead waits for the one before, so that it acts on what that has left current.
let typedAhead = Promise.resolve();
// What has been typed since `c`, until its box is there.
let commentSoFar = null;

function press(action) {
  if (action === "search" || action === "escape") {
    ACTIONS[action]();
    return;
  }
  if (action === "comment") commentSoFar = "";
  typedAhead = typedAhead.then(() => queue).then(() => ACTIONS[action]()).catch(report);
  if (action !== "comment") return;
  typedAhead.then(() => {
    if (document.activeElement.matches("textarea")) document.activeElement.value += commentSoFar;
    commentSoFar = null;
  });
}

addEventListener("keydown", (event) => {
  const { target, key } = event;
  const hasModifier = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (one("dialog[open]") || event.isComposing) return;
  if (commentSoFar !== null && key.length === 1 && !hasModifier) {
    commentSoFar += key;
    event.preventDefault();
  } else if (key === "Enter" && hasModifier && target.matches(".draft textarea")) {
    sendDraft(target.closest(".draft"), false);
  } else if (key === "Enter" && target.matches("#search")) {
    inTurn(redraw).then(() => {
      one("#history ol .entry")?.click();
      one("#main").focus({ preventScroll: true });
    });
  } else if (!hasModifier && (key === "Escape" || !target.matches("input, textarea"))) {
    const [, action] = KEYS.find(([its]) => its === key) ?? [];
    if (!action || (event.repeat && !/^(next|previous)/.test(action))) return;
    event.preventDefault();
    press(action);
  }
});
