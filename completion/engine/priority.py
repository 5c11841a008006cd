"""Whose turn it is on a device. The server and the worker share this."""

from enum import IntEnum


class Priority(IntEnum):
    COMPLETION = 0
    CHAT = 1
    WARMING = 2
