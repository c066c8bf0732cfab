#!/usr/bin/env bats
# Signals, lack of room and of memory, inputs that change, locales, odd paths and terminals.

load helpers

use_decimal_comma() {
    export LOCPATH=$BATS_FILE_TMPDIR
    [[ -d $LOCPATH/de_DE ]] || localedef -i de_DE -f ISO-8859-1 "$LOCPATH/de_DE"
    [[ $(LC_ALL=de_DE env printf %.1f 1) == 1,0 ]]
}

use_scarce_memory() {
    skip_if_sanitized
    export SCARCE_MEMORY=$BATS_FILE_TMPDIR/scarce_memory.so
    # shellcheck disable=SC2046 # The compiler may be several words.
    [[ -f $SCARCE_MEMORY ]] || $(configured CC) -D_GNU_SOURCE -shared -fPIC \
        "$SOURCE/tests/preload/scarce_memory.c" -o "$SCARCE_MEMORY"
}

@test "faults: a signal leaves the old file whole, and no other" {
    check interrupts.signals_while_writing
}

@test "faults: even SIGKILL leaves no other file" {
    py 'import faults.mishaps; assert faults.mishaps.has_nameless_files()' ||
        skip "this file system has no O_TMPFILE"
    check interrupts.killed_while_writing
}

@test "faults: a stage that is killed makes the next one fail" {
    check interrupts.killed_in_a_pipe
}

@test "faults: the first record does not wait in a buffer" {
    check interrupts.first_record_leaves_at_once
}

@test "faults: an input that shrinks while it is mapped" {
    check interrupts.input_shrinks
}

@test "faults: an operand that shrinks before the first record" {
    check interrupts.operand_shrinks
}

@test "faults: progress comes by itself on a terminal, and is taken away" {
    check interrupts.progress_on_a_terminal
}

@test "faults: a terminal is shown tinfo's view" {
    check interrupts.terminal_view
}

@test "faults: every tool keeps the old file when it is interrupted or killed" {
    check tools.interrupted
}

@test "faults: every tool fails cleanly when its input shrinks" {
    check tools.input_shrinks
}

@test "faults: every tool writes to a FIFO, /dev/stdout and a symbolic link" {
    check tools.special_outputs
}

@test "faults: every tool and dataset takes paths with spaces and accents" {
    check tools.odd_paths
    check formats.datasets_in_odd_paths
}

@test "faults: a decimal comma changes nothing for any tool" {
    use_decimal_comma
    check tools.decimal_comma
}

# bats test_tags=no_tools
@test "faults: a decimal comma changes nothing for a program that uses the library" {
    use_decimal_comma
    LC_ALL=de_DE "$BUILD/tests/unit/in_locale"
}

@test "faults: every format, cut at every length" {
    check formats.cut_at_every_length
}

@test "faults: a failure travels down a pipe in every format" {
    check formats.failure_travels
}

@test "faults: a failure travels down a pipe that carries a dataset" {
    check formats.failure_travels_with_datasets
}

@test "faults: a full disk, under every format" {
    check formats.full_disk
}

@test "faults: a full disk, under every kind of dataset" {
    check formats.full_disk_under_datasets
}

@test "faults: each allocation of every tool may fail" {
    use_scarce_memory
    check tools.failed_allocations
    check tools.failed_allocations_in_longer_calls
    check tools.failed_allocations_in_a_report
}

@test "faults: each allocation of every format may fail" {
    use_scarce_memory
    check formats.failed_allocations
}

@test "faults: each allocation of every kind of dataset may fail" {
    use_scarce_memory
    check formats.failed_allocations_in_datasets
}

@test "faults: a file that a descriptor appends to keeps what it held, under any name" {
    ln -s /dev/stdout link
    for path in /dev/stderr /dev/fd/3 /proc/self/fd/3 link; do
        echo old >log
        tmath -n 7 --format csv -o "$path" >>log 2>&1 3>&1
        [[ $(<log) == $'old\n7' ]]
        toptim sgd -p w=1.0 -o w.npy --log "$path" <<<.5 >>log 2>&1 3>&1
        [[ $(head -c 5 log) == $'old\n7' && $(wc -c <log) -gt 6 ]]
    done
}

@test "faults: a path that ends in .gz is compressed, whatever names the format" {
    for path in o.csv.gz o.txt.GZ o.npy.gz '{n}.gz'; do
        for format in csv csv.gz; do
            tmath -n 7 --format "$format" -o "$path"
            [[ $(gunzip <"${path/'{n}'/0}") == 7 ]]
        done
    done
    fails 2 "unknown format 'nope'" tmath -n 7 --format nope -o o.csv
}

@test "faults: sounds that are stacked into WAV are refused for the true reason" {
    tmath -n 'x = [.5, .25]; rate = 8000' -o 1.wav
    fails 2 "holds one sound.*--stack" tfield 1.wav 1.wav --stack -o both.wav
    [[ ! -e both.wav ]]
}

@test "faults: a replaced file keeps its ACL, and gains none from its folder" {
    py 'import faults.files; faults.files.give_acl(".", "default")' || skip "no ACLs here"
    check files.acl_is_kept
}

@test "faults: damaged gzip data is not skipped once its records have gone out" {
    check files.damaged_gzip
}

@test "faults: a log is never a file that the call reads or writes" {
    tmath -n '[1., 2.]' -o g.npys
    for name in w.npys t.npys kept; do cp g.npys "$name"; done
    ln g.npys hard.npys
    ln -s new.npys link.npys
    local call=(toptim sgd -p w=w.npys -o new.npys --log)
    for log in g.npys ./hard.npys w.npys; do
        fails 2 "would destroy" "${call[@]}" "$log" g.npys
        fails 2 "would destroy" "${call[@]}" "$log" <g.npys
    done
    fails 2 "would destroy" "${call[@]}" t.npys --minimize 'tmath x*w | tloss mse --target t.npys' g.npys
    fails 2 "would destroy" tpipe 'tcast f64 | toptim sgd -p w=w.npys --log g.npys' g.npys
    for log in ./new.npys link.npys; do
        fails 2 "same place" "${call[@]}" "$log" g.npys
    done
    for name in g w t; do cmp kept "$name.npys"; done
    [[ ! -e new.npys ]]
    for _ in 1 2; do "${call[@]}" sgd g.npys; done
    py 'assert [entry["step"] for entry in tu.load("sgd")] == [1]'
}

@test "faults: a file for each record replaces its own input only if nothing is lost" {
    check files.pattern_over_input
    check files.pattern_over_many_inputs
}
