"""The worker for kazoo.

Its Election is a Lock around a function. This uses the Lock itself, which saves kazoo a thread
switch in each handover, and gives up the role on any loss of the connection, as its manual advises.
"""

import logging
import os
import sys
import threading
import time
from typing import Callable

from kazoo.client import KazooClient, KazooState
from kazoo.exceptions import KazooException


def say(line: str) -> None:
    os.write(1, f"{line}\n".encode())


def in_thread(job: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=job, args=arguments, daemon=True)
    thread.start()
    return thread


class Session:
    def __init__(self, name: str, server: str, timeout_ms: int) -> None:
        self.name = name
        self.leads = False
        self.last_led = 0
        self.acquired = 0
        self.client = KazooClient(server, timeout=timeout_ms / 1000)
        self.client.add_listener(self.on_state)
        self.client.start(30)

    def on_state(self, state: str) -> None:
        if state != KazooState.CONNECTED:
            self.leads = False

    def join(self, root: str) -> int:
        began = time.monotonic_ns()
        self.lock = self.client.Lock(f"{root}/0", self.name)
        in_thread(self.campaign)
        return began

    def campaign(self) -> None:
        try:
            self.leads = self.lock.acquire()
        except KazooException:
            return  # The session was closed while it waited.
        if self.leads:
            say(f"elected {self.name} {time.monotonic_ns()}")

    def stop(self) -> int:
        began = time.monotonic_ns()
        self.leads = False
        self.lock.release()
        return began

    def track(self) -> None:
        instant = time.monotonic_ns()
        while self.leads:
            self.last_led = instant
            time.sleep(0.001)
            instant = time.monotonic_ns()

    def contend(self, path: str, start: int, end: int) -> None:
        lock = self.client.Lock(path)
        self.acquired = instant = 0
        while instant < end:
            with lock:
                instant = time.monotonic_ns()
            self.acquired += start <= instant < end

    def close(self) -> None:
        self.client.stop()
        self.client.close()


def for_all(sessions: dict[str, Session], job: Callable[..., None], *arguments: object) -> None:
    for thread in [in_thread(job, session, *arguments) for session in sessions.values()]:
        thread.join()


def answer(sessions: dict[str, Session], words: list[str]) -> object:
    match words:
        case ["connect", name, server, timeout_ms]:
            sessions[name] = Session(name, server, int(timeout_ms))
        case ["join", name, root, "1"]:
            return sessions[name].join(root)
        case ["stop", name]:
            return sessions[name].stop()
        case ["track", name]:
            in_thread(sessions[name].track)
        case ["belief", name]:
            return f"{sessions[name].last_led} {sessions[name].leads:d}"
        case ["contend", path, start, end]:
            for_all(sessions, Session.contend, path, int(start), int(end))
            return sum(session.acquired for session in sessions.values())
        case ["reset"]:
            for_all(sessions, Session.close)
            sessions.clear()
        case _:
            raise ValueError(f"cannot {' '.join(words)}")
    return ""


def main() -> None:
    logging.disable()
    sessions: dict[str, Session] = {}
    for line in sys.stdin:
        say(f"ok {answer(sessions, line.split())}")


if __name__ == "__main__":
    main()
