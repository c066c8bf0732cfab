#!/usr/bin/env bats
# What every tool of the registry owes its caller. A new tool needs a call in python/contract.py.

load helpers

@test "contract: --help leads with examples, and --version names the tool" {
    check contract help_and_version
}

@test "contract: a wrong call gives exit 2, one line and the first byte of a header" {
    check contract wrong_call
}

@test "contract: a missing, cut or unknown file is named, and nothing is left behind" {
    check contract bad_files
}

@test "contract: a stream cut short in a pipe fails, even with --skip-bad" {
    check contract cut_pipe
}

@test "contract: a failure after some records makes the next stage fail" {
    check contract failure_travels
}

@test "contract: files, standard input and gzip give the same" {
    check contract any_source
}

@test "contract: -o holds what standard output would, and a failure keeps the old file" {
    check contract output_file
}

@test "contract: -o may name an input" {
    check contract output_names_input
}

@test "contract: a closed pipe is silent" {
    check contract closed_pipe
}

@test "contract: a full disk is reported, and leaves no file" {
    check contract full_disk
}

@test "contract: -j, TU_THREADS and tpipe change no byte" {
    check contract same_bytes
}

@test "contract: --skip-bad reports, goes on and exits with 3" {
    check contract skip_bad
}

@test "contract: answers go out before a wait, whole with --unbuffered" {
    check contract coprocess
}

@test "contract: a stream may be empty" {
    check contract empty_stream
}

@test "contract: a terminal gets a view in place of a stream" {
    check contract terminal
}

@test "contract: --progress and -q" {
    check contract progress_and_quiet
}
