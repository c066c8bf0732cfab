#include <string.h>

#include "call/axis_fields.h"
#include "call/draws.h"
#include "call/options.h"
#include "core/carried.h"
#include "format/image/deferred.h"
#include "op/box/fields.h"
#include "op/image/image_layout.h"
#include "op/image/trace.h"
#include "tool/registry.h"
#include "tool/taugment.h"

#define AT(member) offsetof(taugment, member)
#define STEP(name, value, help)                                                                    \
    {                                                                                              \
        name, TU_OPTION_ORDERED, 0, value, help                                                    \
    }

static const tu_option options[] = {
    STEP("prob", "P", "Take the next step with this probability."),
    STEP("one-of", "N",
         "Take one of the next N steps, at random. A --prob among them is a weight."),
    STEP("resize", "H,W", "Stretch to this size."),
    STEP("resize-short", "N", "Scale so that the short side is N; the long side rounds down."),
    STEP("letterbox", "H,W", "Scale to fit, and pad to this size: centred, the odd pixel last."),
    STEP("crop", "H,W", "Crop at a random place."),
    STEP("center-crop", "H,W",
         "Crop in the centre, as torchvision does; a smaller image is padded."),
    STEP("crop-at", "Y,X,H,W", "Crop to H,W from this corner."),
    STEP("resized-crop", "H,W",
         "Crop a region of random area and shape, and stretch it to this size: torchvision's "
         "RandomResizedCrop."),
    STEP("crop-boxes", "[MARGIN]",
         "Give a record for each box, cropped to it and MARGIN times its size more on each side. "
         "Default: 0."),
    STEP("pad", "P", "Pad each side. P may also be Y,X or TOP,BOTTOM,LEFT,RIGHT."),
    STEP("hflip", NULL, "Swap left and right."),
    STEP("vflip", NULL, "Swap top and bottom."),
    STEP("rot90", "K", "Turn anticlockwise by K quarters, frame and all."),
    STEP("rotate", "DEGREES", "Turn anticlockwise about the centre, within the frame."),
    STEP("zoom", "F", "Magnify about the centre, within the frame. F may also be Y,X."),
    STEP("translate", "DY,DX", "Shift down and right, by pixels."),
    STEP("shear", "Y,X",
         "Slant about the centre, by degrees: x grows by y tan X, and then y by x tan Y."),
    STEP("perspective", "[F]",
         "Move each corner inward by up to F times half the size: torchvision's "
         "RandomPerspective. Default: .5."),
    STEP("elastic", "[SHIFT[,SPACING]]",
         "Bend smoothly: the knots of a spline move by up to SHIFT pixels, and are SPACING apart. "
         "Default: 4, and 8 times the largest SHIFT."),
    STEP("brightness", "D", "Add D, in the image's own units."),
    STEP("gain", "F", "Multiply by F."),
    STEP("contrast", "F", "Multiply the distance from each channel's mean by F."),
    STEP("saturation", "F", "Multiply HSV's saturation by F, up to 1."),
    STEP("hue", "TURNS", "Turn HSV's hue; 1 is the full circle."),
    STEP("gamma", "G",
         "Raise to the power G, with an integer type's largest value standing for 1. Signs stay."),
    STEP("gray", NULL, "Set red, green and blue to .299 R + .587 G + .114 B."),
    STEP("blur", "SIGMA", "Blur with a Gaussian of this deviation in pixels."),
    STEP("motion-blur", "[LENGTH[,DEGREES]]",
         "Average along a line of this many pixels, anticlockwise from the horizontal. Default: "
         "3:7,0:180."),
    STEP("clahe", "[LIMIT[,GRID]]",
         "Equalise the lightness in GRID by GRID tiles, raising contrast about LIMIT times at "
         "most; 0 is no limit. GRID may also be Y,X. Default: 2,8."),
    STEP("jpeg", "Q", "Compress as JPEG of this quality, from 1 to 100, and decode again."),
    STEP("noise", "SIGMA", "Add normal noise of this deviation to each value."),
    STEP("erase", "[F]",
         "Fill a random rectangle that has this share of the area. Default: .02:.33."),
    STEP("clip", "LO,HI", "Clamp the values."),
    STEP("distort-color", "0|1",
         "0 is --brightness -55:20 --contrast .45:1.5 --clip 0,255; 1 is --contrast .45:1.5 "
         "--brightness -55:30 --clip 0,255."),
    STEP("mosaic", NULL, "Lay four images around a random point, in a frame of twice the size."),
    STEP("mixup", "[ALPHA]",
         "Blend another image in, by a weight from Beta(ALPHA, ALPHA). Default: 1."),
    STEP("cutmix", "[ALPHA]",
         "Paste in a rectangle of another image, with a share of the area from Beta(ALPHA, ALPHA). "
         "Default: 1."),
    {"layout", TU_OPTION_TEXT, AT(layout), "L",
     "The image's axes: chw for a volume whose slices are treated alike, nhw for a batch of grey "
     "images, or any other order of n, h, w and c. Default: the record's layout."},
    {"method", TU_OPTION_CHOICE, AT(plan.sampling.filter), "bilinear|nearest|bicubic|lanczos|area",
     "How to interpolate the image.", "bilinear"},
    {"no-antialias", TU_OPTION_FLAG, AT(no_antialias), NULL,
     "Do not widen the filter where the image shrinks."},
    {"fill", TU_OPTION_REALS, AT(fill), "V",
     "The colour where there is no image: one number, or one per channel.", "0"},
    {"mask-fill", TU_OPTION_REAL, AT(plan.following.mask_fill), "V",
     "The class that mask gets where there is no image.", "0"},
    {"area", TU_OPTION_TEXT, AT(area), "LO:HI", "The share of the area that --resized-crop takes.",
     ".08:1"},
    {"aspect", TU_OPTION_TEXT, AT(aspect), "LO:HI",
     "That crop's width over its height, drawn uniformly in the logarithm.",
     ".75:1.3333333333333333"},
    {"min-visible", TU_OPTION_REAL, AT(plan.following.min_visible), "F",
     "Drop a box of which less than this share is left.", "0"},
    {"tight", TU_OPTION_FLAG, AT(plan.following.tight), NULL,
     "Take rotated boxes from masks, else from the ellipse inside the box."},
    {"flip-pairs", TU_OPTION_TEXT, AT(flip_pairs), "L:R,...",
     "The keypoints, from 0, that a mirror swaps; coco means those of COCO's people."},
    {"classes", TU_OPTION_POSITIVE, AT(plan.classes), "N",
     "How many classes a mixed label has. Default: the length of the field classes."},
    {"copies", TU_OPTION_POSITIVE, AT(copies), "N",
     "Write N results for each record, with -0, -1 and so on added to the key."},
    {"trace", TU_OPTION_FLAG, AT(plan.traces), NULL,
     "Add transform, the 3,3 matrix from old x, y, 1 to new, and source_size."},
    {"into", TU_OPTION_TEXT, AT(into), "FIELD",
     "Leave image and its annotations alone. Put the result in this field, with the trace and "
     "target_size."},
    {0},
};

