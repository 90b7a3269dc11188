"""Sequential passes over spilled memory, against the disk's own speed."""

from .. import jobs
from ..measures import WORD_BYTES, limited
from ..model import Case, Figure, Measure, Scale, Trial, Variant


def share_of_disk(read_bytes: int, written_bytes: int) -> Measure:
    def measure(trial: Trial) -> list[Figure]:
        disk_seconds = trial.disk.seconds(read_bytes, written_bytes)
        percents = [100 * disk_seconds / run.call_seconds for run, _ in trial.pairs()]
        return [Figure("share of the disk's bandwidth", "%", percents, at_least=70)]

    return measure


def cases(scale: Scale) -> list[Case]:
    n = scale.order(16384)
    array_bytes = WORD_BYTES * n * n
    return [
        jobs.loops(work, n, max(reads, writes)).case(
            f"pass-{work}",
            Variant(limit_bytes=scale.limit(256)),
            limited(None),
            share_of_disk(reads * array_bytes, writes * array_bytes),
        )
        for work, reads, writes in (("fill", 0, 1), ("read", 3, 0), ("update", 3, 3))
    ]
