"""Loads a user's own code, named as FILE.py:NAME."""

import sys
import traceback
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from zlib import crc32

from raftlab.transport import blame
from raftlab.transport.errors import BadInput, choose


def absolute(reference: str) -> str:
    """The same reference, in a form that holds in any working folder."""
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name:
        raise BadInput(f"{reference!r} is not of the form FILE.py:NAME")
    return f"{Path(file).resolve()}:{name}"


def load(reference: str) -> object:
    file, _, name = absolute(reference).rpartition(":")
    names = vars(_module(Path(file)))
    if name in names:
        return names[name]
    return choose(f"name in {file}", name, {n: v for n, v in names.items() if n[0] != "_"})


def _module(path: Path) -> ModuleType:
    # Not under its own name: the file may well be called random.py or queue.py.
    name = f"raftlab_user_{crc32(bytes(path)):08x}"
    if name in sys.modules:
        return sys.modules[name]
    spec = spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise BadInput(f"there is no file {path}")
    root = next(folder for folder in path.parents if not (folder / "__init__.py").is_file())
    sys.path.append(str(root))  # it may import its neighbours
    try:
        if root != path.parent:  # in a package, where imports may be relative
            return import_module(".".join(path.relative_to(root).with_suffix("").parts))
        sys.modules[name] = module = module_from_spec(spec)
        spec.loader.exec_module(module)
    except blame.FAILURES as error:
        sys.modules.pop(name, None)
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise BadInput(f"{place} does not load: {blame.summary(error)}") from error
    return module
