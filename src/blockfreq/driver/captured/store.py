"""The `.blockfreq` folder.

    version          the format's version, as one line
    .gitignore       makes git ignore the folder
    index.json.gz    units, programs and runs: see index.py
    data/DIGEST.gz   IR and profiles, named by their content, and never changed
    lock             held while the index is changed
    sessions/        a folder for each `build` or `run` under way, or killed

Data is written before the index that names it, and each file appears whole or not at all. So a
reader needs no lock, and a killed writer leaves at most some files that the next one removes.
"""

from __future__ import annotations

import gzip
import os
import shlex
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from glob import glob
from hashlib import blake2b
from pathlib import Path

from blockfreq.driver.captured.index import Index, decode_index, encode_index
from blockfreq.support.errors import InputError, InvalidValueError
from blockfreq.support.files import StrPath, replacing

FOLDER_NAME = ".blockfreq"
FORMAT_VERSION = 1

_INDEX = "index.json.gz"
_OWN_NAMES = frozenset(["version", ".gitignore", _INDEX, "data", "lock", "sessions"])
_COMPRESSION_LEVEL = 3  # the build waits for this, and higher levels take twice as long


class Store:
    """An existing store. It pickles as its path."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(os.path.realpath(path))
        if not self.path.is_dir():
            raise InputError(os.fspath(path), "there is no such folder; `blockfreq build` makes it")
        self._check_version()

    @staticmethod
    def find(path: StrPath | None = None) -> Store:
        """Open `path` or the store in it, or else the nearest at or above the working directory."""
        if path is not None:
            inner = Path(path, FOLDER_NAME)
            return Store(inner if inner.is_dir() else path)
        nearest = nearest_store()
        if nearest is not None:
            return Store(nearest)
        remedy = "Name a file, or capture your build first, as in `blockfreq build -- make`"
        if below := sorted(glob(f"*/{FOLDER_NAME}")):  # a build in a folder of its own
            folder = shlex.quote(os.path.dirname(below[0]))
            remedy = f"There is one in {folder}; go there, or add --build {folder}"
        raise InvalidValueError(f"there is no {FOLDER_NAME} here or above. {remedy}")

    @staticmethod
    def create(path: StrPath) -> Store:
        """Open a store, or start one for the project in the working directory."""
        folder = Path(os.path.realpath(path))
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            names = {name for name in os.listdir(folder) if not name.endswith(".part")}
            if "version" not in names and not names <= _OWN_NAMES:
                raise InputError(os.fspath(path), "holds other files; name a new or empty folder")
            with _locked(folder / "lock"):
                if not (folder / "version").exists() and not any(folder.glob("data/*")):
                    (folder / ".gitignore").write_text("*\n")
                    _write_index(folder, Index(os.path.relpath(".", folder), os.urandom(8).hex()))
                    with replacing(folder / "version") as file:
                        file.write(b"%d\n" % FORMAT_VERSION)
        return Store(folder)

    @property
    def name(self) -> str:
        """The path for messages."""
        return os.path.relpath(self.path)

    @cached_property
    def root(self) -> str:
        """The absolute path of the project's folder."""
        return os.path.normpath(self.path / self.index.root)

    @cached_property
    def index(self) -> Index:
        try:
            index = decode_index(self._unpack(_INDEX))
            if _is_consistent(index):
                return index
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        raise self._damaged(f"{_INDEX} is not an index")

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    def relative(self, path: str) -> str:
        """Return a path as the index spells it."""
        folder, name = os.path.split(os.path.abspath(path))
        return os.path.relpath(os.path.join(os.path.realpath(folder), name), self.root)

    def shown(self, path: str) -> str:
        """Return a path of the index so that it opens from the working directory."""
        return os.path.relpath(self.absolute(path))

    def checksum(self, path: str) -> int | None:
        """Return that of one of the project's files as it is now, or None if it cannot be read."""
        with suppress(OSError):
            if os.path.isfile(self.absolute(path)):
                return zlib.crc32(Path(self.absolute(path)).read_bytes())
        return None

    def read(self, blob: str) -> bytes:
        content = self._unpack(f"data/{blob}.gz")
        if digest(content) != blob:
            raise self._damaged(f"data/{blob}.gz has other content than its name says")
        return content

    def write(self, content: bytes) -> str:
        """Keep some data, and return its blob. Call this while `locked`."""
        blob = digest(content)
        (self.path / "data").mkdir(exist_ok=True)
        with replacing(self.path / "data" / f"{blob}.gz") as file:
            file.write(gzip.compress(content, _COMPRESSION_LEVEL, mtime=0))
        return blob

    @contextmanager
    def locked(self) -> Iterator[Index]:
        """Yield the index as it is now, and keep other writers waiting. Change it by `save`."""
        with _writing(self.path), _locked(self.path / "lock"):
            vars(self).pop("index", None)
            yield self.index

    def save(self) -> None:
        _write_index(self.path, self.index)

    def remove_unused_data(self) -> None:
        used = {f"{blob}.gz" for blob in self.index.blobs()}
        for file in [*self.path.glob("data/*"), *self.path.glob(".*.part")]:
            if file.name not in used:
                file.unlink()

    def __reduce__(self) -> tuple[type[Store], tuple[Path]]:
        return Store, (self.path,)

    def _check_version(self) -> None:
        try:
            version = int((self.path / "version").read_bytes())
        except FileNotFoundError as error:
            if not (self.path / _INDEX).exists():
                raise InputError(
                    self.name, "is not a folder that `blockfreq build` made"
                ) from error
            raise self._damaged("its version is missing") from error
        except (OSError, ValueError) as error:
            raise self._damaged("its version cannot be read") from error
        if version > FORMAT_VERSION:
            raise InputError(
                self.name,
                f"has format version {version}, from a newer blockfreq, and this one reads up to "
                f"{FORMAT_VERSION}. Upgrade blockfreq, or remove the folder and build again",
            )
        if version < 1:
            raise self._damaged(f"there is no version {version}")

    def _unpack(self, name: str) -> bytes:
        try:
            return gzip.decompress((self.path / name).read_bytes())
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise self._damaged(f"{name} cannot be read ({cause})") from error

    def _damaged(self, cause: str) -> InputError:
        return InputError(self.name, f"is damaged: {cause}. Remove the folder, and build again")


def nearest_store() -> Path | None:
    """Return the nearest `.blockfreq` at or above the working directory, if there is one."""
    folders = (folder / FOLDER_NAME for folder in (Path.cwd(), *Path.cwd().parents))
    return next(filter(Path.is_dir, folders), None)


def digest(content: bytes) -> str:
    """Return the name under which the store keeps this content."""
    return blake2b(content, digest_size=12).hexdigest()


def _is_consistent(index: Index) -> bool:
    """Tell whether the units have distinct ids, and the programs name only those.

    gzip's checksum finds accidents, so this is only for an index that was edited.
    """
    ids = {unit.id for unit in index.units if unit.outputs}
    linked = {unit for program in index.programs for unit in program.units}
    return isinstance(index.root, str) and len(ids) == len(index.units) and linked <= ids


def _write_index(folder: Path, index: Index) -> None:
    with replacing(folder / _INDEX) as file:
        file.write(gzip.compress(encode_index(index), _COMPRESSION_LEVEL, mtime=0))


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    import fcntl  # Windows has none, and can still read a store

    with open(path, "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        path = os.path.relpath(error.filename or folder)
        raise InputError(path, f"cannot be written: {error.strerror}") from error
