"""Writes the binary seeds in this folder."""

import struct
from pathlib import Path

HERE = Path(__file__).resolve().parent


def field(number: int, payload: bytes) -> bytes:
    """A protobuf field of under 128 bytes."""
    return bytes([number << 3 | 2, len(payload)]) + payload


def entries(values: dict[bytes, bytes]) -> bytes:
    """A protobuf map in field 1."""
    return b"".join(field(1, field(1, key) + field(2, value)) for key, value in values.items())


def write_examples() -> None:
    features = {
        b"s": field(1, field(1, b"one") + field(1, b"two")),
        b"f": field(2, field(1, struct.pack("<2f", 1, 2))),
        b"i": field(3, field(1, bytes([1, 0x80, 1]))),
    }
    example = field(1, entries(features))
    lists = {key: 2 * field(1, feature) for key, feature in features.items()}
    (HERE / "example.pb").write_bytes(example)
    (HERE / "sequence.pb").write_bytes(example + field(2, entries(lists)))

    signature = field(1, field(3, b"serve"))
    tensor = b"\x08\x01" + field(2, field(2, b"\x08\x02")) + field(5, struct.pack("<2f", 1, 2))
    prediction = signature + field(2, field(1, b"x") + field(2, tensor))
    classification = signature + field(2, field(1, field(1, example)))
    (HERE / "prediction_log.pb").write_bytes(field(6, field(1, prediction)))
    (HERE / "classification_log.pb").write_bytes(field(2, field(1, classification)))


def write_array(name: str, descr: str, is_fortran: bool, data: bytes) -> None:
    header = f"{{'descr': '{descr}', 'fortran_order': {is_fortran}, 'shape': (2, 3), }}\n".encode()
    (HERE / name).write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data)


def write_blocks() -> None:
    """The one block of a checkpoint's index, as it is and as one literal of Snappy's."""
    index = (HERE / "../../data/checkpoint/weights.index").read_bytes()
    low, high = index[-48:-46]  # The footer begins with where the next block does.
    block = index[: (low & 0x7F | high << 7) - 5]
    size = len(block)
    literal = bytes([size & 0x7F | 0x80, size >> 7, 61 << 2]) + struct.pack("<H", size - 1) + block
    (HERE / "plain.block").write_bytes(block + b"\0")
    (HERE / "snappy.block").write_bytes(literal + b"\1")


write_examples()
write_array("array.npy", "<i4", False, struct.pack("<6i", *range(6)))
write_array("columns.npy", ">f8", True, struct.pack(">6d", *range(6)))
write_array("words.npy", "<U1", False, "abcdé€".encode("utf-32-le"))
write_blocks()
