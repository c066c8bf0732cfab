#include <inttypes.h>

#include "call/options.h"
#include "core/element.h"
#include "core/hash.h"
#include "core/log.h"
#include "dataset/dataset.h"
#include "io/member_path.h"
#include "io/path_pattern.h"
#include "op/tile/cut.h"
#include "op/tile/join.h"
#include "run/pipeline.h"
#include "tool/registry.h"

typedef struct {
    tu_ints size;
    tu_ints overlap;
    const char *fill;
    bool joins;
    tu_cut_options cutting;
    tu_join_options joining;

    tu_joiner *joiner; /* Of the picture whose tiles are coming, or NULL. */
    uint64_t picture;
    tu_dict *unfinished; /* The pictures that went out with tiles missing. */
    int64_t missing_tiles;
    int64_t unfinished_count;
} ttile;

#define AT(member) offsetof(ttile, member)

static const tu_option options[] = {
    {"size", TU_OPTION_INTS, AT(size), "S[,S...]", "Cut tiles of this size on each spatial axis."},
    {"overlap", TU_OPTION_INTS, AT(overlap), "N[,N...]",
     "How far neighbouring tiles overlap, in pixels.", "0"},
    {"layout", TU_OPTION_TEXT, AT(cutting.layout), "L",
     "The input's axes, in the letters n c d h w: dhw for a volume, chw, cdhw and so on. Tiles "
     "have all of n and c. Default: the record's layout."},
    {"pad", TU_OPTION_FLAG, AT(cutting.pads), NULL,
     "Let the last tiles reach past the edge, and fill them. Even a small picture then gives a "
     "tile of the full size."},
    {"min-visible", TU_OPTION_REAL, AT(cutting.min_visible), "F",
     "Leave an object out of a tile that shows less than this share of it.", "0"},
    {"join", TU_OPTION_FLAG, AT(joins), NULL, "Put tiles back together."},
    {"iou", TU_OPTION_REAL, AT(joining.least_overlap), "F",
     "Boxes of two tiles are one object if they overlap this much in what both tiles show.", ".5"},
    {"fit", TU_OPTION_CHOICE, AT(joining.change), "scale|trim",
     "Why tiles come back in another size: they were resized, or lost their border. Default: "
     "scale, where the sizes leave no doubt."},
    {"fill", TU_OPTION_TEXT, AT(fill), "V",
     "The value, which may be nan, past the edge with --pad, or of missing tiles with --join.",
     "0"},
    {0},
};

static const tu_example examples[] = {
    {"Make a training set of small pictures",
     "tread detection | ttile --size 192 --overlap 32 --min-visible .2 |\n"
     "    twrite yolo tiles"},
    {"Write a file for each tile", "ttile --size 128 photos/cat.png -o 'cat/{key}.png'"},
    {"Filter a picture tile by tile, without seams",
     "ttile --size 128 --overlap 16 photos/camera.png |\n"
     "    tconv -w kernels/gaussian5.csv --pad same |\n"
     "    ttile --join -o smooth.npy"},
    {"Map what a classifier sees in each part of a picture",
     "tcast f32 --rescale photos/camera.png | ttile --size 28 |\n"
     "    tnet models/fashion.onnx | tmath 'argmax(x)' |\n"
     "    ttile --join -o classes.csv"},
    {0},
};

static const char *name_of(const tu_call *call, const tu_record *picture)
{
    const tu_tensor *key = tu_record_get(picture, "key");
    if (key && key->shape.rank == 0)
        return tu_string_at(key, 0);
    const char *file = tu_stage_is_first(call) ? tu_file_of(picture->from.file) : NULL;
    if (!file)
        return tu_numbered_key("-", call->position);
    return picture->from.number == 0 ? tu_path_stem(file)
                                     : tu_numbered_key(file, picture->from.number);
}

/* A sample of tread --no-images has only its size. */
static bool choose_fields(const tu_call *call, const tu_record *picture, tu_words *fields)
{
    *fields = (tu_words){0};
    return (call->stage->common.fields.count == 0 && tu_record_get(picture, "size") &&
            !tu_record_get(picture, "x") && !tu_record_get(picture, "image")) ||
           tu_call_fields(call, picture, fields);
}

static bool cut(const tu_call *call, tu_record *picture)
{
    const ttile *self = call->state;
    const char *name = name_of(call, picture);
    tu_words fields;
    if (!name || !choose_fields(call, picture, &fields))
        return false;
    const tu_cutter *cutter = tu_cutter_new(picture, &fields, name, call->position, &self->cutting);
    for (int64_t i = 0; cutter && i < tu_cutter_tiles(cutter) && !tu_output_is_stopped(call); i++) {
        TU_SCOPE;
        if (!tu_emit(call, tu_cut_tile(cutter, i)))
            return false;
    }
    return cutter;
}

/* A file that had no key lost its name in the pipe, but the tiles' keys still tell it. */
static bool name_for_path(const tu_call *call, const tu_joiner *joiner, tu_record *picture)
{
    const tu_sink_options *output = tu_stage_sink_options(call);
    if (!tu_stage_sink_format(call) || !tu_sink_has_pattern(output) ||
        (picture->from.file && !tu_stage_is_first(call)))
        return true;
    tu_record *named = tu_record_new();
    return named && tu_name_after_tiles(joiner, named) &&
           tu_copy_pattern_fields(output->path, named, picture);
}

