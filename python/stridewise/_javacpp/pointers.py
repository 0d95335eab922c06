"""JavaCPP's data pointers and PointerScope, on top of the extension's bounds-checked `Pointer`."""

from __future__ import annotations

import numbers
import operator
import re
import struct
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, overload

from stridewise._core import Pointer, _open_scopes
from stridewise._errors import refusal

if TYPE_CHECKING:
    from typing_extensions import Buffer, Self

Number = TypeVar("Number", int, float)


def format_bytes(count: int) -> str:
    for suffix in ("", "K", "M", "G"):
        if count < 100 * 1024:
            return f"{count}{suffix}"
        count //= 1024
    return f"{count}T"


def parse_bytes(text: str, whole: int) -> int:
    found = re.fullmatch(r"(\d+)\s*(%|[kmgt]?b?)", text.strip().lower())
    if not found:
        raise refusal(f"string is {text!r}; expected digits, then k, m, g, t or %")
    count, unit = int(found[1]), found[2].removesuffix("b")
    return count * whole // 100 if unit == "%" else count << 10 * ["", *"kmgt"].index(unit)


def _pack(code: str, values: Iterable[Any]) -> bytes:
    items = list(values)
    if code == "b":  # Java's bytes are signed and Python's are not; both spellings are taken.
        items = [item - 256 if 128 <= item < 256 else item for item in items]
    try:
        return struct.pack(f"={len(items)}{code}", *items)
    except (struct.error, OverflowError) as failure:
        raise refusal(f"a value does not fit the element type: {failure}") from None


def _slice(size: int, offset: int, length: int | None) -> slice:
    stop = size if length is None else offset + length
    if not 0 <= offset <= stop <= size:
        raise refusal(f"offset and length select {offset} to {stop}; the array has {size} elements")
    return slice(offset, stop)


