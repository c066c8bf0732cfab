#!/usr/bin/env bats

load helpers

# bats test_tags=no_tools
@test "taugment: every instruction set's kernels equal the portable ones" {
    "$BUILD/tests/unit/image_kernels"
}

@test "taugment: resizing equals Pillow's, for any type, channels and instruction set" {
    check pixels.resizing_is_pillows
}

@test "taugment: area, nearest and --no-antialias" {
    check pixels.other_methods
}

@test "taugment: nearest breaks ties as Pillow does, and masks with it" {
    check pixels.nearest_ties_as_pillow
}

@test "taugment: flips, quarter turns, crops and padding copy exactly" {
    check pixels.copies_are_exact
}

@test "taugment: a run of steps equals one call for each" {
    check pixels.runs_equal_their_steps
}

@test "taugment: a run of steps interpolates once" {
    check pixels.interpolates_once
}

@test "taugment: cropped pixels do not come back" {
    check pixels.cropped_pixels_stay_away
}

@test "taugment: warps equal SciPy's" {
    check pixels.warps_are_scipys
}

@test "taugment: few channels warp as many do" {
    check pixels.few_channels_warp_as_many_do
}

@test "taugment: warps are antialiased" {
    check pixels.warps_are_antialiased
}

@test "taugment: a NaN spreads no further than the filter" {
    check pixels.nan_stays_near
}

@test "taugment: colour steps equal their definitions" {
    check pixels.colours
}

@test "taugment: integers are rounded and saturated once" {
    check pixels.integers_round_once
}

@test "taugment: noise, erasing and --distort-color" {
    check pixels.random_colours
}

@test "taugment: ranges and --prob draw as they say" {
    check pixels.draws
}

@test "taugment: sizes, empty ones too" {
    check pixels.sizes
}

@test "taugment: threads change nothing" {
    check pixels.threads_change_nothing
}

@test "taugment: image, masks, keypoints and box agree after random chains of steps" {
    check fields.random_chains_agree
}

@test "taugment: keypoints stay on their pixels" {
    check fields.keypoints_stay_on_their_pixels
}

@test "taugment: boxes are clipped, and dropped with their fields" {
    check fields.boxes_are_clipped_and_dropped
}

@test "taugment: no boxes" {
    check fields.no_objects
}

@test "taugment: --tight" {
    check fields.tight_boxes
}

@test "taugment: --flip-pairs and --mask-fill" {
    check fields.keypoints_and_masks
}

@test "taugment: --trace" {
    check fields.trace_describes_the_steps
}

@test "taugment: shear, zoom, perspective and elastic follow their definitions" {
    check fields.warps_follow_their_definitions
}

@test "taugment: fields of -f get the same draws" {
    check fields.several_fields
}

@test "taugment: --copies, whose draws go by key" {
    check fields.draws_go_by_key
}

@test "taugment: a batch equals its images one by one" {
    check fields.batches
}

@test "taugment: labels mix as pixels do" {
    check fields.labels_mix_as_pixels_do
}

@test "taugment: --mixup favours the record's own image, and keeps its mask" {
    check fields.mixup_favours_the_own_image
}

@test "taugment: boxes and masks mix as pixels do" {
    check fields.boxes_mix_as_pixels_do
}

@test "taugment: steps whose value may be left out" {
    cp "$DATA/photos/cat.png" 1.png
    for step in perspective elastic erase mixup cutmix clahe motion-blur; do
        taugment "--$step" 1.png --seed 1 -o before-file.npy
        taugment 1.png --seed 1 -o last.npy "--$step"
        cmp before-file.npy last.npy
    done
    taugment --seed 1 --erase 1.png -o erased.npy
    run -1 tcmp erased.npy 1.png
    taugment --erase 0 1.png | tcmp - 1.png
}

