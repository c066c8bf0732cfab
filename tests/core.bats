#!/usr/bin/env bats
# The library's own parts, through the programs in tests/unit.

load helpers

# kernels_are_tried LEVEL FLAG...: other suites try only the levels that the tools offer here.
kernels_are_tried() {
    local offered flag
    offered=$(py 'print(*tu.cpu_levels())')
    [[ " $offered " != *" $1 "* ]] || return 0
    for flag in "${@:2}"; do
        grep -qw "$flag" /proc/cpuinfo || skip "this processor lacks $flag"
    done
    echo "the processor has ${*:2}, but the tools offer only: $offered"
    return 1
}

# bats test_tags=no_tools
@test "core: random numbers are Philox's" {
    "$BUILD/tests/unit/random"
}

# bats test_tags=no_tools
@test "core: the AVX2 kernels are tried" {
    kernels_are_tried avx2 avx2 fma f16c
}

# bats test_tags=no_tools
@test "core: the AVX-512 kernels are tried" {
    kernels_are_tried avx512 avx512{f,bw,dq,vl}
}

# bats test_tags=no_tools
@test "core: a folder of lib/ includes only itself and those before it" {
    cd "$SOURCE/lib"
    allowed=
    for layer in core kernel io syntax format sink op graph onnx expr dataset call run train tool; do
        allowed+=${allowed:+|}$layer
        run -1 grep -rnP "^\s*#\s*include \"(?!($allowed)/)" "$layer"
    done
    for folder in */; do
        [[ ${folder%/} =~ ^($allowed)$ ]]
    done
}

# bats test_tags=no_tools
@test "core: only run/main.c and run/progress.c print or exit" {
    cd "$SOURCE/lib"
    run -1 grep -rnE --exclude=main.c --exclude=progress.c \
        '\<(stdout|stderr)\)|\(std(out|err),|\<(printf|puts|perror|exit|_exit|abort)\(.*;' .
}

# bats test_tags=no_tools
@test "core: no name is defined twice, which a static library would settle by chance" {
    twice=$(nm -g --defined-only "$BUILD/libtensorutils.a" | awk '$3 ~ /^tu_/ { print $3 }' | sort | uniq -d)
    echo "$twice"
    [[ -z $twice ]]
}