static bool send_picture(const tu_call *call)
{
    TU_SCOPE;
    ttile *self = call->state;
    const tu_joiner *joiner = self->joiner ? tu_adopt(self->joiner) : NULL;
    self->joiner = NULL;
    if (!joiner)
        return true;
    if (tu_tiles_missing(joiner) > 0) {
        self->missing_tiles += tu_tiles_missing(joiner);
        self->unfinished_count++;
        if (!tu_dict_put(self->unfinished, &self->picture, sizeof self->picture, 1))
            return false;
    }
    tu_record *picture = tu_joined_picture(joiner);
    return picture ? name_for_path(call, joiner, picture) && tu_emit(call, picture)
                   : tu_skip_if_allowed(call);
}

static bool join(const tu_call *call, tu_record *tile)
{
    ttile *self = call->state;
    tu_tile_place place;
    if (!tu_read_tile_place(tile, &place))
        return false;
    const uint64_t picture = tu_picture_of_tile(tile);
    if (picture != self->picture && !send_picture(call))
        return false;
    if (tu_dict_find(self->unfinished, &picture, sizeof picture))
        return tu_fail_fatal("the tiles of two pictures are mixed, and --join holds only one; "
                             "shuffle or shard before ttile --size");
    tu_joiner *joiner = self->joiner ? self->joiner : tu_joiner_new(tile, &place, &self->joining);
    if (!joiner || !tu_join_tile(joiner, tile, &place))
        return false;
    if (!self->joiner)
        self->joiner = tu_retain(joiner);
    self->picture = picture;
    return tu_tiles_missing(joiner) > 0 || send_picture(call);
}

static bool finish_joining(const tu_call *call)
{
    const ttile *self = call->state;
    if (!send_picture(call))
        return false;
    if (self->missing_tiles > 0 && !tu_stage_has(call->stage, "fill"))
        tu_warn("%" PRId64 " tile%s of %" PRId64 " picture%s never came, and left zeros; --fill 0 "
                "says that this is meant",
                self->missing_tiles, self->missing_tiles == 1 ? "" : "s", self->unfinished_count,
                self->unfinished_count == 1 ? "" : "s");
    return true;
}

static void release_joiner(void *state)
{
    tu_release(((ttile *)state)->joiner);
}

static bool check_options(const tu_stage *stage, const char *others, const char *reason)
{
    for (const tu_option *option = options; option->name; option++) {
        if (tu_choice_index(others, option->name) >= 0 && tu_stage_has(stage, option->name))
            return tu_fail_usage("--%s %s", option->name, reason);
    }
    return true;
}

static bool set_up_joining(tu_stage *stage)
{
    ttile *self = stage->state;
    if (!check_options(stage, "size|overlap|layout|pad|min-visible",
                       "does not go with --join, since tiles know how they were cut"))
        return false;
    if (stage->common.fields.count > 0)
        return tu_fail_usage("--join takes no -f, as it joins every field");
    if (self->joining.least_overlap <= 0 || self->joining.least_overlap > 1)
        return tu_fail_usage("--iou must be above 0 and at most 1, not %g",
                             self->joining.least_overlap);
    if (!tu_stage_has(stage, "fit"))
        self->joining.change = TU_TILES_UNEXPLAINED;
    stage->hooks = (tu_hooks){.push = join, .finish = finish_joining};
    self->unfinished = tu_dict_new();
    return self->unfinished && tu_defer(release_joiner, self);
}

static bool read_sizes(ttile *self)
{
    tu_cut_options *cutting = &self->cutting;
    const int64_t longest = tu_max((int64_t)self->size.count, (int64_t)self->overlap.count);
    tu_axes axes = {.spatial_count = longest > 1 ? (int)tu_min(longest, TU_MAX_SPATIAL) : 0};
    if (cutting->layout && !tu_axes_parse(cutting->layout, "nc", &axes))
        return false;
    cutting->axes = axes.spatial_count;
    const int count = (int)tu_max(cutting->axes, 1);
    if (!tu_ints_per_axis(&self->size, "--size", count, 1, cutting->size) ||
        !tu_ints_per_axis(&self->overlap, "--overlap", count, 0, cutting->overlap))
        return false;
    for (int axis = 0; axis < count; axis++) {
        if (cutting->overlap[axis] >= cutting->size[axis])
            return tu_fail_usage("--overlap %" PRId64 " must be less than --size %" PRId64,
                                 cutting->overlap[axis], cutting->size[axis]);
    }
    return true;
}

static bool setup(tu_stage *stage)
{
    ttile *self = stage->state;
    if (!tu_parse_real(self->fill, &self->cutting.fill))
        return tu_fail_usage("--fill takes a number, not '%s'", self->fill);
    self->joining.fill = self->cutting.fill;
    if (self->joins)
        return set_up_joining(stage);
    if (self->size.count == 0)
        return tu_fail_usage("--size S or --join is needed; see ttile --help");
    if (self->cutting.min_visible < 0 || self->cutting.min_visible > 1)
        return tu_fail_usage("--min-visible must be from 0 to 1, not %g",
                             self->cutting.min_visible);
    return check_options(stage, "iou|fit", "goes with --join") &&
           (self->cutting.pads || check_options(stage, "fill", "goes with --pad or --join")) &&
           read_sizes(self);
}

const tu_tool tu_ttile_tool = {
    .name = "ttile",
    .summary = "cut large pictures and volumes into tiles, and join them again",
    .options = options,
    .examples = examples,
    .state_size = sizeof(ttile),
    .setup = setup,
    .hooks = {.push = cut},
};
