"""A full-screen list with a search, and a preview of the highlighted row. Both are fetched when they are needed."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from prompt_toolkit import Application
from prompt_toolkit.filters import Condition, FilterOrBool
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, to_formatted_text
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import FormattedTextControl, HSplit, Layout, Window

_Value = TypeVar("_Value")
_Actions = dict[tuple[str, ...], Callable[[], None]]

_KEYS = "Enter: {}  /: search  Esc, q: cancel  Up, Down: choose  Space, b: scroll"
_SEARCH_KEYS = "Enter: {}  Esc: leave the search  Up, Down: choose"
# How many more rows a search fetches before it looks at the keyboard again.
_BATCH = 20


class Item(NamedTuple, Generic[_Value]):
    line: str
    value: _Value | None  # without one, the row is only shown
    words: str  # what a search looks in


def choose(verb: str, rows: Iterator[Item[_Value]], preview: Callable[[_Value], Sequence[str]]) -> _Value | None:
    """The value of the row that a person chooses. `preview` runs in a thread.

    Every line must be printable already, but for the styles that `output.painter` adds.
    """
    picker = _Picker(verb, rows, preview)
    return picker.app.run(pre_run=picker.start, set_exception_handler=False)


class _Picker(Generic[_Value]):
    def __init__(self, verb: str, rows: Iterator[Item[_Value]], preview: Callable[[_Value], Sequence[str]]) -> None:
        self.verb, self.more, self.preview = verb, rows, preview
        self.rows: list[Item[_Value]] = []
        self.has_all = False
        self.search: str | None = None  # what has been typed since `/`
        self.listed: list[int] = []  # the numbers of the rows that fit the search
        self.previews: dict[int, Sequence[str]] = {}  # by a row's number
        self.at, self.top, self.scrolled = 0, 0, 0  # the first two are places in `listed`
        self.moved, self.typed = asyncio.Event(), asyncio.Event()
        listing = Window(FormattedTextControl(self._list), height=self._list_height, always_hide_cursor=True)
        keys = Window(FormattedTextControl(self._keys), height=1, style="reverse")
        panes = [listing, Window(height=1, char="-"), Window(FormattedTextControl(self._pane), wrap_lines=True), keys]
        self.app: Application[_Value | None] = Application(
            Layout(HSplit(panes)), key_bindings=self._bindings(), full_screen=True
        )
        self.app.ttimeoutlen = 0.1  # how long a lone Esc may still turn out to be an arrow key

    def start(self) -> None:
        self._move(0)
        self.app.create_background_task(self._keep_previewing())
        self.app.create_background_task(self._keep_searching())

    def _bindings(self) -> KeyBindings:
        always: _Actions = {
            ("up", "c-p"): lambda: self._move(-1),
            ("down", "c-n"): lambda: self._move(1),
            ("pageup",): lambda: self._move(-self._list_height()),
            ("pagedown",): lambda: self._move(self._list_height()),
            ("home",): lambda: self._move(-self.at),
            ("enter",): self._accept,
            ("c-d",): lambda: self.app.exit(result=None),
            ("c-c", "<sigint>"): lambda: self.app.exit(exception=KeyboardInterrupt),
        }
        browsing: _Actions = {
            ("k",): lambda: self._move(-1),
            ("j",): lambda: self._move(1),
            ("g",): lambda: self._move(-self.at),
            ("space",): lambda: self._scroll(1),
            ("b",): lambda: self._scroll(-1),
            ("/",): lambda: self._narrow(""),
            ("escape", "q"): lambda: self.app.exit(result=None),
        }
        searching: _Actions = {
            ("backspace",): lambda: self._narrow(self.search[:-1] if self.search else None),
            ("c-u",): lambda: self._narrow(""),
            ("escape",): lambda: self._narrow(None),
        }
        bindings, is_searching = KeyBindings(), Condition(lambda: self.search is not None)
        self._bind(bindings, always, True)
        self._bind(bindings, browsing, ~is_searching)
        self._bind(bindings, searching, is_searching)
        for key in (Keys.Any, Keys.BracketedPaste):
            bindings.add(key, filter=is_searching)(self._type)
        return bindings

    def _bind(self, bindings: KeyBindings, actions: _Actions, when: FilterOrBool) -> None:
        for keys, action in actions.items():

            def handle(_: KeyPressEvent, action: Callable[[], None] = action) -> None:
                if not self.app.is_done:
                    action()

            for key in keys:
                bindings.add(key, filter=when, eager=True)(handle)

    def _type(self, event: KeyPressEvent) -> None:
        text = event.data.strip("\r\n")
        if self.search is not None and text and text.isprintable():
            self._narrow(self.search + text)

    def _accept(self) -> None:
        if self.listed:
            self.app.exit(result=self.rows[self.listed[self.at]].value)

    def _fits(self, row: Item[_Value]) -> bool:
        return not self.search or (row.value is not None and self.search.casefold() in row.words.casefold())

    def _narrow(self, search: str | None) -> None:
        """The first match is highlighted, and stays so when the whole list comes back."""
        highlighted = self.listed[self.at] if self.listed else 0
        self.search = search
        self.listed = [number for number, row in enumerate(self.rows) if self._fits(row)]
        self.at, self.top = 0 if search else highlighted, 0
        self._move(0)
        self.typed.set()

    def _fetch(self, number: int) -> None:
        fetched = list(islice(self.more, number))
        self.has_all = len(fetched) < number
        self.listed += (place for place, row in enumerate(fetched, len(self.rows)) if self._fits(row))
        self.rows += fetched

    def _load(self, number: int) -> int:
        """Fetch rows until that many are listed, and return how many of them are. A search fetches its own."""
        if not self.search and number > len(self.listed):
            self._fetch(number - len(self.listed))
        return min(number, len(self.listed))

    def _move(self, by: int) -> None:
        loaded = self._load(self.at + max(by, 0) + 3)
        choices = [place for place in range(loaded) if self.rows[self.listed[place]].value is not None]
        if not choices:
            return
        wanted = self.at + by
        if by < 0:
            self.at = max((place for place in choices if place <= wanted), default=choices[0])
        else:
            self.at = min((place for place in choices if place >= wanted), default=choices[-1])
        self.scrolled = 0
        self.moved.set()

    def _scroll(self, direction: int) -> None:
        page = max((self.app.output.get_size().rows - self._list_height() - 2) // 2, 1)
        length = len(self.previews.get(self.listed[self.at], ()))
        self.scrolled = max(min(self.scrolled + direction * page, length - page), 0)

    async def _keep_searching(self) -> None:
        """Through the rest of the rows, a few at a time, so that typing goes on meanwhile."""
        while await self.typed.wait():
            self.typed.clear()
            while self.search and not self.has_all:
                had_none = not self.listed
                try:
                    self._fetch(_BATCH)
                except Exception as error:
                    self._fail(error)
                    return
                if had_none:
                    self._move(0)
                self.app.invalidate()
                await asyncio.sleep(0.001)

    async def _keep_previewing(self) -> None:
        """One at a time, so that rows which are only passed over cost nothing."""
        while await self.moved.wait():
            self.moved.clear()
            if not self.listed:
                continue
            number = self.listed[self.at]
            value = self.rows[number].value
            if number not in self.previews and value is not None:
                try:
                    self.previews[number] = await asyncio.to_thread(self.preview, value)
                except Exception as error:
                    self._fail(error)
                self.app.invalidate()

    def _fail(self, error: Exception) -> None:
        if not self.app.is_done:
            self.app.exit(exception=error)

    def _list_height(self) -> int:
        """A search leaves it as it is, so that the preview does not jump about."""
        most = max((self.app.output.get_size().rows - 2) * 2 // 5, 1)
        self._load(most)
        return min(most, len(self.rows))

    def _list(self) -> StyleAndTextTuples:
        height = self._list_height()
        if not self.listed:
            return [("", f"  nothing matches '{self.search}'" if self.has_all else "  searching...")]
        self.top = max(min(self.top, self.at - 1), self.at - height + 1, 0)
        fragments: StyleAndTextTuples = []
        for place in range(self.top, self._load(self.top + height)):
            text = self.rows[self.listed[place]].line
            marked = place == self.at
            fragments += to_formatted_text(ANSI(f"{'>' if marked else ' '} {text}\n"), "reverse" if marked else "")
        return fragments

    def _pane(self) -> ANSI:
        if not self.listed:
            return ANSI("")
        preview = self.previews.get(self.listed[self.at], ["..."])
        lines = preview[self.scrolled : self.scrolled + self.app.output.get_size().rows]
        return ANSI("\n".join(line[:2000].expandtabs() for line in lines))

    def _keys(self) -> str:
        if self.search is None:
            return _KEYS.format(self.verb)
        return f"/{self.search}_   {_SEARCH_KEYS.format(self.verb)}"