class _DataPointer(Pointer, Generic[Number]):
    """An array of numbers. Indices count from the position, which they do not advance."""

    __slots__ = ()
    _code: ClassVar[str]
    _item_size: ClassVar[int]

    def __init__(self, source: Number | Iterable[Number] | Buffer | Pointer | None = None, *more: Number):
        """Null; `source` zeros; a copy of some values or of `bytes`; an alias of a buffer; or a cast."""
        if more:
            self._copy(_pack(self._code, (source, *more)))
        elif source is None or isinstance(source, Pointer):
            super().__init__(source)
        elif isinstance(source, numbers.Integral) and not isinstance(source, bool):
            self._allocate(operator.index(source))
        elif isinstance(source, numbers.Real):
            self._copy(_pack(self._code, [source]))
        elif isinstance(source, bytes):
            self._copy(source)
        else:
            self._wrap(source)

    def _wrap(self, source: Any) -> None:
        try:
            buffer = memoryview(source)
        except TypeError:
            self._copy(_pack(self._code, source))
            return
        code = buffer.format.lstrip("@=<").replace("l", "q" if buffer.itemsize == 8 else "i")
        if code not in (self._code, "B") and self._item_size > 1:
            raise refusal(f"the buffer has format {buffer.format!r}; expected {self._code!r} or bytes")
        super().__init__(buffer)

    def _copy(self, data: bytes) -> None:
        self._allocate(-(-len(data) // self._item_size))
        self._bytes(0, len(data))[:] = data

    def _read(self, code: str, start: int, count: int = 1) -> tuple[Any, ...]:
        return struct.unpack(f"={count}{code}", self._bytes(start, count * struct.calcsize(code)))

    def _write(self, start: int, data: bytes) -> Self:
        target = self._bytes(start, len(data))
        if target.readonly:
            raise refusal(f"this {type(self).__name__} points to read-only data")
        target[:] = data
        return self

    @overload
    def get(self, i: int = 0, /) -> Number: ...
    @overload
    def get(self, array: list[Number] | Buffer, /, offset: int = 0, length: int | None = None) -> Self: ...
    def get(self, target: Any = 0, /, offset: int = 0, length: int | None = None) -> Any:
        """Returns element `i`, or copies elements into `array`."""
        if isinstance(target, numbers.Integral):
            return self._read(self._code, int(target) * self._item_size)[0]
        part = _slice(len(target), offset, length)
        unsigned = self._code == "b" and not isinstance(target, list) and memoryview(target).format == "B"
        values = self._read("B" if unsigned else self._code, 0, part.stop - part.start)
        for index, value in enumerate(values, part.start):
            target[index] = value
        return self

    @overload
    def put(self, source: Number | Iterable[Number] | Pointer, /) -> Self: ...
    @overload
    def put(self, i: int, value: Number, /) -> Self: ...
    @overload
    def put(self, array: Iterable[Number], offset: int, length: int, /) -> Self: ...
    def put(self, source: Any, /, *more: Any) -> Self:
        """Sets element 0 or `i`, or copies elements from an array or another pointer."""
        if isinstance(source, Pointer) and not more:
            return super().put(source)
        if isinstance(source, Iterable):
            values = list(source)
            return self._write(0, _pack(self._code, values[_slice(len(values), *more or (0, None))]))
        if len(more) == 1 and isinstance(source, numbers.Integral):
            return self._write(int(source) * self._item_size, _pack(self._code, more))
        return self._write(0, _pack(self._code, (source, *more)))

    def asBuffer(self) -> memoryview[Any] | None:
        """The elements from the position to the limit; None for a null pointer."""
        data: Any = self.asByteBuffer()
        return None if data is None else data.cast(self._code)

    def __iter__(self) -> Iterator[Number]:
        return iter(self.asBuffer() or ())


class FloatPointer(_DataPointer[float]):
    """An array of 32-bit floats."""

    __slots__ = ()
    _code, _item_size = "f", 4


class IntPointer(_DataPointer[int]):
    """An array of 32-bit integers."""

    __slots__ = ()
    _code, _item_size = "i", 4


class LongPointer(_DataPointer[int]):
    """An array of 64-bit integers."""

    __slots__ = ()
    _code, _item_size = "q", 8


class BytePointer(_DataPointer[int]):
    """An array of signed bytes, which can also be read as a string or, at byte offsets, as other types."""

    __slots__ = ()
    _code, _item_size = "b", 1

    def __init__(self, source: str | int | Iterable[int] | Buffer | Pointer | None = None, *more: int):
        if isinstance(source, str):
            self._allocate(len(source.encode()) + 1)
            self.putString(source)
        else:
            super().__init__(source, *more)

    def __bytes__(self) -> bytes:
        return bytes(self.asByteBuffer() or b"")

    def getStringBytes(self) -> bytes:
        """The bytes up to the limit or, without one, up to a NUL."""
        return bytes(self) if self.limit() > self.position() else bytes(self._bytes()).partition(b"\0")[0]

    def getString(self, charset: str = "utf-8") -> str:
        return self.getStringBytes().decode(charset)

    def putString(self, s: str, charset: str = "utf-8") -> Self:
        """Writes `s` and a NUL, and sets the limit before the NUL."""
        data = bytes(s, charset)
        return self._write(0, data + b"\0").limit(self.position() + len(data))

    def _put(self, code: str, arguments: tuple[float, ...]) -> Self:
        offset, value = arguments if len(arguments) != 1 else (0, *arguments)
        return self._write(operator.index(offset), _pack(code, [value]))  # type: ignore[arg-type]

    def getUnsigned(self, offset: int = 0) -> int:
        return int(self._read("B", offset)[0])

    def putUnsigned(self, *offset_and_value: int) -> Self:
        return self._put("B", offset_and_value)

    def getBool(self, offset: int = 0) -> bool:
        return bool(self._read("?", offset)[0])

    def putBool(self, *offset_and_value: int) -> Self:
        return self._put("?", offset_and_value)

    def getShort(self, offset: int = 0) -> int:
        return int(self._read("h", offset)[0])

    def putShort(self, *offset_and_value: int) -> Self:
        return self._put("h", offset_and_value)

    def getInt(self, offset: int = 0) -> int:
        return int(self._read("i", offset)[0])

    def putInt(self, *offset_and_value: int) -> Self:
        return self._put("i", offset_and_value)

    def getLong(self, offset: int = 0) -> int:
        return int(self._read("q", offset)[0])

    def putLong(self, *offset_and_value: int) -> Self:
        return self._put("q", offset_and_value)

    def getFloat(self, offset: int = 0) -> float:
        return float(self._read("f", offset)[0])

    def putFloat(self, *offset_and_value: float) -> Self:
        return self._put("f", offset_and_value)

    def getDouble(self, offset: int = 0) -> float:
        return float(self._read("d", offset)[0])

    def putDouble(self, *offset_and_value: float) -> Self:
        return self._put("d", offset_and_value)


class PointerScope:
    """Retains what this thread allocates while the scope is open, and releases it on `close()`."""

    def __init__(self, *forClasses: type[Pointer]) -> None:
        """Opens the scope, for all classes or for those given."""
        self._classes = forClasses
        self._pointers: list[Pointer] = []
        self._extended = False
        self._stack: list[PointerScope] = _open_scopes()
        self._stack.append(self)

    @staticmethod
    def getInnerScope() -> PointerScope | None:
        return next(PointerScope.getScopeIterator(), None)

    @staticmethod
    def getScopeIterator() -> Iterator[PointerScope]:
        """This thread's open scopes, the innermost first."""
        return iter(_open_scopes()[::-1])

    def forClasses(self) -> tuple[type[Pointer], ...]:
        return self._classes

    def _offer(self, p: Pointer) -> bool:
        accepted = isinstance(p, self._classes or Pointer)
        if accepted:
            self._pointers.append(p.retainReference())
        return accepted

    def attach(self, p: Pointer) -> Self:
        """Retains `p` until the scope closes."""
        if not self._offer(p):
            expected = " or ".join(cls.__qualname__ for cls in self._classes or [Pointer])
            raise refusal(f"p is a {type(p).__qualname__}; this scope takes {expected}")
        return self

    def detach(self, p: Pointer) -> Self:
        """Forgets and releases `p`, which frees it unless it was retained."""
        for index, attached in enumerate(self._pointers):
            if Pointer.equals(attached, p):
                self._pointers.pop(index).releaseReference()
                break
        return self

    def extend(self) -> Self:
        """Lets the next `close()` leave without releasing anything."""
        self._extended = True
        return self

    def close(self) -> None:
        """Releases everything, the newest first, and leaves the thread's stack of scopes."""
        while self._pointers and not self._extended:
            self._pointers.pop().releaseReference()
        self._extended = False
        if self in self._stack:
            self._stack.remove(self)

    def deallocate(self) -> None:
        """Frees everything, whatever its reference count."""
        while self._pointers:
            self._pointers.pop().deallocate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<PointerScope of {len(self._pointers)} pointers>"
