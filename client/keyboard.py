"""Keys from a terminal, one at a time, and a guess at which one is held down."""

import os
import re
import select
import sys
import termios
import tty
from contextlib import suppress

# A terminal never reports a release; a held key only repeats. The first repeat takes up to 660 ms.
FIRST_REPEAT_S, NEXT_REPEAT_S = 0.7, 0.2
ARROWS = {"A": "up", "B": "down", "C": "right", "D": "left"}
PASTE_BEGINS, PASTE_ENDS = "\x1b[200~", "\x1b[201~"
_KEY = re.compile(r"\x1b\[[ -?]*[@-~]|\x1bO[@-~]|\x1b[!-NP-Z\\-~]|[^\x1b]")
_UNFINISHED = re.compile(r"\x1b(\[[ -?]{0,16}|O)?\Z")


class KeyParser:
    """Neither pasted text nor the letters inside a function key's sequence count as keys."""

    def __init__(self) -> None:
        self._rest, self._pasting = "", False

    def feed(self, text: str) -> list[str]:
        text, keys = self._rest + text, []
        end = unfinished.start() if (unfinished := _UNFINISHED.search(text)) else len(text)
        self._rest = text[end:]
        for key in _KEY.findall(text[:end]):
            if key in (PASTE_BEGINS, PASTE_ENDS):
                self._pasting = key == PASTE_BEGINS
            elif not self._pasting:
                keys.append(ARROWS.get(key[2], key) if len(key) == 3 else key.lower())
        return keys


class Keyboard:
    """Inside `with`, standard input is read unechoed, and what was typed before is dropped."""

    def __init__(self) -> None:
        self._descriptor, self._parser = sys.stdin.fileno(), KeyParser()

    def __enter__(self) -> "Keyboard":
        self._saved = termios.tcgetattr(self._descriptor)
        tty.setcbreak(self._descriptor, termios.TCSAFLUSH)
        mode = termios.tcgetattr(self._descriptor)
        mode[tty.IFLAG] &= ~termios.IXON  # Ctrl-S would freeze us, and Ctrl-Z would save keys up.
        mode[tty.CC][termios.VSUSP] = b"\0"
        termios.tcsetattr(self._descriptor, termios.TCSAFLUSH, mode)
        print("\x1b[?2004h", end="", flush=True)  # The terminal then marks pasted text.
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(termios.error, OSError):  # The terminal may be gone.
            termios.tcsetattr(self._descriptor, termios.TCSAFLUSH, self._saved)
            print("\x1b[?2004l", end="", flush=True)

    def read(self, timeout_s: float) -> list[str]:
        """Raises KeyboardInterrupt if the terminal has closed."""
        if not select.select([self._descriptor], [], [], timeout_s)[0]:
            return []
        with suppress(OSError):
            if typed := os.read(self._descriptor, 4096):
                return self._parser.feed(typed.decode("latin-1"))
        raise KeyboardInterrupt


class HeldKey:
    def __init__(self) -> None:
        self._key, self._until_s = "", 0.0

    def press(self, key: str, now_s: float) -> None:
        self._until_s = now_s + (NEXT_REPEAT_S if key == self.at(now_s) else FIRST_REPEAT_S)
        self._key = key

    def at(self, now_s: float) -> str | None:
        return self._key if now_s < self._until_s else None
