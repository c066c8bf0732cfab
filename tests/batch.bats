#!/usr/bin/env bats
# The scripts of tensorutils-batch(7): shards together equal a single run.

load helpers

EXAMPLES=$DATA/examples

# A VOC set of 12 pictures, and what a single run makes of it.
setup_file() {
    export SET="$BATS_FILE_TMPDIR/the set" SINGLE=$BATS_FILE_TMPDIR/single
    export PARALLEL='--jobs 2' PARALLEL_HOME=$BATS_FILE_TMPDIR
    tread "$DATA/detection" | taugment --seed 1 --copies 4 --letterbox 96,96 --rotate -20:20 |
        tfield --drop key | twrite voc "$SET"
    "$EXAMPLES/augment-shard.sh" "$SET" "$SINGLE" 0/1
    [[ $(find "$SINGLE" -type f | wc -l) == 12 ]]
}

samples() {
    tread "$1" | tfield --keep key,image,boxes,labels,classes
}

@test "batch: GNU parallel's shards equal a single run, also with more shards than samples" {
    for count in 3 14; do
        "$EXAMPLES/run-parallel.sh" "$count" "$EXAMPLES/augment-shard.sh" "$SET" "out $count"
        diff -r "$SINGLE" "out $count"
    done
}

@test "batch: a worker that is killed fails the run, and the next run does only what is missing" {
    # In shard 1/3, this taugment is given two samples, and is killed as it waits for more.
    mkdir doomed
    cat >doomed/taugment <<'END'
#!/usr/bin/env bash
PATH=${PATH#*:}
[[ $PARALLEL_SEQ == 2 ]] || exec taugment "$@"
mkfifo feed
taugment --unbuffered "$@" <feed &
exec 3>feed
tbatch --head 2 >&3
while kill -0 $! && [[ $(find out -name 000001.npz -o -name 000004.npz | wc -l) -lt 2 ]]; do
    sleep 0.05
done
kill -KILL $!
wait $!
END
    chmod +x doomed/taugment
    mkdir out
    PATH=$PWD/doomed:$PATH run -1 "$EXAMPLES/run-parallel.sh" 3 "$EXAMPLES/augment-shard.sh" "$SET" out
    find out -type f -printf '%i %T@ %p\n' >before
    [[ $(wc -l <before) == 10 ]]

    "$EXAMPLES/run-parallel.sh" 3 "$EXAMPLES/augment-shard.sh" "$SET" out
    diff -r "$SINGLE" out
    [[ $(find out -type f -printf '%i %T@ %p\n' | grep -cxFf before) == 10 ]]
}

@test "batch: a Slurm array's tasks equal a single run, also when one is submitted again alone" {
    # Slurm runs a copy of the script.
    cp "$EXAMPLES/run-slurm.sh" slurm_script
    task() {
        SLURM_ARRAY_TASK_ID=$1 SLURM_ARRAY_TASK_COUNT=$2 SLURM_CPUS_PER_TASK=2 \
            ./slurm_script 3 "$EXAMPLES/augment-shard.sh" "$SET" out
    }
    task 2 3
    task 0 3
    [[ $(find out -type f | wc -l) == 8 ]]
    task 1 1
    diff -r "$SINGLE" out
    run -1 task 3 4
    [[ $output == *"not '3/3'"* ]]
    fails 2 '^usage: sbatch' env -u SLURM_ARRAY_TASK_ID ./slurm_script 3 true
}

@test "batch: joined parts equal a single run's dataset, and a missing part is an error" {
    "$EXAMPLES/write-part.sh" "$SET" parts 0/1
    for count in 5 13; do
        "$EXAMPLES/run-parallel.sh" "$count" "$EXAMPLES/write-part.sh" "$SET" parts
        "$EXAMPLES/join-parts.sh" parts "$count" coco "joined-$count"
        diff -r parts/0-of-1/images "joined-$count/images"
        tread "joined-$count" | tfield --drop id,ids -o joined.npys
        py 'assert len(tu.load("joined.npys")) == 12'
        tread parts/0-of-1 | tfield --drop id,ids | tcmp - joined.npys
    done

    mv parts/3-of-5 parts/3-of-5.unfinished
    fails 1 '3-of-5' "$EXAMPLES/join-parts.sh" parts 5 coco again
    [[ ! -e again ]]
    "$EXAMPLES/run-parallel.sh" 5 "$EXAMPLES/write-part.sh" "$SET" parts
    "$EXAMPLES/join-parts.sh" parts 5 coco again
    diff -r joined-5 again
}

@test "batch: parts are joined into every kind, equal to a single run's" {
    "$EXAMPLES/write-part.sh" "$SET" parts 0/1
    "$EXAMPLES/run-parallel.sh" 5 "$EXAMPLES/write-part.sh" "$SET" parts
    for kind in yolo voc tfrecord tar; do
        "$EXAMPLES/join-parts.sh" parts 1 "$kind" "one-$kind"
        "$EXAMPLES/join-parts.sh" parts 5 "$kind" "five-$kind"
        tcmp <(samples "one-$kind") <(samples "five-$kind")
        [[ $(tread "five-$kind" --no-images --format json | wc -l) == 12 ]]
    done
}

@test "batch: jobs that share a folder make a single run's dataset, of every kind but COCO" {
    for kind in yolo voc tfrecord tar; do
        tread --no-images "$SET" | twrite -q "$kind" "one-$kind"
    done
    for kind in yolo voc; do
        parallel "tread --no-images '$SET' --shard {}/5 | twrite -q $kind five-$kind" ::: 4 3 2 1 0
        diff -r "one-$kind" "five-$kind"
    done
    for kind in tfrecord tar; do
        parallel "tread --no-images '$SET' --shard {}/5 | twrite $kind five-$kind --split {}" ::: 4 3 2 1 0
        diff <(tread "one-$kind" --format json | sort) <(tread "five-$kind" --format json | sort)
        tread "five-$kind" | twrite "$kind" "joined.$kind"
        [[ $(tread "joined.$kind" --format json | wc -l) == 12 ]]
    done
}

@test "batch: the manual's commands for one machine run" {
    cp -R "$DATA" data
    cd data
    for word in 'run-parallel.sh 8 examples/augment' 'join-parts.sh' 'twrite yolo'; do
        literal_block tensorutils-batch.7 "$word" >commands
        test -s commands
        bash -e -o pipefail commands
    done
    [[ $(tread small | tfield --keep key --format json | wc -l) == 3 ]]
    tread --no-images detection | twrite yolo single
    diff -r single yolo
}

@test "batch: streams that are joined as in the manual give a single run's bytes, in every kind" {
    ln -s "$SET" detection
    literal_block tensorutils-batch.7 'tbatch --interleave' >commands
    for kind in coco yolo voc tfrecord tar; do
        sed "s/tfrecord packed/$kind $kind/" commands | bash -e -o pipefail
        tread detection | taugment --letterbox 128,128 | twrite "$kind" "single-$kind"
        diff -r "single-$kind" "$kind"
    done
}

@test "batch: a volume filtered by regions equals a single run, under GNU parallel and Slurm" {
    py 'random = np.random.default_rng(0)
tu.save("scan.npys", {"x": random.integers(0, 4096, (23, 40, 50)).astype("u2"), "layout": "dhw",
                      "spacing": [2, .5, .5], "unit": "um"})'
    tbatch scan.npys -o scan.zarr --chunks 8
    ln -s "$EXAMPLES" examples
    literal_block tensorutils-batch.7 'filter-region.sh ball' | sed '/^sbatch/,$d' >commands
    bash -e -o pipefail commands
    tconv -w ball.npy --pad same --border edge scan.zarr -o single.zarr
    diff -r single.zarr smooth.zarr
    py 'from scipy import ndimage
want = ndimage.correlate(tu.load("scan.npys")[0]["x"] * 1., np.load("ball.npy"), mode="nearest")
got = tu.one("tbatch smooth.zarr")
assert (got["x"] == want).all() and list(got["spacing"]) == [2, .5, .5]'

    cp "$EXAMPLES/run-slurm.sh" slurm_script
    task() {
        SLURM_ARRAY_TASK_ID=$1 ./slurm_script 5 examples/filter-region.sh ball.npy scan.zarr out.zarr
    }
    local tasks=() id
    for id in 4 3 1 0; do
        task "$id" &
        tasks+=($!)
    done
    for id in "${tasks[@]}"; do wait "$id"; done
    run -1 diff -r single.zarr out.zarr
    task 2
    task 3
    diff -r single.zarr out.zarr
    fails 2 '^usage' task 5
}
