#!/usr/bin/env bats
# Each way in which work is shared among threads gives the bytes of one thread. This is the suite
# that runs under ThreadSanitizer, so its inputs are just large enough to be shared out.

load helpers

setup_file() {
    export IN=$BATS_FILE_TMPDIR
    cd "$IN" || return
    py <<'END'
random = np.random.default_rng(0)
def noise(*shape):
    return random.standard_normal(shape, "f4")
tu.save("layers.npy", noise(2, 40, 40, 32))
tu.save("filter.npy", noise(3, 3, 32, 32))
tu.save("plane.npy", noise(700, 700))
tu.save("kernel.npy", noise(5, 5))
tu.save("large.npy", noise(2200, 1024))
tu.save("small.npys", *({"key": f"k{i}", "x": noise(12, 12, 32)} for i in range(150)))
tu.save("steps.npys", *({"w": noise(700, 700)} for _ in range(3)))
corners = random.uniform(0, 200, (1500, 2))
tu.save("boxes.npy", np.float32(np.c_[corners, corners + 20]))
END
    tread "$DATA/detection" | taugment --seed 1 --copies 8 --letterbox 96,96 -o samples.npys
}

# same COMMAND...: it writes the same on one thread and on four.
same() {
    TU_SEED=1 TU_THREADS=1 "$@" -o alone.npys
    TU_SEED=1 TU_THREADS=4 "$@" -o shared.npys
    test -s shared.npys
    cmp alone.npys shared.npys
}

@test "threads: convolution and its gradients, by each algorithm" {
    for algo in direct gemm winograd fft; do
        same tgrad -p w="$IN/filter.npy" --wrt w,x --dy 1 "tconv -w @w --algo $algo" "$IN/layers.npy"
    done
    for algo in direct fft; do
        same tconv -w "$IN/kernel.npy" --algo "$algo" "$IN/plane.npy"
    done
}

@test "threads: other tasks inside a record" {
    same tcast f16 --round stochastic "$IN/plane.npy"
    same tmath 'a = sum(exp(x), 0); b = softmax(x); c = x @ x[:, :64]; d = sort(x)' "$IN/plane.npy"
    same tfft --axes 0,1 "$IN/plane.npy"
    same tgrad 'tpool max --window 2 | tloss huber --target 0' "$IN/plane.npy"
    same tdist student-t sample --df 3 --shape 200000
    same tbox iou --with "$IN/boxes.npy" "$IN/boxes.npy"
}

@test "threads: across records, which share what the first has prepared" {
    for algo in auto gemm winograd fft; do
        same tconv -w "$IN/filter.npy" --algo "$algo" "$IN/small.npys"
    done
    same tfft --axes 0,1 "$IN/small.npys"
    same tgrad -p w="$IN/filter.npy" 'tconv -w @w | tloss mse --target 0' "$IN/small.npys"
}

@test "threads: a model, whose nodes keep what follows from weights" {
    local model=$DATA/models/fashion.onnx
    tread "$DATA/fashion" --channels 1 --repeat 4 | tcast f32 --rescale -o pictures.npys
    same tnet "$model" pictures.npys
    tbatch --size 24 pictures.npys -o batches.npys
    # Threads that get no record help those that have one.
    tbatch --head 2 batches.npys -o two.npys
    same tnet "$model" two.npys
    same tnet "$model" batches.npys
    same tgrad -p "$model" --wrt 'fc.*,image' --dy 1 "tnet $model" batches.npys
}

@test "threads: tpipe, with maps on both sides of a stage that has state" {
    same tpipe "tmath 'x + normal(shape(x))' | tbatch --shuffle 9 --size 4 | tpool avg --window 2 |
        tcast f16" "$IN/small.npys"
}

@test "threads: slabs are written while the next are made" {
    same tcast f64 "$IN/large.npy"
    same tpipe "tmath 'x * 2' | tconv -w [[1,2],[3,4]]" "$IN/large.npy"
    same tcast f64 --stack "$IN/steps.npys"
}

@test "threads: the first record that fails is the one reported, and skipped ones are in order" {
    bad='assert(x[0, 0, 0] < 1.5)'
    run -1 tmath -j1 "$bad" "$IN/small.npys" -o out.npys
    alone=$output
    run -1 tmath -j4 "$bad" "$IN/small.npys" -o out.npys
    [[ $output == "$alone" ]]
    run -3 tmath -j1 --skip-bad "$bad" "$IN/small.npys" -o alone.npys
    alone=$output
    run -3 tmath -j4 --skip-bad "$bad" "$IN/small.npys" -o shared.npys
    [[ $output == "$alone" ]]
    cmp alone.npys shared.npys
}

@test "threads: a write that fails behind the work is reported" {
    ulimit -f 9000
    fails 1 'too large' tcast -j4 f64 "$IN/large.npy" -o out.npys
}

@test "threads: toptim" {
    for algorithm in adam lars; do
        same toptim "$algorithm" -p w="$IN/plane.npy" --clip-norm 1 "$IN/steps.npys"
    done
    tbatch --size 50 "$IN/small.npys" -o batches.npys
    same toptim sgd -p w="$IN/filter.npy" batches.npys \
        --minimize "tconv -w @w | tmath 'relu(x)' | tloss mse --target 0"
}

@test "threads: twrite and tread, for each kind of dataset" {
    for kind in coco yolo voc tfrecord tar; do
        twrite -q -j4 "$kind" "$kind" "$IN/samples.npys"
        same tread "$kind"
    done
    same tpipe 'tread coco | taugment --resized-crop 32,32 | tcast f32 --rescale | tbatch --size 5 --pad'
    tread --no-images coco -o truth.npys
    tmath 'scores = boxes[:, 0]' truth.npys -o found.npys
    same tbox eval --truth truth.npys found.npys
}

@test "threads: taugment, inside a picture and across pictures" {
    same taugment --rotate 10 --hue .1 --blur 2 --noise 3 --resize 500,700 "$DATA/photos/rocket.jpg"
    same taugment --resized-crop 64,64 --prob .5 --hflip --mosaic --mixup --gain .8:1.2 "$IN/samples.npys"
}

@test "threads: records that go to a simulated GPU and back, each with its own filter" {
    export TU_CUDA_MODULE=$BUILD/tests/gpu/simulator.so
    same tpipe "tmath 'w = x[:3, :3, 0]' | tconv --device cuda --layout hwc -w @w | tcast f16" \
        "$IN/small.npys"
}
