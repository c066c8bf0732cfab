#!/usr/bin/env bats
# What every tool of the registry owes its caller.
# A new tool needs a call in python/common/every_tool.py.

load helpers

@test "contract: --help leads with examples, and --version names the tool" {
    check help_and_version
}

@test "contract: a wrong call gives exit 2, one line and the first byte of a header" {
    check wrong_call
}

@test "contract: a missing, cut or unknown file is named, and nothing is left behind" {
    check bad_files
}

@test "contract: a stream cut short in a pipe fails, even with --skip-bad" {
    check cut_pipe
}

@test "contract: a failure after some records makes the next stage fail" {
    check failure_travels
}

@test "contract: files, standard input and gzip give the same" {
    check any_source
}

@test "contract: -o holds what standard output would, and a failure keeps the old file" {
    check output_file
}

@test "contract: -o may name an input" {
    check output_names_input
}

@test "contract: a closed pipe is silent" {
    check closed_pipe
}

@test "contract: a full disk is reported, and leaves no file" {
    check full_disk
}

@test "contract: -j, TU_THREADS and tpipe change no byte" {
    check same_bytes
}

@test "contract: --skip-bad reports, goes on and exits with 3" {
    check skip_bad
}

@test "contract: answers go out before a wait, whole with --unbuffered" {
    check coprocess
}

@test "contract: a stream may be empty" {
    check empty_stream
}

@test "contract: a terminal gets a view in place of a stream" {
    check terminal
}

@test "contract: --progress and -q" {
    check progress_and_quiet
}
