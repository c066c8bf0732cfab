#!/usr/bin/env bats
# The limits that the manual states, and running short of memory, under an address-space limit.

load helpers

# A sanitizer cannot live with the limit, but should still see the refusals.
setup_file() {
    if is_sanitized; then
        export IS_SANITIZED=1
    fi
}

@test "limits: axes" {
    check rank
}

@test "limits: fields" {
    check fields
}

@test "limits: thousands of fields are still found by name" {
    check many_fields
}

@test "limits: the size of a header" {
    check headers
}

@test "limits: names that nested fields repeat" {
    check names
}

@test "limits: nesting" {
    check nesting
}

@test "limits: YAML's aliases" {
    check yaml_aliases
}

@test "limits: a header alone gets no memory, from a file, a pipe or gzip" {
    check plain_claims
}

@test "limits: zip members that claim too much or overlap" {
    check zip_claims
}

@test "limits: pixels" {
    check pixels
}

@test "limits: a JPEG's size and scans" {
    check jpeg
}

@test "limits: masks of a size that is only declared" {
    check annotations
}

@test "limits: one long string among many" {
    check padded_strings
}

@test "limits: a compressed tar file" {
    check tar_expansion
}

@test "limits: a TIFF's thumbnails take no memory" {
    check thumbnails
}

@test "limits: a good file is not skipped for lack of memory" {
    skip_if_sanitized
    check good_file_without_memory
}

@test "limits: FFTW is not left to abort" {
    skip_if_sanitized
    check fftw
}
