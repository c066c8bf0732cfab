"""The table of tmath's functions, for the tests that walk it."""

import tu


def functions():
    """Each function's signature, meaning and sample call."""
    listing = tu.call("tmath --functions")
    listing.check_returncode()
    return [line.split("\t") for line in listing.stdout.decode().splitlines()]
