"""What idle contenders cost: their own processes, and the ensemble."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

from .programs import cpu_time, descendants, now
from .results import Row, Target
from .rig import DEFAULT_TIMEOUT, MANY, Rig

ROLES = {"leader": "leads", "next": "is next", "other": "is third"}


def idle(rig: Rig) -> Iterator[Row]:
    leaders: dict[str, list[int]] = {library: [] for library in rig.libraries()}
    for library in rig.libraries() * rig.samples(3):
        leader = rig.connect(rig.worker(library), rig.servers[0])
        rig.line_up(rig.path(), [leader, rig.session(library, 1)])
        leaders[library].append(leader.worker.pid)
    time.sleep(2)
    seconds = rig.samples(DEFAULT_TIMEOUT // 1000)
    before = {pid: cpu_time(pid) for pids in leaders.values() for pid in pids}
    time.sleep(seconds)

    def status(pid: int, name: str) -> int:
        return int(re.findall(rf"{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])

    for name, title, unit, bound, read in (
        ("cpu", "share of a core", "%", 0.1,
         lambda pid: (cpu_time(pid) - before[pid]) / seconds / 1e7),
        ("memory", "resident memory", "MB", 8, lambda pid: status(pid, "VmRSS") * 1024 / 1e6),
        ("threads", "threads", "", 4, lambda pid: status(pid, "Threads")),
    ):
        samples = {library: list(map(read, pids)) for library, pids in leaders.items()}
        yield Row(f"idle-{name}", f"Idle leader: {title}", unit, samples, [Target("worst", bound)])


def heartbeats(rig: Rig) -> Iterator[Row]:
    """Counts at a proxy what three sessions send, with one election and with very many."""
    lines, timeout = {}, DEFAULT_TIMEOUT
    for count in (1, rig.samples(MANY)):
        root = rig.path()
        proxies = [rig.lab.ask("proxy", rig.servers[side % 2])[0] for side in range(len(ROLES))]
        for place, proxy in enumerate(proxies):
            rig.connect(rig.pair("hustings")[place % 2], proxy, timeout).join(root, count)
            rig.wait_for_line(root, place + 1, election=count - 1)
            rig.settle()
        lines[count] = dict(zip(ROLES, proxies))
    # A new leader of very many elections puts off recording when its terms began.
    time.sleep(1)
    rig.settle()

    def traffic() -> dict[str, list[int]]:
        return {proxy: list(map(int, rig.lab.ask("traffic", proxy)))
                for line in lines.values() for proxy in line.values()}

    before = traffic()
    # Just short of one timeout, so that a heartbeat on the boundary is not counted at both ends.
    time.sleep(timeout / 1000 - 0.05)
    after = traffic()
    for count, line in lines.items():
        for role, proxy in line.items():
            writes, requests = (last - first for first, last in zip(before[proxy], after[proxy]))
            yield Row(f"writes-{role}-{count}",
                      f"Writes per timeout of a session that {ROLES[role]} in {count:,} "
                      f"election{'s' * (count > 1)}", "", {"hustings": [writes]},
                      [Target("worst", 0 if role == "other" else 6)],
                      f"{requests} requests in all, pings included")
    rig.close_sessions()
    rig.lab.ask("purge", root)


def ensemble_cpu(rig: Rig) -> Iterator[Row]:
    servers, count = descendants(rig.lab.pid), rig.samples(100)

    def share_of_a_core() -> float:
        """Over a third of a timeout, in which the peers' sessions ping once."""
        began, before = now(), sum(map(cpu_time, servers))
        time.sleep(DEFAULT_TIMEOUT / 3000)
        return 100 * (sum(map(cpu_time, servers)) - before) / (now() - began)

    samples = {}
    for library in rig.libraries():
        for _ in range(count):
            rig.line_up(rig.path(), [rig.session(library, side) for side in range(2)])
        time.sleep(1)
        samples[library] = [share_of_a_core() for _ in range(rig.samples(2))]
        rig.close_sessions()
    time.sleep(1)
    yield Row("ensemble-cpu", f"The three servers' share of a core, with {count} leaders and "
              f"{count} standbys idle on a session each", "%", samples,
              note=f"{share_of_a_core():.2g}% with no contenders")
