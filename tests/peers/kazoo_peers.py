"""Plays any number of kazoo peers. peer.cpp describes the lines that it reads and writes."""

import logging
import sys
import threading

from kazoo.client import KazooClient


class Role:
    """One Election or Lock, on a session and a thread of its own."""

    def __init__(self, recipe: str, servers: str, path: str, name: str, timeout_ms: str) -> None:
        self.client = KazooClient(servers, timeout=int(timeout_ms) / 1000)
        self.client.start(timeout=30)
        self.is_election = recipe == "kazoo_election"
        self.recipe = (self.client.Election if self.is_election else self.client.Lock)(path, name)
        self.state = "waiting"
        self.failure: Exception | None = None
        self.leaving = threading.Event()
        threading.Thread(target=self.play, daemon=True).start()

    def play(self) -> None:
        try:
            if self.is_election:
                self.recipe.run(self.hold)
            else:
                with self.recipe:
                    self.hold()
            self.state = "left"
        except Exception as error:
            self.failure = error

    def hold(self) -> None:
        self.state = "holding"
        self.leaving.wait()
        self.state = "waiting"


def answer(roles: dict[str, Role], request: str, name: str, *arguments: str) -> list[str]:
    match request:
        case "join":
            roles[name] = Role(*arguments[:5])
        case "state":
            if failure := roles[name].failure:
                raise failure
            return [roles[name].state]
        case "participants":
            return roles[name].recipe.contenders()
        case "leave":
            roles[name].leaving.set()
        case "close":
            client = roles.pop(name).client
            client.stop()
            client.close()
        case _:
            raise ValueError(f"unknown request {request}")
    return []


def main() -> None:
    logging.disable()
    roles: dict[str, Role] = {}
    for line in sys.stdin:
        try:
            reply = ["ok", *answer(roles, *line.removesuffix("\n").split("\t"))]
        except Exception as error:
            reply = ["error", repr(error)]
        print(*reply, sep="\t", flush=True)


if __name__ == "__main__":
    main()
