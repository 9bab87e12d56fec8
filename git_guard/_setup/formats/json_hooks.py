"""Hooks in a JSON settings file, laid out as the host's `JsonHooks` says."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..._hosts.host import Host, JsonHooks, dig, is_ours
from .. import lines
from . import Entry, jsonc

Place = tuple[str | int, ...]


def _line(handler: Any) -> str | None:
    """The shell line of one of our handlers."""
    if not isinstance(handler, dict):
        return None
    spellings = (dig(handler, "args", 1), *map(handler.get, ("command", "bash", "powershell")))
    return next(filter(is_ours, spellings), None)


class JsonFile(NamedTuple):
    host: Host
    layout: JsonHooks

    def _events(self, text: str) -> dict[str, Any]:
        value = jsonc.loads(text)
        for depth in range(len(self.layout.root) + 1):
            found = dig(value, *self.layout.root[:depth])
            if not isinstance(found, dict) and (found is not None or not depth):
                name = f"`{'.'.join(self.layout.root[:depth])}`" if depth else "the top level"
                raise ValueError(f"{name} is not an object")
        return dig(value, *self.layout.root) or {}

    def _handlers(self, text: str) -> Iterator[tuple[Place, dict[str, Any], Any]]:
        """Everyone's handlers: the place below the root, the object that has the matcher, and the handler."""
        for event, items in self._events(text).items():
            for index, item in enumerate(items if isinstance(items, list) else ()):
                if isinstance(item, dict) and isinstance(item.get("hooks"), list):
                    for number, handler in enumerate(item["hooks"]):
                        yield (event, index, "hooks", number), item, handler
                elif isinstance(item, dict) and not self.layout.grouped:
                    yield (event, index), item, item

    def _places(self, text: str) -> list[Place]:
        return [place for place, _, handler in self._handlers(text) if _line(handler)]

    def _seconds(self, ticks: object) -> float:
        if not isinstance(ticks, int | float):
            return self.layout.default_timeout
        return ticks if ticks < self.layout.seconds_below else ticks / self.layout.ticks

    def entries(self, text: str) -> list[Entry]:
        found = []
        for place, item, handler in self._handlers(text):
            if line := _line(handler):
                timeout = self._seconds(handler.get(self.layout.timeout_key))
                enabled = handler.get("enabled") is not False and not handler.get("async")
                found.append(Entry(str(place[0]), str(item.get("matcher") or ""), line, timeout, enabled))
        return found

    def _item(self, entry: Entry) -> dict[str, object]:
        shared = lines.is_shared(entry.line)
        ticks = (entry.timeout or lines.TIMEOUT) * self.layout.ticks
        handler = {**self.host.handler(entry.line, shared), self.layout.timeout_key: ticks}
        # Failing closed would lock out a teammate whose machine cannot run the line at all.
        if self.host.events[entry.event] == "before" and self.layout.fail_closed and not shared:
            handler.update([self.layout.fail_closed])
        return {"hooks": [handler]} if self.layout.grouped else handler

    def _drop(self, text: str, place: Place) -> str:
        items = self._events(text)[str(place[0])]
        if len(place) > 2 and len(items[place[1]]["hooks"]) == 1:
            place = place[:2]
        return jsonc.prune(jsonc.delete(text, self.layout.root + place), self.layout.root + place[:-1])

    def add(self, text: str, wanted: list[Entry]) -> str:
        others = len(list(self._handlers(text))) > len(self._places(text))
        settings = jsonc.loads(text)
        if self.layout.versioned and "version" not in settings:
            text = jsonc.put(text, ("version",), 1)
        # Hooks that the user switched off stay off. The installer says so.
        if self.layout.switch and not (others and dig(settings, *self.layout.switch) is False):
            text = jsonc.put(text, self.layout.switch, True)
        kept = []
        for entry in wanted:
            items = self._events(text).get(entry.event)
            if not isinstance(items, list | None):
                raise ValueError(f"`{'.'.join((*self.layout.root, entry.event))}` is not a list")
            # Codex ties its trust in a hook to the hook's position, so no entry is ever moved.
            alone = (
                int(place[1])
                for place, item, handler in self._handlers(text)
                if place[0] == entry.event and _line(handler) and (item is handler or len(item["hooks"]) == 1)
            )
            place = (entry.event, next(alone, len(items or ())))
            text = jsonc.put(text, self.layout.root + place, self._item(entry))
            kept.append(place)
        for stale in reversed(self._places(text)):
            if stale[:2] not in kept:
                text = self._drop(text, stale)
        return text

    def remove(self, text: str) -> str:
        places = self._places(text)
        for place in reversed(places):
            text = self._drop(text, place)
        switch = self.layout.switch
        if places and switch and dig(jsonc.loads(text), *switch[:-1]) == {switch[-1]: True}:
            text = jsonc.prune(jsonc.delete(text, switch), switch[:-1])
        return text
