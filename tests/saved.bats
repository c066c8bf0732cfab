#!/usr/bin/env bats
# Text files as they are really saved give the same result, or a message that names the cause.

load helpers

@test "saved: annotations and lists in any encoding, with any line ends" {
    check encodings_and_line_ends
}

@test "saved: pipeline text from Windows" {
    check pipelines
}

@test "saved: a box table's thousands are not taken for decimals" {
    check table_marks
}

@test "saved: what cannot be read names its cause" {
    check causes
}

@test "saved: a spreadsheet's error value is neither a comment nor a header, in any language" {
    for value in '#DIV/0!' '#Num!' '#SPILL!' '#WERT!' '#NOM?' '#¡REF!' '#ЗНАЧ!' '#NV' '#N/D'; do
        for form in '1;2\n%s;4\n' '1\n%s\n3\n' 'growth\n%s\n3\n'; do
            printf '%b' "${form/\%s/$value}" >t.csv
            fails 1 "line 2.*not a number" tfield t.csv
        done
    done
    fails 1 "line 2.*'####'" tfield <<<$'1,2\n####,4'
    for comment in '#' '####' '### Part 2' '#NOTE! See above' '#Nvidia' '#why?' '#3,4'; do
        [[ $(tfield --format csv <<<$'1,2\n'"$comment"$'\n5,6') == $'1,2\n5,6' ]]
    done
    [[ $(tfield --format json <<<$'1 2\n#n/a nan') == '{"x":[[1.0,2.0],[null,null]]}' ]]
}

@test "saved: JSON lines that end in CR alone are told so" {
    printf '{"x":1}\r{"x":2}\r' >set.jsonl
    fails 1 'CR alone' tread set.jsonl
}