static const tu_example examples[] = {
    {"Make a thumbnail", "taugment --resize-short 128 photos/cat.png -o small.png"},
    {"Augment a dataset; its boxes follow the pictures",
     "tread detection | taugment --prob .5 --hflip --rotate -30:30 |\n"
     "    twrite yolo turned"},
    {"Prepare photographs for an ImageNet model",
     "taugment --resize-short 256 --center-crop 224 \\\n"
     "    photos/cat.png photos/rocket.jpg --stack -o batch.npy"},
    {"Augment that batch, each image by itself",
     "taugment --resized-crop 160 --gain .7:1.3 batch.npy -o train.npy"},
    {"Prepare a detector's input, and keep the original beside it",
     "tread detection | taugment --letterbox 640 --fill 114 --into x |\n"
     "    tcast f32 --rescale -o inputs.npys"},
    {"Cut out every object, with a tenth to spare, to train a classifier",
     "tread detection | taugment --crop-boxes .1 --resize 64,64 |\n"
     "    tbatch --size 8 -o objects.npys"},
    {"Spoil half of the pictures, each in one of three ways",
     "tread detection | taugment --prob .5 --one-of 3 \\\n"
     "    --motion-blur 5:15 --jpeg 10:40 --clahe 1:4 -o spoiled.npys"},
    {"Write five versions of a picture, the same on every run",
     "taugment --seed 1 --copies 5 --zoom 1:1.3 --hue -.05:.05 \\\n"
     "    photos/cat.png -o 'cats/{n}.jpg'"},
    {0},
};

