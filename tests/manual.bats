#!/usr/bin/env bats
# The manual says what the tools do.

load helpers

@test "manual: every tool has a page" {
    for tool in $("$BUILD/man/generate" tools); do
        test -s "$SOURCE/man/$tool.1"
    done
}

@test "manual: generated sections are current (else run make update-man)" {
    for page in "$SOURCE"/man/*.[137]; do
        "$BUILD/man/generate" page <"$page" | diff "$page" -
    done
}

@test "manual: every page is clean under mandoc" {
    mandoc -Tlint -Wwarning "$SOURCE"/man/*.[137]
}

@test "manual: every tool's examples run" {
    for tool in $("$BUILD/man/generate" tools); do
        echo "$tool"
        cp -R --no-preserve=mode "$DATA" "$tool"
        "$BUILD/man/generate" examples "$tool" >"$tool.sh"
        test -s "$tool.sh"
        (cd "$tool" && bash -e -o pipefail "../$tool.sh" >/dev/null)
    done
}
