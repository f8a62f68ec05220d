"""Reads Kiln's packs (vfs/runtime/pack.fbs) and the FlatBuffers in them."""

import ctypes
import hashlib
import mmap
import struct
from pathlib import Path
from typing import Any

SIGNATURE = b"KPAK\1\0\0\0"

zstd = ctypes.CDLL("libzstd.so.1")
zstd.ZSTD_decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_size_t]


class GameError(Exception):
    """The game cannot go on with this data."""


class Table:
    """A FlatBuffer table. Fields go by their place in the schema, from 0; a real game would use flatc's code."""

    def __init__(self, data: bytes, pointer: int = 0) -> None:
        self._data = data
        self._start = self._follow(pointer)

    def numbers(self, field: int, layout: str) -> tuple[Any, ...]:
        """A scalar or a struct; empty if it has its default."""
        place = self._find(field)
        return struct.unpack_from("<" + layout, self._data, place) if place else ()

    def array(self, field: int, layout: str) -> list[tuple[Any, ...]]:
        places = self._items(self._find(field), struct.calcsize("<" + layout))
        return [struct.unpack_from("<" + layout, self._data, place) for place in places]

    def blob(self, field: int) -> bytes:
        return self._bytes_at(self._find(field))

    def text(self, field: int) -> str:
        return self.blob(field).decode()

    def texts(self, field: int) -> list[str]:
        return [self._bytes_at(place).decode() for place in self._items(self._find(field), 4)]

    def tables(self, field: int) -> list["Table"]:
        return [Table(self._data, place) for place in self._items(self._find(field), 4)]

    def by_name(self, field: int) -> dict[str, "Table"]:
        return {table.text(0): table for table in self.tables(field)}

    def _number(self, layout: str, place: int) -> int:
        return struct.unpack_from("<" + layout, self._data, place)[0]

    def _follow(self, pointer: int) -> int:
        return pointer + self._number("I", pointer)

    def _find(self, field: int) -> int:
        vtable, slot = self._start - self._number("i", self._start), 4 + 2 * field
        offset = self._number("H", vtable + slot) if slot < self._number("H", vtable) else 0
        return offset and self._start + offset

    def _items(self, pointer: int, size: int) -> range:
        if not pointer:
            return range(0)
        first = self._follow(pointer) + 4
        return range(first, first + size * self._number("I", first - 4), size)

    def _bytes_at(self, pointer: int) -> bytes:
        places = self._items(pointer, 1)
        return self._data[places.start : places.stop]


class Pack:
    """A pack, with the packs that it was built `without`."""

    def __init__(self, folder: Path, name: str) -> None:
        with (folder / name).open("rb") as file:
            if file.read(len(SIGNATURE)) != SIGNATURE:
                raise GameError(f"{name} is not a pack")
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        offset, size, signature = struct.unpack("<QQ8s", data[-24:].rjust(24))
        if signature != SIGNATURE:
            raise GameError(f"{name} is cut short")
        index = Table(data[offset : offset + size])
        self.name = name
        self.roots = index.texts(3)
        self._other_packs = index.texts(5)
        self._bindings = dict(binding.split("=") for binding in index.texts(6))
        self._entries = {name: (data, entry) for name, entry in index.by_name(2).items()}
        for base in index.texts(4):
            self._entries |= Pack(folder, base)._entries

    def bind(self, name: str) -> str:
        """Cooked files keep {lang} in names, and the pack knows its language."""
        return name.format_map(self._bindings)

    def read(self, name: str) -> bytes:
        if (name := self.bind(name)) not in self._entries:
            raise GameError(f"{self.name} lacks {name}")
        data, entry = self._entries[name]
        (offset,), (size,) = entry.numbers(1, "Q"), entry.numbers(2, "Q") or (0,)
        packed_size = sum(frame for (frame,) in entry.array(3, "I"))
        content = data[offset : offset + (packed_size or size)]
        if packed_size:
            buffer = ctypes.create_string_buffer(size)
            zstd.ZSTD_decompress(buffer, size, content, len(content))
            content = buffer.raw
        if hashlib.sha256(content).digest() != entry.blob(4):
            raise GameError(f"{name} is damaged")
        return content

    def check(self) -> list[str]:
        """Loads every entry and what it refers to. Returns the names that hold a placeholder."""
        for name, (_, entry) in self._entries.items():
            self.read(name)
            for reference in map(self.bind, entry.texts(5)):
                if reference not in self._entries and reference not in self._other_packs:
                    raise GameError(f"{self.name} lacks {reference}, which {name} refers to")
        return [name for name, (_, entry) in self._entries.items() if entry.text(6)]
