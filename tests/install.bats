#!/usr/bin/env bats
# What make install leaves, used from outside the checkout.
# bats file_tags=no_tools

load helpers

setup_file() {
    export ROOT=$BATS_FILE_TMPDIR/root
    make -s -C "$BUILD" install DESTDIR="$ROOT" >/dev/null
}

@test "install: every tool has its program, page and completions" {
    bin=$ROOT$(configured bindir) share=$ROOT$(configured datadir)
    for file in "$SOURCE"/cmd/*.c; do
        tool=$(basename "$file" .c)
        [[ $("$bin/$tool" --version) == "$tool (tensorutils) "* ]]
        test -s "$share/man/man1/$tool.1"
        bash -n "$share/bash-completion/completions/$tool"
        grep -q -e --skip-bad "$share/zsh/site-functions/_$tool"
        grep -q -e '-l skip-bad' "$share/fish/vendor_completions.d/$tool.fish"
    done
}

@test "install: bash completes options, their values and arguments" {
    # shellcheck source=/dev/null
    source "$ROOT$(configured bashcompletiondir)/tcast"
    COMP_CWORD=2 _tcast tcast --s u8
    [[ ${COMPREPLY[*]} == "--saturate --std --stack --seed --salt --skip-bad" ]]
    COMP_CWORD=3 _tcast tcast n --round
    [[ ${COMPREPLY[*]} == nearest ]]
    COMP_CWORD=1 _tcast tcast f tcast
    [[ ${COMPREPLY[*]} == "f16 f32 f64" ]]
    COMP_CWORD=3 _tcast tcast '' -o
    [[ ${#COMPREPLY[@]} == 0 ]]
}

@test "install: the program in tensorutils(3) builds with pkg-config, and runs" {
    literal_block tensorutils.3 'int main' >show.c
    flags=$(PKG_CONFIG_PATH=$ROOT$(configured pkgconfigdir) pkg-config --cflags --libs tensorutils \
        --define-variable=libdir="$ROOT$(configured libdir)" \
        --define-variable=includedir="$ROOT$(configured includedir)")
    # shellcheck disable=SC2046,SC2086 # These are lists of words.
    $(configured CC) $(configured CFLAGS) -std=c99 -Wall -Wextra -Werror show.c $flags -o show
    py 'tu.save("s.npys", [1], [2], [[3]])'
    [[ $(./show <s.npys) == $'2\n3' ]]
    fails 1 "cut short" ./show < <(head -c 10 s.npys)
}

@test "install: the C interface" {
    "$BUILD/tests/unit/public"
}

@test "install: bootstrap says what is missing, then installs only that, by sudo" {
    mkdir mocks
    # shellcheck disable=SC2016 # The mock expands it.
    echo 'case $* in *" present") echo installed ;; *" removed") echo config-files ;; *) exit 1 ;; esac' \
        >mocks/dpkg-query
    echo 'echo 1000' >mocks/id
    echo 'echo "sudo $*"' >mocks/sudo
    sed -i "1i #!/bin/sh" mocks/*
    chmod +x mocks/*
    PATH=$PWD/mocks:$PATH run -0 "$SOURCE/bootstrap" packages absent present removed
    [[ ${lines[0]} == Installing*": absent removed" && ${lines[1]} == "sudo apt-get"*update ]]
    [[ ${lines[2]} == sudo*"apt-get "*" install --no-install-recommends absent removed" ]]
    PATH=$PWD/mocks:$PATH run -0 "$SOURCE/bootstrap" packages present
    [[ -z $output ]]
}

@test "install: the demo runs from the installed examples" {
    PATH=$ROOT$(configured bindir):$PATH "$ROOT$(configured pkgdatadir)/data/examples/demo.sh" out.png
    py <<'END'
import os, PIL.Image, scipy.ndimage
photo = np.asarray(PIL.Image.open(os.environ["DATA"] + "/photos/cat.png"), float)
disk = np.loadtxt(os.environ["DATA"] + "/kernels/disk15.csv", delimiter=",")
wanted = scipy.ndimage.correlate(photo, disk[..., None], mode="mirror")
assert np.abs(np.asarray(PIL.Image.open("out.png")) - wanted).max() < .51
assert min(PIL.Image.open("out-boxes.png").size) > 500
assert min(PIL.Image.open("out-model.png").size) > 200
END
}

@test "install: the installed tools run the main job" {
    PATH=$ROOT$(configured bindir):$PATH DATA=$ROOT$(configured pkgdatadir)/data check run
}
