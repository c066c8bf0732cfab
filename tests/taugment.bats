#!/usr/bin/env bats

load helpers

@test "taugment: every instruction set's kernels equal the portable ones" {
    "$BUILD/tests/unit/image_kernels"
}

@test "taugment: resizing equals Pillow's, for any type, channels and instruction set" {
    check augment_pixels resizing_is_pillows
}

@test "taugment: area, nearest and --no-antialias" {
    check augment_pixels other_methods
}

@test "taugment: nearest breaks ties as Pillow does, and masks with it" {
    check augment_pixels nearest_ties_as_pillow
}

@test "taugment: flips, quarter turns, crops and padding copy exactly" {
    check augment_pixels copies_are_exact
}

@test "taugment: a run of steps equals one call for each" {
    check augment_pixels runs_equal_their_steps
}

@test "taugment: a run of steps interpolates once" {
    check augment_pixels interpolates_once
}

@test "taugment: cropped pixels do not come back" {
    check augment_pixels cropped_pixels_stay_away
}

@test "taugment: warps equal SciPy's" {
    check augment_pixels warps_are_scipys
}

@test "taugment: few channels warp as many do" {
    check augment_pixels few_channels_warp_as_many_do
}

@test "taugment: warps are antialiased" {
    check augment_pixels warps_are_antialiased
}

@test "taugment: a NaN spreads no further than the filter" {
    check augment_pixels nan_stays_near
}

@test "taugment: colour steps equal their definitions" {
    check augment_pixels colours
}

@test "taugment: integers are rounded and saturated once" {
    check augment_pixels integers_round_once
}

@test "taugment: noise, erasing and --distort-color" {
    check augment_pixels random_colours
}

@test "taugment: ranges and --prob draw as they say" {
    check augment_pixels draws
}

@test "taugment: sizes, empty ones too" {
    check augment_pixels sizes
}

@test "taugment: threads change nothing" {
    check augment_pixels threads_change_nothing
}

@test "taugment: image, masks, keypoints and box agree after random chains of steps" {
    check augment_fields random_chains_agree
}

@test "taugment: keypoints stay on their pixels" {
    check augment_fields keypoints_stay_on_their_pixels
}

@test "taugment: boxes are clipped, and dropped with their fields" {
    check augment_fields boxes_are_clipped_and_dropped
}

@test "taugment: no boxes" {
    check augment_fields no_objects
}

@test "taugment: --tight" {
    check augment_fields tight_boxes
}

@test "taugment: --flip-pairs and --mask-fill" {
    check augment_fields keypoints_and_masks
}

@test "taugment: --trace" {
    check augment_fields trace_describes_the_steps
}

@test "taugment: shear, zoom, perspective and elastic follow their definitions" {
    check augment_fields warps_follow_their_definitions
}

@test "taugment: fields of -f get the same draws" {
    check augment_fields several_fields
}

@test "taugment: --copies, whose draws go by key" {
    check augment_fields draws_go_by_key
}

@test "taugment: a batch equals its images one by one" {
    check augment_fields batches
}

@test "taugment: labels mix as pixels do" {
    check augment_fields labels_mix_as_pixels_do
}

@test "taugment: --mixup favours the record's own image, and keeps its mask" {
    check augment_fields mixup_favours_the_own_image
}

@test "taugment: boxes and masks mix as pixels do" {
    check augment_fields boxes_mix_as_pixels_do
}

@test "taugment: steps whose value may be left out" {
    cp "$DATA/photos/cat.png" 1.png
    for step in perspective elastic erase mixup cutmix; do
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
tu.save("image", image)
tu.save("vector", np.zeros(4))
tu.save("complex", image * 1j)
tu.save("empty", image[:0])
tu.save("batch", np.zeros((20, 4, 6, 1)))
tu.save("sizes", image, image[1:])
tu.save("mask", {"image": image, "mask": np.zeros((6, 4))})
tu.save("labels", {"image": image, "boxes": box, "labels": [1, 2]})
tu.save("nan", {"image": image, "boxes": box * np.nan})
tu.save("label", {"image": image, "label": 3})
tu.save("points", {"image": image, "keypoints": np.zeros((1, 2, 3))})
tu.save("unlike", {"image": image, "boxes": box}, {"image": image})
EOF
    fails 1 'shape \(4,\)' taugment --hflip vector
    fails 1 'real numbers' taugment --hflip complex
    fails 1 'no pixels' taugment --resize 2 empty
    fails 1 'crop: .*do not fit.*--pad' taugment --crop 5 image
    fails 1 'do not fit' taugment --crop-at 1,1,4,4 image
    fails 1 '5 channels' taugment --hue .1 image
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
    check augment_labels class_numbers_are_not_averaged
}

@test "taugment: --mixup keeps a mask that has no image" {
    check augment_labels mixup_keeps_a_lone_mask
}

@test "taugment: mixing refuses differing classes" {
    check augment_labels classes_must_agree
}

@test "taugment: partners come from the record's own part" {
    check augment_labels parts_stay_apart
}

@test "taugment: a record whose boxes are [] mixes with others" {
    check augment_labels empty_lists_mix
}

@test "taugment: --mask-fill must fit the mask's type" {
    check augment_labels mask_fill_must_fit
}

@test "taugment: --tight takes soft masks to be set from a half up" {
    check augment_labels soft_masks_give_tight_boxes
}

@test "taugment: --min-visible counts across mixing steps" {
    check augment_labels visible_parts_multiply
}

@test "taugment: a box that was cut encloses its object after --elastic" {
    check augment_labels cut_edges_bend
}

@test "taugment: area without boxes, a float size and an earlier trace follow" {
    check augment_labels measures_follow
}

@test "taugment: the edge of resized padding ties as in Pillow" {
    check augment_labels padding_ties_as_pillow
}

@test "taugment: classes and size are shared by a batch of any length" {
    check augment_labels batches_share_their_lists
}
