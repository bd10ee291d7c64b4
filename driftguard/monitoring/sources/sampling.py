"""Which new images a sample calls for, before any is read."""

from collections import defaultdict
from collections.abc import Sequence

from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.queries import segment_row
from driftguard.monitoring.sources.arrivals import Arrival
from driftguard.monitoring.windows.splitting import Entry, sample, split_into_windows
from driftguard.monitoring.windows.waiting import waiting_entries


def in_the_sample(
    ledger: Ledger, monitor: Monitor, arrivals: Sequence[Arrival], backfill: bool, factor: int
) -> set[bytes]:
    """Their keys. A window that lacks any of its sample gets `factor` times as many."""
    if monitor.sample is None:
        return {arrival.key for arrival in arrivals}
    by_segment = defaultdict(list)
    for arrival in arrivals:
        by_segment[arrival.segment].append(Entry(arrival.key, arrival.time, arrival.name))
    chosen: set[bytes] = set()
    for segment, new in by_segment.items():
        with ledger.begin() as session:
            waiting = waiting_entries(session, monitor.name, segment, backfill)
            closed_until = segment_row(session, monitor.name, segment).closed_until
        closed_until = None if backfill else closed_until
        for window in split_into_windows(waiting + new, monitor.window, closed_until):
            candidates = [e for e in window.entries if e.id is None or e.chunk is not None]
            if any(entry.id is None for entry in sample(candidates, monitor.sample)):
                chosen.update(entry.key for entry in sample(candidates, factor * monitor.sample))
    return chosen