static bool parse_steps(const tu_stage *stage, tu_plan *plan)
{
    tu_interval chance = {1, 1};
    bool is_waiting = false;
    plan->steps.items = tu_alloc(stage->given.count, sizeof *plan->steps.items);
    if (!plan->steps.items)
        return false;
    for (size_t i = 0; i < stage->given.count; i++) {
        const tu_given *given = &stage->given.items[i];
        if (given->option->kind != TU_OPTION_ORDERED)
            continue;
        const bool is_prob = strcmp(given->option->name, "prob") == 0;
        if (is_prob && is_waiting)
            break;
        /* A probability drawn from a range is as good as the range's middle. */
        if (is_prob ? !tu_parse_interval(given->value, 0, 1, &chance)
                    : !tu_plan_add(plan, given->option->name, given->value,
                                   is_waiting ? (chance.low + chance.high) / 2 : 1))
            return tu_fail_in("--%s", given->option->name);
        is_waiting = is_prob;
    }
    return is_waiting ? tu_fail_usage("--prob must be followed by a step")
                      : tu_plan_link_choices(plan);
}

static bool parse_flip_pairs(const char *text, tu_following *following)
{
    char *list = tu_sprintf(
        "%s", strcmp(text, "coco") == 0 ? "1:2,3:4,5:6,7:8,9:10,11:12,13:14,15:16" : text);
    for (char *colon = list; colon && (colon = strchr(colon, ':'));)
        *colon = ',';
    tu_ints numbers;
    if (!list || !tu_parse_ints(list, &numbers))
        return false;
    bool is_sound = numbers.count % 2 == 0;
    for (size_t i = 0; i < numbers.count; i++) {
        is_sound &= numbers.items[i] >= 0;
        for (size_t k = 0; k < i; k++)
            is_sound &= numbers.items[k] != numbers.items[i];
    }
    following->flip_pairs = numbers.items;
    following->flip_pair_count = numbers.count / 2;
    return is_sound || tu_fail_usage("'%s' is not pairs of different numbers, as in 1:2,3:4", text);
}

static bool is_free_name(const char *name)
{
    static const char taken[] =
        "image|mask|size|path|key|subkey|epoch|label|classes|" TU_SPLIT "|" TU_TRACE_FIELDS;
    return *name && !tu_is_box_field(name) && tu_choice_index(taken, name) < 0;
}

static bool parse_settings(taugment *self)
{
    tu_plan *plan = &self->plan;
    plan->sampling.antialias = !self->no_antialias;
    plan->following.antialias = plan->sampling.antialias;
    plan->sampling.fill = (tu_pixel_value){self->fill.items, self->fill.count};
    if (!tu_parse_interval(self->area, 0, 1, &plan->area))
        return tu_fail_in("--area");
    if (!tu_parse_interval(self->aspect, 1e-4, 1e4, &plan->aspect))
        return tu_fail_in("--aspect");
    if (self->flip_pairs && !parse_flip_pairs(self->flip_pairs, &plan->following))
        return tu_fail_in("--flip-pairs");
    if (plan->following.min_visible < 0 || plan->following.min_visible > 1)
        return tu_fail_usage("--min-visible must be from 0 to 1, not %g",
                             plan->following.min_visible);
    if ((plan->traces || self->into) && tu_plan_untraceable_step(plan))
        return tu_fail_usage("--%s does not go with --%s, which no matrix describes",
                             self->into ? "into" : "trace", tu_plan_untraceable_step(plan));
    if (self->into && !is_free_name(self->into))
        return tu_fail_usage("--into needs a name that means nothing else, such as x, not '%s'",
                             self->into);
    return tu_plan_sources(plan) <= TU_MOST_SOURCES ||
           tu_fail_usage("at most %d images can be mixed into one", TU_MOST_SOURCES);
}

