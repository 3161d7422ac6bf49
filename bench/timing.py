"""Side-by-side timing."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping

from bench.workspace import Row

Contender = Callable[[int], object]  # given a count of calls so far, by which to vary its input


def race(
    contenders: Mapping[str, Contender], rounds: int = 3, seconds: float = 0.6
) -> dict[str, float]:
    """Median milliseconds a call. They take turns, so that a slow spell hits all of them."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for round_number in range(rounds):
        for name, call in contenders.items():
            time.sleep(0.25)  # Until the last one's threads stop spinning.
            if round_number == 0:
                call(0)
            until = time.perf_counter() + seconds
            while (start := time.perf_counter()) < until:
                call(len(times[name]) + 1)
                times[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(taken) for name, taken in times.items()}


def against(case: str, ours_ms: float, peers: Mapping[str, float]) -> Iterator[Row]:
    """A row for each peer, fastest first."""
    for peer, peer_ms in sorted(peers.items(), key=lambda item: item[1]):
        yield {
            "case": case,
            "ours_ms": ours_ms,
            "peer": peer,
            "peer_ms": peer_ms,
            "ratio": peer_ms / ours_ms,
        }


def p50_and_p99(call: Callable[[], object], seconds: float) -> tuple[float, float]:
    """In milliseconds, of one call by itself, once it is warm."""
    call(), call()
    taken: list[float] = []
    until = time.perf_counter() + seconds
    while (start := time.perf_counter()) < until or len(taken) < 5:
        call()
        taken.append(1000 * (time.perf_counter() - start))
    return statistics.median(taken), statistics.quantiles(taken, n=100, method="inclusive")[-1]
