#!/usr/bin/env bats
# The library's own parts, through the programs in tests/unit.

load helpers

@test "core: random numbers are Philox's" {
    "$BUILD/tests/unit/random"
}

@test "core: a folder of lib/ includes only itself and those before it" {
    cd "$SOURCE/lib"
    allowed=
    for layer in core kernel format op expr dataset run tool; do
        allowed+=${allowed:+|}$layer
        run -1 grep -rnP "^\s*#\s*include \"(?!($allowed)/)" "$layer"
    done
    for folder in */; do
        [[ ${folder%/} =~ ^($allowed)$ ]]
    done
}

@test "core: only run/main.c and run/progress.c print or exit" {
    cd "$SOURCE/lib"
    run -1 grep -rnE --exclude=main.c --exclude=progress.c \
        '\<(stdout|stderr)\)|\(std(out|err),|\<(printf|puts|perror|exit|_exit|abort)\(.*;' .
}

@test "core: no name is defined twice, which a static library would settle by chance" {
    twice=$(nm -g --defined-only "$BUILD/libtensorutils.a" | awk '$3 ~ /^tu_/ { print $3 }' | sort | uniq -d)
    echo "$twice"
    [[ -z $twice ]]
}
