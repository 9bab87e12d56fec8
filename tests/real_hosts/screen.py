"""Run as `screen.py TEXT PROGRAM...`: prints the screen of a full-screen program, once TEXT is on it or time is up."""

import os
import pty
import select
import signal
import sys
import termios
import time

import pyte

ROWS, COLUMNS = 50, 160


def main(awaited, *argv):
    child, terminal = pty.fork()
    if not child:
        termios.tcsetwinsize(0, (ROWS, COLUMNS))
        os.execvpe(argv[0], argv, {**os.environ, "TERM": "xterm-256color"})
    screen = pyte.Screen(COLUMNS, ROWS)
    screen.write_process_input = lambda answer: os.write(terminal, answer.encode())
    stream, end = pyte.ByteStream(screen), time.monotonic() + 40
    while awaited not in "\n".join(screen.display) and time.monotonic() < end:
        if select.select([terminal], [], [], 0.5)[0]:
            stream.feed(os.read(terminal, 65536))
    os.kill(child, signal.SIGKILL)
    print("\n".join(line.rstrip() for line in screen.display))


main(*sys.argv[1:])
