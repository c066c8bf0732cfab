"""TFRecord's framing and tf.Example's protocol buffers, written from their specifications."""

import struct

import numpy as np


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def masked_crc(data):
    crc = crc32c(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def varint(n):
    n &= 2**64 - 1
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def field(number, data):
    return bytes([number << 3 | 2]) + varint(len(data)) + data


def framed(data):
    length = struct.pack("<Q", len(data))
    return length + masked_crc(length) + data + masked_crc(data)


def framed_example(features):
    """A feature is a list of bytes, of floats or of integers."""

    def feature(values):
        if isinstance(values[0], bytes):
            return field(1, b"".join(field(1, v) for v in values))
        if isinstance(values[0], float):
            return field(2, field(1, np.float32(values).tobytes()))
        return field(3, b"".join(b"\x08" + varint(v) for v in values))

    entries = (field(1, field(1, k.encode()) + field(2, feature(v))) for k, v in features.items())
    return framed(field(1, b"".join(entries)))
