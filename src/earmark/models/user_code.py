"""Importing a user's Python file with its neighbours, and fingerprinting their source."""

import ast
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from earmark.digest import digest, digest_file

_MODULE_PREFIX = "earmark_user_"

_neighbours: dict[Path, set[Path]] = {}  # for each file, those that only it brought into this process
_recipes: dict[int, Callable[[], object]] = {}  # by id, since a user's object need not be hashable


def import_file(path: Path) -> ModuleType:
    """Run the file as a module that can import its neighbours, as `python FILE.py` could."""
    ours, loaded = set().union(*_neighbours.values()), set(_files_by_module().values())
    _neighbours[path] = {
        file for file in source_files(path) - {path} if file in ours or str(file) not in loaded
    }
    _forget(_neighbours[path])  # they may have been edited since
    use_neighbours_of(path)
    module = ModuleType(f"{_MODULE_PREFIX}{digest(str(path))[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # Compiled from source: cached bytecode can be stale after a quick edit, and the fingerprint would lie.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def use_neighbours_of(path: Path) -> None:
    """Make imports find this file's neighbours, though another user's file has some of the same names."""
    sys.path[:] = [str(path.parent), *(entry for entry in sys.path if entry != str(path.parent))]
    names = {_top_name(file, path) for file in _neighbours.get(path, ())}
    for other, files in _neighbours.items():
        if other.parent != path.parent:
            _forget({file for file in files if _top_name(file, other) in names})


def _top_name(file: Path, program: Path) -> str:
    inside = file.is_relative_to(program.parent)
    return file.relative_to(program.parent).parts[0].removesuffix(".py") if inside else ""


def _files_by_module() -> dict[str, str]:
    modules = ((name, getattr(module, "__dict__", {})) for name, module in sys.modules.copy().items())
    return {name: held["__file__"] for name, held in modules if isinstance(held.get("__file__"), str)}


def _forget(files: set[Path]) -> None:
    wanted = set(map(str, files))
    for name, file in _files_by_module().items() if wanted else ():
        if file in wanted:
            del sys.modules[name]


def imported_programs() -> dict[str, Path]:
    """By module name, each file that `import_file` has run."""
    modules = sys.modules.copy().items()
    return {name: Path(module.__file__ or "") for name, module in modules if name.startswith(_MODULE_PREFIX)}


def make_by(recipe: Callable[[], object]) -> object:
    """Make an object and remember how, so that another machine can make its own."""
    made = recipe()
    with suppress(TypeError):  # it takes no weak reference
        weakref.finalize(made, _recipes.pop, id(made), None)
        _recipes[id(made)] = recipe
    return made


def recipe_of(made: object) -> Callable[[], object] | None:
    return _recipes.get(id(made))


def source_digest(path: Path) -> str:
    return digest([digest_file(file) for file in sorted(source_files(path))])


def source_files(path: Path) -> set[Path]:
    """The file, and the files beside it that it imports, however indirectly."""
    found, waiting = {path}, [path]
    while waiting:
        new = _imported_files(waiting.pop(), path.parent) - found
        found |= new
        waiting += new
    return found


def _imported_files(file: Path, root: Path) -> set[Path]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return set()
    stems: list[Path] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            stems += [root.joinpath(*alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= len(file.parents):
            base = (file.parents[node.level - 1] if node.level else root).joinpath(
                *(node.module or "").split(".")
            )
            stems += [base, *(base / alias.name for alias in node.names)]
    candidates = (path for stem in stems for path in (Path(f"{stem}.py"), stem / "__init__.py"))
    return {path for path in candidates if path.is_file()}
