# What every suite shares. Each test starts in an empty folder of its own.
# shellcheck shell=bash

bats_require_minimum_version 1.5.0

export DATA=$SOURCE/data

set -o pipefail

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# py [CODE]: runs Python, from the argument or standard input, with NumPy as np and the module tu.
py() {
    "$PYTHON" -c "import numpy as np, tu
${1:-$(cat)}"
}

# check [MODULE.]FUNCTION [WORD]...: in tests/SUITE.bats, calls a function of tests/python/SUITE.py
# or of tests/python/SUITE/MODULE.py. What several suites need is in tests/python/common.
check() {
    local function
    function=$(basename "$BATS_TEST_FILENAME" .bats).$1
    "$PYTHON" -c "import sys, ${function%.*}; $function(*sys.argv[1:])" "${@:2}"
}

# fails STATUS PATTERN COMMAND...: the command exits so, with one line on standard error that
# matches the extended regular expression.
fails() {
    local wanted=$1 pattern=$2 status=0 message
    shift 2
    message=$("$@" 2>&1 >/dev/null) || status=$?
    if [[ $status != "$wanted" || $message == *$'\n'* || ! $message =~ $pattern ]]; then
        echo "wanted exit $wanted and one line like /$pattern/; got exit $status and: $message"
        return 1
    fi
}

# configured NAME: the value of one of make's variables.
configured() {
    make -s -C "$BUILD" --eval "configured: ; @echo \$($1)" configured
}

is_sanitized() {
    grep -q '^CFLAGS = .*-fsanitize' "$BUILD/Makefile"
}

need_lapack() {
    grep -q '^#define TU_SONAME_OPENBLAS' "$BUILD/config.h" || skip "built without OpenBLAS"
}

# AddressSanitizer takes memory and address space of its own.
skip_if_sanitized() {
    if is_sanitized; then
        skip "not under a sanitizer"
    fi
}

# literal_block PAGE WORD: the display of a man page that holds the word, as it is shown.
literal_block() {
    awk -v word="$2" '/^\.Bd/ { text = ""; next }
        /^\.Ed/ && index(text, word) { printf "%s", text; exit }
        { text = text $0 "\n" }' "$SOURCE/man/$1" | sed 's/\\&//g; s/\\e/\\/g'
}
