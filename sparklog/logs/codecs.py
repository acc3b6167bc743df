"""Decode the streams that Spark and its vendors write, recognised by their first bytes.

Every decoder yields all that precedes a fault, then raises CutShort or Damaged.
"""

import io
import struct
from collections.abc import Callable, Iterator
from typing import Protocol

# Large enough to amortise a call, small enough to stay in the processor's cache.
CHUNK_BYTES = 256 * 1024
# lz4-java's own ceiling. Spark writes blocks of 32 KiB unless told otherwise.
MAX_BLOCK_BYTES = 32 * 1024 * 1024

# With more, the allocator gives the memory back to the system after each chunk.
_GATHERED_BYTES = 64 * 1024
# Four bytes of zstd can hold 128 KiB, and nothing else bounds what one call puts out.
_ZSTD_INPUT_BYTES = MAX_BLOCK_BYTES // (32 * 1024)
_LZ4_MAGIC = b"LZ4Block"
_LZ4_HEADER = struct.Struct("<8sBIII")
_LZ4_SEED = 0x9747B28C
_SNAPPY_MAGIC = b"\x82SNAPPY\x00"


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class CutShort(Exception):
    """The stream stops inside a block, as it does while Spark is still writing."""


class Damaged(Exception):
    """The bytes are not what their codec writes."""


class _Source:
    """A stream whose first chunk has been read to recognise it, and which serves small reads from memory."""

    def __init__(self, stream: Readable) -> None:
        self._stream = stream
        self._buffer = io.BytesIO()

    def read(self, size: int = CHUNK_BYTES) -> bytes:
        data = self._buffer.read(size)
        if not data:
            self._buffer = io.BytesIO(self._stream.read(CHUNK_BYTES))
            data = self._buffer.read(size)
        return data

    def peek(self, size: int) -> bytes:
        head = self.read()
        while len(head) < size and (more := self.read()):
            head += more
        self._buffer = io.BytesIO(head)
        return head[:size]

    def exactly(self, size: int, may_end: bool = False) -> bytes:
        if size > MAX_BLOCK_BYTES:
            raise Damaged("a block has an impossible length")
        data = self.read(size) if size else b""
        while len(data) < size and (more := self.read(size - len(data))):
            data += more
        if len(data) < size and (data or not may_end):
            raise CutShort
        return data


def decode(stream: Readable) -> Iterator[bytes]:
    source = _Source(stream)
    head = source.peek(8)
    for magic, decoder in _DECODERS.items():
        if head and magic.startswith(head[: len(magic)]):
            if len(head) < len(magic):
                raise CutShort
            return _gathered(decoder(source))
    return iter(source.read, b"")


def _gathered(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Blocks are small, and each chunk costs its reader some calls."""
    held: list[bytes] = []
    size = 0
    try:
        for piece in pieces:
            held.append(piece)
            if (size := size + len(piece)) >= _GATHERED_BYTES:
                yield b"".join(held)
                held, size = [], 0
    except Exception:
        yield b"".join(held)
        raise
    yield b"".join(held)


def _lz4(source: _Source) -> Iterator[bytes]:
    import cramjam
    import xxhash

    while header := source.exactly(_LZ4_HEADER.size, may_end=True):
        magic, token, stored, size, checksum = _LZ4_HEADER.unpack(header)
        if magic != _LZ4_MAGIC or size > 1 << (10 + (token & 0x0F)) or stored > size:
            raise Damaged("an lz4 block has a bad header")
        if not size:
            continue
        block = source.exactly(stored)
        if token & 0xF0 == 0x20:
            try:
                block = bytes(cramjam.lz4.decompress_block(block, output_len=size))
            except cramjam.DecompressionError as error:
                raise Damaged("an lz4 block does not decode") from error
        if xxhash.xxh32_intdigest(block, _LZ4_SEED) & 0x0FFFFFFF != checksum:
            raise Damaged("an lz4 block fails its checksum")
        yield block


def _snappy(source: _Source) -> Iterator[bytes]:
    import cramjam

    while header := source.exactly(4, may_end=True):
        if header == _SNAPPY_MAGIC[:4]:
            source.exactly(12)
            continue
        block = source.exactly(int.from_bytes(header, "big"))
        try:
            if cramjam.snappy.decompress_raw_len(block) > MAX_BLOCK_BYTES:
                raise Damaged("a snappy block has an impossible length")
            yield bytes(cramjam.snappy.decompress_raw(block))
        except cramjam.DecompressionError as error:
            raise Damaged("a snappy block does not decode") from error


def _lzf(source: _Source) -> Iterator[bytes]:
    import lzf

    while header := source.exactly(5, may_end=True):
        if header[:3] not in (b"ZV\0", b"ZV\1"):
            raise Damaged("an lzf block has a bad header")
        stored = int.from_bytes(header[3:], "big")
        if not header[2]:
            yield source.exactly(stored)
            continue
        size = int.from_bytes(source.exactly(2), "big")
        packed = source.exactly(stored)
        try:
            block = lzf.decompress(packed, size) if packed and size else None
        except ValueError as error:
            raise Damaged("an lzf block does not decode") from error
        if block is None or len(block) != size:
            raise Damaged("an lzf block has the wrong length")
        yield block


def _zstd(source: _Source) -> Iterator[bytes]:
    import zstandard

    # Spark closes a frame at each flush. A context for each would take as long as the decoding.
    context, frame = zstandard.ZstdDecompressor(), None
    data = b""
    while data := data or source.read(_ZSTD_INPUT_BYTES):
        frame = frame or context.decompressobj()
        try:
            yield frame.decompress(data)
        except zstandard.ZstdError as error:
            raise Damaged("a zstd frame does not decode") from error
        data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame:
        raise CutShort


def _gzip(source: _Source) -> Iterator[bytes]:
    import zlib

    data = b""
    while data := data or source.read():
        member = zlib.decompressobj(wbits=31)
        while not member.eof:
            try:
                chunk = member.decompress(data, CHUNK_BYTES)
            except zlib.error as error:
                raise Damaged("the gzip stream does not decode") from error
            yield chunk
            data = member.unused_data if member.eof else member.unconsumed_tail or source.read()
            if not (data or chunk or member.eof):
                raise CutShort


_DECODERS: dict[bytes, Callable[[_Source], Iterator[bytes]]] = {
    _LZ4_MAGIC: _lz4,
    _SNAPPY_MAGIC: _snappy,
    b"ZV": _lzf,
    b"\x28\xb5\x2f\xfd": _zstd,
    b"\x1f\x8b": _gzip,
}
