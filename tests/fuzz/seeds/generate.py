"""Writes the two binary seeds in this folder."""

import struct
from pathlib import Path

HERE = Path(__file__).resolve().parent


def field(number: int, payload: bytes) -> bytes:
    """A protobuf field of under 128 bytes."""
    return bytes([number << 3 | 2, len(payload)]) + payload


def feature(key: bytes, kind: int, values: bytes) -> bytes:
    return field(1, field(1, key) + field(2, field(kind, values)))


features = (
    feature(b"s", 1, field(1, b"one") + field(1, b"two"))
    + feature(b"f", 2, field(1, struct.pack("<2f", 1, 2)))
    + feature(b"i", 3, field(1, bytes([1, 0x80, 1])))
)
(HERE / "example.pb").write_bytes(field(1, features))

header = b"{'descr': '<i4', 'fortran_order': False, 'shape': (2, 3), }\n"
array = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header
(HERE / "array.npy").write_bytes(array + struct.pack("<6i", *range(6)))
