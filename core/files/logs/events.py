"""TensorBoard's event files: the scalars in them, each against its step."""

import struct
from collections.abc import Iterator

from google.protobuf.message import DecodeError

from ...errors import Refusal
from .table import MAX_NAME, Table, from_cells

_HEADER, _FOOTER = 12, 4  # a record's length and checksum come before it, and another checksum after


def is_event_file(data: bytes) -> bool:
    return b"brain.Event:" in data[:64] and data[4:8] == bytes(4)


def read_events(data: bytes) -> Table:
    try:
        return Table(from_cells(_cells(data)), "Record")
    except (DecodeError, struct.error):
        raise Refusal("This TensorBoard event file is damaged.") from None


def _cells(data: bytes) -> Iterator[tuple[int, str, float]]:
    from tensorboardX.proto.event_pb2 import Event

    for row, record in enumerate(_records(data), 1):
        event = Event.FromString(record)
        for value in event.summary.value:
            tensor = value.tensor  # TensorFlow 2 writes each scalar as a tensor with no dimensions
            if value.HasField("simple_value"):
                number = value.simple_value
            elif tensor.dtype == 1 and not tensor.tensor_shape.dim:
                [number] = tensor.float_val[:1] or struct.unpack("<f", tensor.tensor_content)
            else:
                continue
            yield row, "Step", event.step
            yield row, str(value.tag)[:MAX_NAME], number


def _records(data: bytes) -> Iterator[bytes]:
    from tensorboardX.record_writer import masked_crc32c

    at = 0
    while at + _HEADER <= len(data):
        length, checksum = struct.unpack_from("<QI", data, at)
        end = at + _HEADER + length
        if end + _FOOTER > len(data):
            if checksum != masked_crc32c(data[at : at + 8]):
                raise DecodeError
            return  # the run is still writing it
        yield data[at + _HEADER : end]
        at = end + _FOOTER
