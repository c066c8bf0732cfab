"""Runs the recipes of tensorutils-recipes(7) as the page has them.

A recipe is a subsection (.Ss), and its script is the subsection's literal blocks. Its test is a
function in any module of this package, marked @recipe(TITLE). That starts in a copy of data/,
makes the inputs, calls the script that it is given, and checks what comes of it.
"""

import importlib
import os
import pathlib
import re
import subprocess
import traceback

import process

TESTS = {}


def recipe(title):
    assert title not in TESTS, f"two tests of {title}"
    return lambda function: TESTS.setdefault(title, function)


def scripts():
    page = pathlib.Path(os.environ["SOURCE"], "man", "tensorutils-recipes.7").read_text()
    found = {}
    for title, body in re.findall(r"^\.Ss (.*?)\n(.*?)(?=^\.S[sh] )", page, re.M | re.S):
        text = "".join(re.findall(r"^\.Bd -literal.*?\n(.*?)^\.Ed", body, re.M | re.S))
        found[title] = text.replace("\\&", "").replace("\\e", "\\")
    return found


def runner(script):
    def run(status=0):
        """What the script prints. It must exit with this status."""
        done = subprocess.run([*process.BASH, script],
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == status, (done.returncode, done.stdout, done.stderr)
        return done.stdout if status == 0 else done.stdout + done.stderr

    return run


def run_all():
    for path in pathlib.Path(__file__).parent.glob("[!_]*.py"):
        importlib.import_module(f"{__package__}.{path.stem}")
    found, home, failed = scripts(), pathlib.Path.cwd(), []
    assert found and set(found) == set(TESTS), f"page and tests differ: {set(found) ^ set(TESTS)}"
    for number, (title, script) in enumerate(found.items()):
        folder = home / str(number)
        subprocess.run(["cp", "-R", "--no-preserve=mode", os.environ["DATA"], folder], check=True)
        os.chdir(folder)
        try:
            TESTS[title](runner(script))
        except Exception:
            traceback.print_exc()
            failed.append(title)
    assert not failed, failed
