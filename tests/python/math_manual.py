"""The list of functions in tmath's manual. As a program, this rewrites it in the given page."""

import os
import re
import subprocess
import sys
import textwrap


def functions():
    """Each function's signature, meaning and sample call."""
    listing = subprocess.run(["tmath", "--functions"], capture_output=True, text=True, check=True)
    return [line.split("\t") for line in listing.stdout.splitlines()]


def with_current_list(page):
    lines = [".Ss Functions", ".Bl -tag -width Ds -compact"]
    for signature, meaning, _ in functions():
        lines.append(".It Li " + signature.replace('"', r"\(dq"))
        for sentence in re.split(r"(?<=\.) (?=[A-Z])", meaning):
            lines += textwrap.wrap(sentence, 80)
    start = page.index(".Ss Functions")
    return page[:start] + "\n".join(lines) + page[page.index("\n.El\n", start):]


def is_current():
    with open(os.path.join(os.environ["SOURCE"], "man/tmath.1")) as source:
        page = source.read()
    assert page == with_current_list(page), f"run: python3 {__file__} man/tmath.1"


if __name__ == "__main__":
    with open(sys.argv[1]) as source:
        updated = with_current_list(source.read())
    with open(sys.argv[1], "w") as out:
        out.write(updated)