@test "taugment: wrong calls" {
    fails 2 'no step' taugment
    fails 2 'followed by a step' taugment --hflip --prob .5
    fails 2 'followed by a step' taugment --prob .5 --prob .5 --hflip
    fails 2 'prob: .*from 0 to 1' taugment --prob 2 --hflip
    fails 2 'resize: .*from 1 to' taugment --resize 0,5
    fails 2 'whole number' taugment --resize 2.5
    fails 2 'number of values' taugment --resize 1,2,3
    fails 2 'number of values' taugment --crop-at 1,2
    fails 2 'backwards' taugment --rotate 5:-5
    fails 2 'neither a number' taugment --gain nan
    fails 2 'LO must not' taugment --clip 5,1
    fails 2 'may fold' taugment --elastic 9,10
    fails 2 'no matrix' taugment --elastic 2 --trace
    fails 2 'no matrix' taugment --mosaic --trace
    fails 2 'into does not go with --mixup' taugment --mixup --into x
    fails 2 'means nothing else' taugment --hflip --into boxes
    fails 2 'that many steps' taugment --one-of 2 --one-of 2 --hflip --vflip
    fails 2 'not a range' taugment --one-of 1:2 --hflip --vflip
    fails 2 'only steps of --prob 0' taugment --one-of 1 --prob 0 --hflip
    fails 2 'share of the box' taugment --crop-boxes 10
    fails 2 'comes once' taugment --crop-boxes --crop-boxes
    fails 2 'outside --prob' taugment --prob .5 --crop-boxes
    fails 2 'outside --prob' taugment --one-of 2 --hflip --crop-boxes
    fails 2 'must come after' taugment --mosaic --crop-boxes
    fails 2 'must be the first' taugment --hflip --crop-boxes --into x
    fails 2 'from 1 to 100' taugment --jpeg 0
    fails 2 'tiles a side' taugment --clahe 2,0
    fails 2 'whole number' taugment --clahe 2.5,2.5
    fails 2 'length must be' taugment --motion-blur .5
    fails 2 'pairs' taugment --hflip --flip-pairs 1:2,2:3
    fails 2 'min-visible' taugment --hflip --min-visible 2
    fails 2 'area' taugment --resized-crop 5 --area 0:2
    fails 2 'are for --resized-crop' taugment --erase --area .9:1
    fails 2 'are for --resized-crop' taugment --erase --aspect 3
    fails 2 'at most 64' taugment --mosaic --mosaic --mosaic --mixup 1
}

@test "taugment: bad data" {
    py <<'EOF'
image, box = np.zeros((4, 6, 5), "u1"), np.array([[0, 0, 2, 2.0]])
tu.save("image", {"image": image})
tu.save("vector", np.zeros(4))
tu.save("complex", image * 1j)
tu.save("empty", image[:0])
tu.save("batch", np.zeros((20, 4, 6, 1)))
tu.save("sizes", {"image": image}, {"image": image[1:]})
tu.save("mask", {"image": image, "mask": np.zeros((6, 4))})
tu.save("labels", {"image": image, "boxes": box, "labels": [1, 2]})
tu.save("nan", {"image": image, "boxes": box * np.nan})
tu.save("label", {"image": image, "label": 3})
tu.save("points", {"image": image, "keypoints": np.zeros((1, 2, 3))})
tu.save("unlike", {"image": image, "boxes": box}, {"image": image})
EOF
    fails 1 'shape \(4,\)' taugment --hflip vector
    fails 1 'real numbers' taugment --hflip complex
    fails 1 'no pixels' taugment --resize 2 --layout hwc empty
    fails 1 'crop: .*do not fit.*--pad' taugment --crop 5 image
    fails 1 'do not fit' taugment --crop-at 1,1,4,4 image
    fails 1 '5 channels' taugment --hue .1 image
    fails 1 '5 channels' taugment --clahe image
    fails 1 'jpeg: it takes u8, not f64' taugment --jpeg 9 batch
    fails 1 'single images' taugment --crop-boxes batch
    fails 1 'boxes' taugment --crop-boxes image
    fails 1 'not finite' taugment --crop-boxes nan
    fails 1 'labels has shape' taugment --crop-boxes labels
    fails 1 'fill has 2' taugment --pad 1 --fill 1,2 image
    fails 1 'one size' taugment --seed 1 --rot90 0:1 batch
    fails 1 'resize or --letterbox first' taugment --mixup 1 sizes
    fails 1 'mask has shape' taugment --hflip mask
    fails 1 'labels has shape' taugment --hflip labels
    fails 1 'not finite' taugment --hflip nan
    fails 1 '--classes N' taugment --mixup 1 label
    fails 1 'label is 3' taugment --mixup 1 --classes 3 label
    fails 1 'keypoint 2' taugment --hflip --flip-pairs 1:2 points
    fails 1 'only some .* boxes' taugment --mosaic unlike
}

@test "taugment: mixing takes a vector of one integer for a class" {
    check labels.class_numbers_are_not_averaged
}

@test "taugment: --mixup keeps a mask that has no image" {
    check labels.mixup_keeps_a_lone_mask
}

@test "taugment: mixing refuses differing classes" {
    check labels.classes_must_agree
}

@test "taugment: partners come from the record's own part" {
    check labels.parts_stay_apart
}

@test "taugment: a record whose boxes are [] mixes with others" {
    check labels.empty_lists_mix
}

@test "taugment: --mask-fill must fit the mask's type" {
    check labels.mask_fill_must_fit
}

