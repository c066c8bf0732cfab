#!/usr/bin/env bats
# The manual says what the tools do.

load helpers

# skip_rows_without MODULE SECTION: one that is installed but broken is a failure, not a skip.
skip_rows_without() {
    local rows found
    rows=$(check print_row_count "$2")
    found=$(py "import importlib.util; print(importlib.util.find_spec('$1'))")
    [[ $found != None ]] || skip "$rows rows are not run: $PYTHON has no $1"
}

# bats test_tags=no_tools
@test "manual: every tool has a page" {
    for file in "$SOURCE"/cmd/*.c; do
        tool=$(basename "$file" .c)
        test -s "$SOURCE/man/$tool.1"
    done
}

# bats test_tags=no_tools
@test "manual: a tool's page begins with its description, its examples and its options" {
    for file in "$SOURCE"/cmd/*.c; do
        page=$SOURCE/man/$(basename "$file" .c).1
        echo "$page"
        grep -m 5 '^\.Sh ' "$page" |
            diff - <(printf '.Sh %s\n' NAME SYNOPSIS DESCRIPTION EXAMPLES OPTIONS)
    done
}

# bats test_tags=no_tools
@test "manual: generated sections are current (else run make update-man)" {
    for page in "$SOURCE"/man/*.[137]; do
        "$BUILD/man/generate" page <"$page" >current
        diff "$page" current
    done
}

# bats test_tags=no_tools
@test "manual: every page is clean under mandoc" {
    run --separate-stderr mandoc -Tlint "$SOURCE"/man/*.[137]
    [[ $status -le 1 ]]
    run -1 grep -vE 'referenced manual not found|^$' <<<"$output"
}

@test "manual: every tool's examples run, and print or write something" {
    touch -d '1 second ago' started
    for file in "$SOURCE"/cmd/*.c; do
        tool=$(basename "$file" .c)
        echo "$tool"
        cp -R --no-preserve=mode --preserve=timestamps "$DATA" "$tool"
        "$BUILD/man/generate" examples "$tool" >"$tool.sh"
        test -s "$tool.sh"
        (cd "$tool" && bash -e -o pipefail "../$tool.sh" >printed)
        [[ $(find "$tool" -type f -size +0 -newer started) ]]
    done
}

@test "manual: the Python in tensorutils(7) works between two tools, and passes a failure on" {
    literal_block tensorutils.7 'import sys' >double.py
    py 'tu.save("s.npys", 1, np.arange(300000), {"key": "é", "x": [[1, 2]], "größe": 3})'
    tcast f32 s.npys | "$PYTHON" double.py | tcast i32 -o out.npys
    py 'a, b, c = tu.load("out.npys")
assert a == 2 and (b == 2 * np.arange(300000)).all() and c["x"].tolist() == [[2, 4]] and c["größe"] == 3'
    run -1 bash -c "tcast f32 s.npys absent | '$PYTHON' double.py | tcast i32 -o none.npys"
    [[ ! -e none.npys ]]
}

@test "manual: the calls in the table of tensorutils(7) equal NumPy's" {
    check numpy_rows
}

@test "manual: the calls in the table equal SciPy's" {
    check scipy_rows
}

@test "manual: the calls in the table equal PyTorch's" {
    skip_rows_without torchvision PyTorch
    check torch_rows
}

@test "manual: the calls in the table equal TensorFlow's" {
    skip_rows_without tensorflow TensorFlow
    check tensorflow_rows
}