/* An image flows only into its result, but these decide where objects end and which are kept. */
static bool reads(const tu_call *call, const tu_record *record, const char *field)
{
    const taugment *self = call->state;
    tu_words images;
    return tu_choice_index("boxes|keypoints|masks|" TU_POLYGONS, field) >= 0 ||
           (self->into && tu_taugment_images(call, record, &images) &&
            tu_words_have(&images, field));
}

/* Moves the steps before --crop-boxes to a plan of their own. */
static bool divide_plan(taugment *self)
{
    tu_plan *plan = &self->plan;
    size_t place = 0;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const tu_plan_step *step = &plan->steps.items[i];
        if (step->kind != TU_STEP_CROP_BOXES)
            continue;
        if (self->crops_boxes || step->probability < 1 || step->choice_distance > 0)
            return tu_fail_usage("--crop-boxes comes once, and outside --prob and --one-of");
        self->crops_boxes = true;
        place = i;
    }
    if (place == 0)
        return true;
    self->earlier = *plan;
    self->earlier.steps.count = place;
    plan->steps.items += place;
    plan->steps.count -= place;
    plan->traces = false;
    if (self->into)
        return tu_fail_usage("with --into, --crop-boxes must be the first step");
    return tu_plan_sources(&self->earlier) == 1 ||
           tu_fail_usage("mixing must come after --crop-boxes, or in a call of its own");
}

static bool map(const tu_call *call, tu_record *record)
{
    return tu_taugment_apply(call, &((const taugment *)call->state)->plan, record);
}

static bool map_emitted(const tu_call *call, tu_record *record)
{
    return tu_described_field(record) ? tu_map_setting_space(map, call, record) : map(call, record);
}

static bool map_earlier(const tu_call *call, tu_record *record)
{
    return tu_taugment_apply(call, &((const taugment *)call->state)->earlier, record);
}

static void empty_pool(void *state)
{
    taugment *self = state;
    for (int i = 0; i < POOL_SIZE; i++)
        tu_release(self->pool[i]);
}

static bool setup(tu_stage *stage)
{
    taugment *self = stage->state;
    if (!tu_defer(empty_pool, self) || !parse_steps(stage, &self->plan) || !parse_settings(self) ||
        !divide_plan(self))
        return false;
    if (self->plan.steps.count == 0 && !self->copies)
        return tu_fail_usage("no step is given, such as --resize H,W; see taugment --help");
    if (tu_stage_has(stage, "erase") && !tu_stage_has(stage, "resized-crop") &&
        (tu_stage_has(stage, "area") || tu_stage_has(stage, "aspect")))
        return tu_fail_usage("--area and --aspect are for --resized-crop; --erase takes its own "
                             "share of the area, as in --erase .1:.2");
    if (self->layout && !tu_check_image_layout(self->layout))
        return false;
    stage->random.stream = tu_hash_options(stage, "layout|into");
    if (self->copies || self->crops_boxes || tu_plan_sources(&self->plan) > 1)
        stage->hooks = (tu_hooks){.map = self->earlier.steps.count > 0 ? map_earlier : NULL,
                                  .push = tu_taugment_push,
                                  .finish = tu_taugment_finish,
                                  .map_emitted = map_emitted};
    return true;
}

const tu_tool tu_taugment_tool = {
    .name = "taugment",
    .summary = "resize, warp and recolour images, with their boxes, masks and keypoints",
    .options = options,
    .examples = examples,
    .state_size = sizeof(taugment),
    .setup = setup,
    .hooks = {.map = map, .reads = reads, .takes_deferred = &tu_undecoded_picture},
};
