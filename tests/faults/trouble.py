"""What goes wrong, and when. A fault is counted only once it has struck."""

import threading
import time
from collections import Counter, deque
from contextlib import contextmanager

_MISHAPS = ("fails", "hangs", "stalls", "loses its answer", "kills its caller", "crashes Postgres")
_MISHAP_WEIGHTS = (4, 2, 2, 4, 4, 1)
# With each service: its share of the faults, and about how often a store calls it in a day.
_SERVICES = {
    "mail": (5, 20),
    "shop write": (5, 2),
    "shop read": (1, 8),
    "storage": (2, 3),
    "model": (1, 0.7),
    "outside tool": (1, 0.5),
}
_BLOWS = {
    "worker killed": 3,
    "web process killed": 3,
    "process frozen": 1,
    "Postgres killed": 0.6,
    "Postgres backend killed": 0.5,
    "Postgres restarted": 0.5,
}


class Trouble:
    """Traps wait in the outside services for a call. Blows are dealt to a process that is at work."""

    def __init__(self, chance):
        self.struck, self.server_errors, self.cluster = Counter(), [], None
        self._chance, self._lock, self._under_way = chance, threading.Lock(), 0
        self._traps = {service: deque() for service in _SERVICES}

    def count(self, fault):
        with self._lock:
            self.struck[fault] += 1

    @property
    def is_quiet(self):
        return not self._under_way

    @contextmanager
    def day(self, faults, stores):
        shares = {**{name: share for name, (share, _) in _SERVICES.items()}, **_BLOWS}
        drawn = self._chance.choices(list(shares), list(shares.values()), k=faults)
        for service, (_, calls) in _SERVICES.items():
            wanted = drawn.count(service)
            for mishap in self._chance.choices(_MISHAPS, _MISHAP_WEIGHTS, k=wanted):
                self._traps[service].extend([None] * int(self._chance.uniform(0, 1.5 * calls * stores / wanted)))
                self._traps[service].append(mishap)
        blows = [(each, self._chance.uniform(0.3, 2)) for each in drawn if each in _BLOWS]
        over = threading.Event()
        dealer = threading.Thread(target=self._deal, args=[blows, over])
        dealer.start()
        try:
            yield
        finally:
            over.set()
            dealer.join()
            with self._lock:
                for traps in self._traps.values():
                    traps.clear()

    def _deal(self, blows, over):
        for blow, pause in blows:
            over.wait(pause)
            while not over.is_set():
                if (busy := self.cluster.at_work()) and self._strike(blow, busy):
                    self.count(blow)
                    break
                over.wait(0.03)

    def _strike(self, blow, busy):
        cluster = self.cluster
        match blow:
            case "worker killed" | "web process killed":
                return cluster.kill([pid for pid in cluster.pids(web=blow != "worker killed") if pid in busy][:1])
            case "process frozen":
                return cluster.freeze(busy[:1], 1.5)
            case "Postgres killed":
                return cluster.crash_postgres()
            case "Postgres backend killed":
                return cluster.crash_a_backend()
        return cluster.restart_postgres()

    def meet(self, service, carry_out, failure):
        """One call to an outside service. Returns its answer, or `None` if the line is to go dead."""
        with self._lock:
            mishap = self._traps[service].popleft() if self._traps[service] else None
            self._under_way += 1
        try:
            answer, struck = self._play(mishap, carry_out, failure)
            if mishap and struck:
                self.count(f"{service} {mishap}")
            return answer
        finally:
            with self._lock:
                self._under_way -= 1

    def _play(self, mishap, carry_out, failure):
        if mishap in ("hangs", "stalls"):
            time.sleep(2)
        if mishap in ("fails", "hangs"):
            return failure if mishap == "fails" else None, True
        answer = carry_out()
        # The worst moment: the effect is there, and its caller has not yet recorded it.
        if mishap == "kills its caller":
            return answer, self.cluster.kill(self.cluster.at_work() or self.cluster.pids())
        if mishap == "crashes Postgres":
            return answer, self.cluster.crash_postgres()
        return None if mishap == "loses its answer" else answer, True
