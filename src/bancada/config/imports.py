"""Makes an eval's folder and the working directory importable, without mixing up two folders' modules."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from bancada.systems.base import System
from bancada.systems.function import Function
from bancada.user_code import import_named, is_own


def _own_place(module: Any) -> Path | None:
    """Where one of the user's own Python modules lies. Compiled ones cannot be imported twice, and are left alone."""
    space = vars(module) if type(module) is ModuleType else {}
    place = space.get("__file__") or next(iter(getattr(space.get("__path__"), "_path", ())), None)
    if not isinstance(place, str) or place.endswith((".so", ".pyd")) or not Path(place).is_absolute():
        return None
    return Path(place) if is_own(Path(place)) else None


class Imports:
    """Two evals may each have an `app.py`. Were one to get the other's, it would test the wrong system."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._parked: dict[str, ModuleType] = {}
        self._depth = 0

    def files(self, *, top_level: bool = False) -> list[Path]:
        """The files of the user's modules that were imported, as of the last `active()`."""
        modules = [module for name, module in self._parked.items() if not (top_level and "." in name)]
        return [Path(file).resolve() for module in modules if (file := vars(module).get("__file__"))]

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Inside, this folder's modules are in `sys.modules`. Afterwards they are kept here."""
        if self._depth:
            yield
            return
        paths = list(dict.fromkeys([str(self.folder), str(Path.cwd())]))
        hidden = {name: sys.modules.pop(name) for name in self._shadowed()}
        before = set(sys.modules)
        sys.modules.update(self._parked)
        sys.path[:0] = paths
        importlib.invalidate_caches()
        self._depth = 1
        try:
            yield
        finally:
            self._depth = 0
            new = {name: sys.modules.get(name) for name in list(sys.modules) if name not in before}
            self._parked = {name: sys.modules.pop(name) for name, module in new.items() if _own_place(module)}
            sys.modules.update(hidden)
            for path in paths:
                with contextlib.suppress(ValueError):
                    sys.path.remove(path)
            for module in self._parked.values():
                _drop_doubtful_bytecode(module)

    def _shadowed(self) -> list[str]:
        """Loaded modules of the user's that have a namesake in this folder."""
        here = {entry.name.removesuffix(".py") for entry in self.folder.iterdir()} - {"__main__", "bancada"}
        places = {name: _own_place(sys.modules[name]) for name in here & sys.modules.keys()}
        tops = {
            name
            for name, place in places.items()
            if place
            and not place.resolve().is_relative_to(self.folder / name)
            and place.resolve() != self.folder / f"{name}.py"
        }
        return [name for name in sys.modules if name.partition(".")[0] in tops] if tops else []


def _drop_doubtful_bytecode(module: ModuleType) -> None:
    """Python dates bytecode to the second, so it could miss the next edit and run code that is not the version's."""
    source, cached = vars(module).get("__file__"), vars(module).get("__cached__")
    with contextlib.suppress(OSError):
        if source and cached and source != cached and Path(cached).stat().st_mtime - Path(source).stat().st_mtime < 2:
            Path(cached).unlink()


def import_system(reference: str) -> Any:
    """The system that `module:name` names. Whatever else it names is returned as it is, for `Eval` to refuse."""
    found, home = import_named(reference, "system")
    is_kind = isinstance(found, type) and issubclass(found, System)
    return Function(found, None, home) if callable(found) and not is_kind else found
