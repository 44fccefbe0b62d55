"""Measurements that keep the processors busy, so each has the machine to itself."""

import json
import subprocess
import time
from collections import deque
from collections.abc import Iterator

from .programs import MS, PATIENCE, Failure, binary, now
from .results import Row, Target
from .rig import DEFAULT_TIMEOUT, LONGEST_TIMEOUT, MANY, Rig, in_turns

KEY = "00000000-0000-0000-0000-{0:012x}"
# The nodes that one waiter of each library has, below the root.
FILLERS = {
    "hustings": [f"0/_c_{KEY}-latch-", "0.hustings/latch-{0:032x}"],
    "curator": [f"0/_c_{KEY}-latch-"],
    "kazoo": ["0/{0:032x}__lock__"],
    "limit": [f"0/_c_{KEY}-latch-"],
}


class Queue:
    """Contenders with a session each, alternating between the two workers, and then fillers."""

    def __init__(self, rig: Rig, library: str, root: str, contenders: int, fillers: int) -> None:
        self.rig, self.root, self.rejoins = rig, root, fillers == 0
        self.sessions = deque(rig.session(library, side) for side in range(contenders))
        rig.line_up(self.root, self.sessions)
        rig.lab.ask("fill", fillers, *(f"{self.root}/{node}" for node in FILLERS[library]))

    def hand_over(self, pause: float) -> float:
        time.sleep(pause)
        leader = self.sessions.popleft()
        took = leader.hand_over_to(self.sessions[0])
        if self.rejoins:
            leader.join(self.root)
            self.sessions.append(leader)
        return took / MS


def handover(rig: Rig, waiting: int, rounds: int, pause: float, factor: float) -> Iterator[Row]:
    """The pause lets what follows one library's handover end before the next library's turn."""
    rounds = rig.samples(rounds)
    # Three contenders are left at the end, so that the last handovers are like the first.
    shape = (2, 0) if waiting == 1 else (rounds + 3, waiting)
    queues = {library: Queue(rig, library, rig.path(), *shape)
              for library in rig.libraries(with_limit=True)}
    rig.settle()
    samples = in_turns(rounds, list(queues), lambda library: queues[library].hand_over(pause))
    title = "2 contenders" if waiting == 1 else f"{waiting:,} waiting"
    yield Row(f"handover-{max(2, waiting)}", f"Handover, {title}", "ms", samples,
              [Target("limit", 1.25), Target("peers", factor)])


def elections(rig: Rig) -> Iterator[Row]:
    """kazoo is left out, since it needs a thread for each election."""
    count = rig.samples(MANY)
    libraries = [library for library in rig.libraries() if library != "kazoo"]
    handovers: dict[str, list[float]] = {library: [] for library in libraries}

    def win_and_hand_over(library: str) -> float:
        root = rig.path()
        first, second = (rig.session(library, side, LONGEST_TIMEOUT) for side in range(2))
        began = first.join(root, count)
        took = first.elected() - began
        second.join(root, count)
        rig.wait_for_line(root, 2, election=count - 1)
        rig.settle()
        handovers[library].append(first.hand_over_to(second) / MS)
        rig.close_sessions()
        rig.lab.ask("purge", root)
        return took / MS

    wins = in_turns(rig.samples(2), libraries, win_and_hand_over)
    yield Row("elections-won", f"One client wins {count:,} new elections", "ms", wins,
              [Target("curator", 10)])
    yield Row("elections-handed-over", f"It hands all {count:,} to a second client", "ms",
              handovers, [Target("curator", 2)])


def mutex(rig: Rig) -> Iterator[Row]:
    for contenders, title, factor in ((16, "16 contenders", 1.5), (1, "uncontended", 1)):
        for library in rig.libraries():
            for side in range(contenders):
                rig.session(library, side)
        rates = in_turns(rig.samples(5), rig.libraries(), lambda each: rig.contend(each, 0.6))
        rig.close_sessions()
        yield Row(f"mutex-{contenders}", f"Mutex acquisitions, {title}", "/s", rates,
                  [Target("peers", factor)])


def start_up(rig: Rig) -> Iterator[Row]:
    def start(library: str) -> float:
        with rig.measurement():
            time.sleep(0.05)
            began = now()
            worker = rig.worker(library)
            worker.tell("connect", "only", rig.servers[0], DEFAULT_TIMEOUT)
            worker.tell("join", "only", rig.path(), 1)
            return (worker.elected("only") - began) / MS

    samples = in_turns(rig.samples(15), rig.libraries(with_limit=True), start)
    yield Row("start-up", "Process start to leading", "ms", samples, [Target("kazoo", 2)])


def checks(rig: Rig) -> Iterator[Row]:
    """Processor time for one call, so that more threads than cores do not count as slowness."""
    output = subprocess.run(
        [binary("hustings_bench_checks"), rig.servers[0], rig.path(), "--benchmark_format=json",
         "--benchmark_min_time=0.1", f"--benchmark_repetitions={rig.samples(5)}"],
        stdout=subprocess.PIPE, timeout=PATIENCE, check=True).stdout
    rows: dict[str, Row] = {}
    for run in json.loads(output)["benchmarks"]:
        if run.get("error_occurred"):
            raise Failure(run["error_message"])
        if run["run_type"] == "iteration":
            call, threads = run["name"].split("/")[0], run["threads"]
            row = Row(f"{call}-{threads}", f"`{call}()` from {threads} thread{'s' * (threads > 1)}",
                      "ns", {"hustings": []}, [Target("median", 50)])
            rows.setdefault(row.name, row).samples["hustings"].append(run["cpu_time"])
    yield from rows.values()