@test "taugment: --tight takes soft masks to be set from a half up" {
    check labels.soft_masks_give_tight_boxes
}

@test "taugment: --min-visible counts across mixing steps" {
    check labels.visible_parts_multiply
}

@test "taugment: a box that was cut encloses its object after --elastic" {
    check labels.cut_edges_bend
}

@test "taugment: area without boxes, a float size and an earlier trace follow" {
    check labels.measures_follow
}

@test "taugment: the edge of resized padding ties as in Pillow" {
    check labels.padding_ties_as_pillow
}

@test "taugment: classes and size are shared by a batch of any length" {
    check labels.batches_share_their_lists
}

@test "taugment: --into puts the usual result beside the untouched sample" {
    check beside.sample_stays
}

@test "taugment: --into takes bare pictures, batches, layouts and copies" {
    check beside.other_inputs
}

@test "taugment: later calls keep the trace of --into true" {
    check beside.trace_stays_true
}

@test "taugment: --letterbox has Ultralytics' geometry" {
    check beside.letterbox_geometry
}

@test "taugment: after --into, twrite copies the original and tshow draws on it" {
    mkdir photos
    cp "$DATA/photos/rocket.jpg" photos
    tpipe 'tread photos | taugment --center-crop 32 --into x | tcast f32 --rescale' -o both.npys
    twrite yolo out both.npys 2>warnings
    [ ! -s warnings ]
    cmp photos/rocket.jpg out/images/rocket.jpg
    tfield --get image both.npys | tcmp - photos/rocket.jpg
    tfield --drop image both.npys -o lone.npys
    fails 1 'neither image nor path' twrite yolo other lone.npys

    tread "$DATA/detection" | tbatch --head 1 -o sample.npys
    taugment --letterbox 64 --into x sample.npys -o beside.npys
    tshow sample.npys -o want.png
    tshow beside.npys -o got.png
    cmp got.png want.png
    tfield --keep key,x beside.npys | tshow -o want.png
    tshow -f x beside.npys -o got.png
    cmp got.png want.png
}

@test "taugment: --crop-boxes gives each object with its own pixels and fields" {
    check crops.one_record_per_box
}

@test "taugment: --crop-boxes leaves out crowds and empty boxes, and says so" {
    check crops.boxes_left_out
}

@test "taugment: --crop-boxes is a step among the others" {
    check crops.among_other_steps
}

@test "taugment: --one-of takes one step, by weight" {
    check effects.one_of
}

@test "taugment: --clahe equals OpenCV's" {
    check effects.clahe_is_opencvs
}

@test "taugment: --jpeg equals Pillow's round trip" {
    check effects.jpeg_is_pillows
}

@test "taugment: --motion-blur is the mean along a centred line, for any instruction set" {
    check effects.motion_blur
}

@test "taugment: --layout names the axes, and a long last axis is not taken for channels" {
    py <<'PY'
from scipy import ndimage
stack = np.random.default_rng(1).random((5, 12, 9))
blurred = ndimage.gaussian_filter(stack, (0, 1, 1), mode="mirror")
for record in stack, stack[None], {"x": stack, "epoch": 0}:
    tu.fails(1, "would be 9 channels.*--layout", "taugment --blur 1", record)
for layout, axes in ("chw", (0, 1, 2)), ("nhw", (0, 1, 2)), ("hwc", (1, 2, 0)), ("wnh", (2, 0, 1)):
    command = f"taugment --layout {layout} --blur 1 --hflip --crop-at 1,0,4,9"
    got = tu.one(command, stack.transpose(axes))
    tu.assert_close(got, blurred[:, 1:5, ::-1].transpose(axes), 1e-6, layout)
tu.assert_same(tu.one("taugment --layout nchw --vflip", stack[None]), stack[None, :, ::-1])
same = np.stack([stack[0]] * 5)
for layout, kinds in ("chw", 1), ("nhw", 5):
    turned = tu.one(f"taugment --layout {layout} --rotate 0:90 --seed 1", same)
    assert len(np.unique(turned, axis=0)) == kinds
pair = stack[:3], stack[2:]
usual = tu.run("taugment --mixup --seed 1", *[a.transpose(1, 2, 0) for a in pair])
mixed = tu.run("taugment --mixup --seed 1 --layout chw", *pair)
tu.assert_records(mixed, [a.transpose(2, 0, 1) for a in usual])
tu.assert_same(tu.one("taugment --hflip", {"image": stack})["image"], stack[:, ::-1])
tu.fails(1, "names 2 axes", "taugment --layout hw --hflip", stack)
tu.fails(2, "as chw", "taugment --layout dhw --hflip", stack)
PY
}
