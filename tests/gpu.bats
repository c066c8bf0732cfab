#!/usr/bin/env bats

# These run on a GPU if nvidia-smi lists one and the module is built, else on
# tests/gpu/simulator.c. Those that count what the GPU is asked to do always use the simulator.

load helpers

setup_file() {
    export SIMULATOR=$BUILD/tests/gpu/simulator.so
    if [[ ! -f $BUILD/tensorutils-cuda.so || $(nvidia-smi -L 2>&1) != GPU* ]]; then
        export TU_CUDA_MODULE=$SIMULATOR
    fi
}

@test "gpu: the real module works" {
    [[ ${TU_CUDA_MODULE-} != "$SIMULATOR" ]] || skip "no GPU or no module, so the rest is simulated"
    py 'tu.assert_close(tu.one("tconv --device cuda -w 1,1", [1., 2, 4]), [3, 6], 1e-12)'
}

@test "gpu: random calls equal the definition" {
    check forward
}

@test "gpu: so do their gradients" {
    check gradients
}

@test "gpu: --transpose is the adjoint, and has gradients" {
    check transposed
}

@test "gpu: work of many tiles, and kernels shared by channels" {
    check many_tiles
}

@test "gpu: filters in each form, and flipped" {
    check filter_forms
}

@test "gpu: work that is larger than its memory goes in pieces" {
    check in_pieces
}

@test "gpu: NaN and Inf reach only the sums that hold them" {
    check not_finite_stays_local
}

@test "gpu: types, and empty tensors" {
    check types
}

@test "gpu: tpipe writes the shell's bytes, with any threads and any stages between" {
    check pipelines
}

@test "gpu: any stage may follow, and a bad record ends the run as on the CPU" {
    check every_neighbour
}

@test "gpu: a tensor that is larger than its memory streams in slabs" {
    check slabs
}

@test "gpu: tgrad and toptim agree with the CPU, and resume bit for bit" {
    check training
}

@test "gpu: data stays there between convolutions, spectra are kept, and copies overlap" {
    check traffic
}

@test "gpu: TU_GPU_MEMORY bounds what is held" {
    check memory_is_bounded
}

@test "gpu: a coprocess gets each answer at once" {
    py <<'PY'
import subprocess
command = "tconv --device cuda -w [1,1] --unbuffered".split()
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tool:
    for i in range(3):
        tool.stdin.write(tu.encode([np.full(5, float(i))]))
        tool.stdin.flush()
        (got,) = tu.decode(tool.stdout.read(128 + 4 * 8))
        tu.assert_close(got, np.full(4, 2.0 * i), 1e-12)
PY
}

@test "gpu: what is missing or wrong is named" {
    tmath -n 'ones([300, 300])' -o x.npy
    TU_CUDA_MODULE=./none.so fails 1 '--device cuda: .*none.so' tconv --device cuda -w 1,1 x.npy
    TU_CUDA_MODULE='' CUDA_VISIBLE_DEVICES='' fails 1 '--device cuda: .*(toolkit|driver|no CUDA)' \
        tconv --device cuda -w 1,1 x.npy
    fails 2 'only --algo fft' tconv --device cuda --algo direct -w 1,1 x.npy
    fails 2 '--device needs --minimize' toptim sgd -p w=1. --device cuda x.npy
    TU_DEVICE=tpu fails 2 'TU_DEVICE must be cpu or cuda' tconv -w 1,1 x.npy
    TU_GPU_MEMORY=much fails 2 'TU_GPU_MEMORY must be' tconv --device cuda -w 1,1 x.npy
    TU_GPU_MEMORY=.1 fails 1 'does not fit.*--device cpu' tconv --device cuda -w x.npy x.npy
    TU_CUDA_MODULE=$SIMULATOR SIMULATOR_FREE=500000 fails 1 'out of memory.*TU_GPU_MEMORY' \
        tconv --device cuda -w '[[1,1]]' --skip-bad x.npy -o y.npy
    [ ! -e y.npy ]
}
