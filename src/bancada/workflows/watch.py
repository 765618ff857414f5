"""Tells when the files behind some evals have changed. It polls, which works on every file system and in containers."""

from __future__ import annotations

import contextlib
import itertools
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from bancada.config.loading import eval_files
from bancada.config.plan import Plan
from bancada.config.version_files import watched_files
from bancada.errors import InputError
from bancada.files import file_digest, walk_project
from bancada.store.database import FILE_NAME
from bancada.systems.version import MAX_TEXT_BYTES

POLL_SECONDS = 0.2
# An editor may save in several steps, and a checkout writes many files.
QUIET_SECONDS = 0.25
MOST_FILES = 20_000
# A file that changes during this many runs in a row is taken to be written by them.
OWN_OUTPUT_AFTER = 3
# Files are dated by a coarser clock than `time.time_ns`.
_CLOCK_SLACK_NS = 20_000_000

# A file's size and times, then its hash if it is small. None for a file that is not there.
Stamp = tuple[tuple[int, int, int], str | None] | None


class Sources(Struct):
    """What a run was read from."""

    # The evals, their cases and code, which no run writes.
    authored: list[Path] = []
    others: list[Path] = []
    # Each eval's folder, `watch` entries and baseline: a new file may come to match.
    patterns: list[tuple[Path, list[str], str | None]] = []


def sources_of(plans: Sequence[Plan]) -> Sources:
    found = Sources()
    for plan in plans:
        eval = plan.eval
        # Graders are no part of the version, but editing one changes the verdict.
        modules = eval.origin.imports.files() if eval.origin.imports else []
        found.authored += filter(None, [eval.origin.file, plan.case_set.path, *modules, *plan.system.sources()])
        found.others += [*plan.sources, *(case.file for case in plan.cases if case.file)]
        found.patterns.append(
            (plan.folder, list(map(str, eval.watched)), str(eval.baseline) if eval.baseline else None)
        )
    return found


class Watcher:
    """Call `starting` before each run, `ran` after it, and then `wait`.

    `paths` are where to look for eval files, or None if there are none. `outputs` are never watched.
    """

    def __init__(self, paths: Sequence[str] | None, outputs: Iterable[Path] = ()) -> None:
        self.paths = paths
        self.outputs = {path.resolve() for path in outputs}
        self.sources = Sources()
        self.broken = False
        self._seen: dict[Path, Stamp] = {}
        self._started = 0
        self._streaks: Counter[Path] = Counter()

    def __len__(self) -> int:
        return len(self._seen)

    def starting(self) -> None:
        self._seen = self._look(self._seen)
        self._started = time.time_ns()

    def ran(self, sources: Sources | None) -> list[Path]:
        """`sources` is None if the evals did not load. Returns the files now taken to be the runs' own output."""
        self.sources, self.broken = sources or self.sources, sources is None
        now = self._look(self._seen)
        now |= {path: None for path, stamp in self._seen.items() if stamp and path not in now and not path.exists()}
        # The run may have read a file just before it changed, so any change since the start calls for another.
        during = {
            path
            for path, stamp in now.items()
            if (_differ(self._seen[path], stamp) if path in self._seen else self._is_recent(stamp))
        }
        authored = set(self.sources.authored)
        self._streaks = Counter({p: self._streaks[p] + 1 for p in during if p not in authored and p.suffix != ".py"})
        own = sorted(path for path, streak in self._streaks.items() if streak >= OWN_OUTPUT_AFTER)
        self.outputs.update(own)
        self._seen = {path: _UNKNOWN if path in during else stamp for path, stamp in now.items() if path not in own}
        return own

    def _is_recent(self, stamp: Stamp) -> bool:
        return stamp is None or stamp[0][2] >= self._started - _CLOCK_SLACK_NS

    def wait(self) -> list[Path]:
        """The files that changed, once they have been still for a moment."""
        latest = self._seen
        while True:
            started = time.monotonic()
            latest = self._look(latest)
            if self._changed(latest):
                time.sleep(QUIET_SECONDS)
                before, latest = latest, self._look(latest)
                if latest == before:
                    return self._changed(latest)
            else:
                time.sleep(max(POLL_SECONDS, 5 * (time.monotonic() - started)))

    def _changed(self, now: dict[Path, Stamp]) -> list[Path]:
        return sorted(path for path in {*now, *self._seen} if _differ(self._seen.get(path), now.get(path)))

    def _look(self, known: dict[Path, Stamp]) -> dict[Path, Stamp]:
        printed_to = _output_files()
        stamps: dict[Path, Stamp] = {}
        for path in set(self._files()) - self.outputs:
            try:
                status = path.stat()
                if (status.st_dev, status.st_ino) in printed_to or path.name.startswith(FILE_NAME):
                    continue
                marks, old = (status.st_size, status.st_mtime_ns, status.st_ctime_ns), known.get(path)
                if old is None or old[0] != marks:
                    small = status.st_size <= MAX_TEXT_BYTES and path.is_file()
                    old = marks, file_digest(path) if small else None
                stamps[path] = old
            except OSError:
                stamps[path] = None
        return stamps

    def _files(self) -> Iterator[Path]:
        yield from (*self.sources.authored, *self.sources.others)
        for folder, patterns, baseline in self.sources.patterns:
            left_out = [pattern for pattern in patterns if pattern.startswith("!")]
            for pattern in patterns:
                with contextlib.suppress(InputError, OSError):
                    yield from watched_files([pattern, *left_out], folder, baseline)
        for given in [] if self.paths is None else self.paths or ["."]:
            with contextlib.suppress(InputError, OSError):
                yield from eval_files([given])
        if self.broken:
            # The remedy may be in any file, or be a new one. Trying again is free until the eval loads.
            named = [Path(path).resolve() for path in self.paths or ()]
            for folder in {Path.cwd().resolve(), *(path if path.is_dir() else path.parent for path in named)}:
                yield from _everything_in(folder)


_UNKNOWN: Stamp = ((-1, -1, -1), None)


def _differ(old: Stamp, new: Stamp) -> bool:
    """Saving a file unchanged is no change, since a run costs money."""
    if old is None or new is None or old[1] is None:
        return old != new
    return old[1] != new[1]


def _output_files() -> set[tuple[int, int]]:
    """Where this command's own output goes, as with `> log.txt`."""
    found = set()
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            found.add((status.st_dev, status.st_ino))
    return found


def _everything_in(top: Path) -> Iterator[Path]:
    for file in itertools.islice(walk_project(top), MOST_FILES):
        if file.name.startswith(".env") or not file.name.startswith("."):
            yield file
