"""The builtins that change a shell's variables and options."""

from collections.abc import Callable

from ..invocations import UNKNOWN, Invocation, Word, output_of, sources_of
from .expand import SOMETHING, UNSET
from .state import State

_OPTION_LETTERS = {"e": "errexit", "f": "noglob", "a": "allexport", "u": "nounset"}


def one_of(words: list[Word], inv: Invocation) -> Word:
    """An unknown word that is one of `words`."""
    return output_of(inv.running([Word("printf"), Word("%s\\n"), *words]))


def _names(inv: Invocation, with_value: str = "") -> list[str]:
    """The operands of a builtin whose option letters `with_value` take one."""
    names = []
    words = iter(inv.args)
    for word in words:
        if not word.text.startswith("-"):
            names.append(word.text)
        elif word.text[-1] in with_value:
            next(words, None)
    return names


def _read(inv: Invocation, state: State) -> State:
    names = _names(inv, "dnNptuOsCc" if inv.program != "read" else "dnNptu") or ["REPLY"]
    line = inv.stdin if len(names) == 1 and inv.stdin else Word(UNKNOWN)
    if line.known:
        line = one_of([Word(text) for text in line.text.replace("\0", "\n").splitlines() if text], inv)
    for name in names:
        state = state.setting(name, (Word(UNKNOWN, source=line.source),))
    if names[1:] and inv.stdin:  # the last gets the rest of each line
        state = state.setting(names[-1], (Word(UNKNOWN, mixed=sources_of([inv.stdin])),))
    return state


def _declare(inv: Invocation, state: State) -> State:
    flags = "".join(word.text for word in inv.args if word.text.startswith("-"))
    for operand in _names(inv):
        name, assigns, value = operand.partition("=")
        if assigns:
            state = state.setting(name, (Word(value),))
        if inv.program == "export" or "x" in flags:
            state = state._replace(exported=state.exported | {name})
    return state


def _unset(inv: Invocation, state: State) -> State:
    for name in _names(inv):
        state = state.setting(name, UNSET)
    return state


def _set(inv: Invocation, state: State) -> State:
    options = set(state.options)
    words = list(inv.args)
    while words and words[0].text[:1] in ("-", "+") and words[0].text != "--":
        flag = words.pop(0).text
        names = {_OPTION_LETTERS[letter] for letter in flag[1:] if letter in _OPTION_LETTERS}
        if "o" in flag and words:
            names.add(words.pop(0).text)
        options = options | names if flag[0] == "-" else options - names
    if words:
        arguments = tuple(words[words[0].text == "--" :])
        state = state.setting("@", arguments)
    return state._replace(options=frozenset(options))


def _shopt(inv: Invocation, state: State) -> State:
    wanted = any(name.lower().replace("_", "") in ("dotglob", "globdots") for name in _names(inv))
    if wanted and not any(word.text == "-u" for word in inv.args):
        return state._replace(options=state.options | {"dotglob"})
    return state


def _shift(inv: Invocation, state: State) -> State:
    arguments, places = state.variables.get("@", SOMETHING), (_names(inv) or ["1"])[0]
    countable = places.isdecimal() and len(places) < 9 and all(w.known and not w.pattern for w in arguments)
    return state.setting("@", arguments[int(places) :] if countable else SOMETHING)


def _printf(inv: Invocation, state: State) -> State:
    first, second, *_ = [*(word.text for word in inv.args), "", ""]
    if not first.startswith("-v"):
        return state
    name = (first[2:] or second).partition("[")[0]
    return state.setting(name, SOMETHING)


def _arithmetic(inv: Invocation, state: State) -> State:
    """Any number may have changed."""
    for name, values in state.variables.items():
        if len(values) == 1 and values[0].text.isdecimal():
            state = state.setting(name, SOMETHING)
    return state


BUILTINS: dict[str, Callable[[Invocation, State], State]] = {
    **dict.fromkeys(("read", "mapfile", "readarray"), _read),
    **dict.fromkeys(("declare", "typeset", "local", "export", "readonly"), _declare),
    **dict.fromkeys(("shopt", "setopt"), _shopt),
    **dict.fromkeys(("((", "let"), _arithmetic),
    "unset": _unset,
    "set": _set,
    "shift": _shift,
    "printf": _printf,
}
