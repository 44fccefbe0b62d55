"""The processes that the harness starts, and the line protocol that most of them speak."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
BUILD = BENCH.parent / "build" / "release"
PATIENCE = 180.0  # Seconds.
MS = 1e6  # Nanoseconds.

now = time.monotonic_ns


class Failure(Exception):
    """A measurement could not be made."""


def binary(name: str) -> str:
    return str(BUILD / "bin" / name)


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.002)


def cpu_time(pid: int) -> int:
    """In nanoseconds. The id is what clock_getcpuclockid gives, which Python lacks."""
    return time.clock_gettime_ns(~pid << 3 | 2)


def descendants(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in lists for child in file.read_text().split()]
    return children + [below for child in children for below in descendants(child)]


class Program:
    """A child process. Nothing reads its output unasked, so it disturbs no measurement."""

    def __init__(self, command: Sequence[object], quiet: bool = False) -> None:
        self.process = subprocess.Popen(
            [str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None, bufsize=0, start_new_session=True)
        assert self.process.stdin and self.process.stdout
        self.pid = self.process.pid
        self.name = Path(str(command[0])).name
        self.input, self.output = self.process.stdin, self.process.stdout
        self.unread = b""
        self.elections: dict[str, int] = {}

    def read_line(self) -> str:
        deadline = time.monotonic() + PATIENCE
        while b"\n" not in self.unread:
            if not select.select([self.output], [], [], max(0, deadline - time.monotonic()))[0]:
                raise Failure(f"{self.name} was silent for {PATIENCE:.0f} s")
            if not (chunk := os.read(self.output.fileno(), 1 << 16)):
                raise Failure(f"{self.name} ended early")
            self.unread += chunk
        line, self.unread = self.unread.split(b"\n", 1)
        return line.decode()

    def receive(self) -> list[str] | None:
        """An answer, or None for an election, which it notes."""
        kind, *words = self.read_line().split()
        if kind == "elected":
            self.elections[words[0]] = int(words[1])
            return None
        if kind != "ok":
            raise Failure(f"{self.name}: {' '.join(words)}")
        return words

    def tell(self, *words: object) -> None:
        self.input.write(" ".join(map(str, words)).encode() + b"\n")

    def answer(self) -> list[str]:
        while (words := self.receive()) is None:
            pass
        return words

    def ask(self, *words: object) -> list[str]:
        self.tell(*words)
        return self.answer()

    def number(self, *words: object) -> int:
        return int(self.ask(*words)[0])

    def elected(self, name: str) -> int:
        """Waits until that session leads, and returns the instant at which it began to."""
        while name not in self.elections:
            self.receive()
        return self.elections.pop(name)

    def send(self, number: signal.Signals) -> int:
        instant = now()
        os.kill(self.pid, number)
        return instant

    def end(self, number: signal.Signals | None = None) -> None:
        """Ends its input, or signals it; then kills it if it lingers."""
        self.input.close()
        if number:
            self.process.send_signal(number)
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.output.close()
