#include "tool/tlabel.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "call/axis_fields.h"
#include "call/stage.h"
#include "op/label/split.h"
#include "tool/registry.h"

#define AT(member) offsetof(tu_tlabel, member)

static const tu_option options[] = {
    {"connectivity", TU_OPTION_POSITIVE, AT(connectivity), "N",
     "Pixels touch if they are neighbours along at most N axes at once: 1 is by faces, and the "
     "number of dimensions by corners too.",
     "1"},
    {"min-size", TU_OPTION_TEXT, AT(min_size_text), "SIZE",
     "Remove objects that are smaller: a number of pixels, or an area or volume such as 20um2."},
    {"split", TU_OPTION_FLAG, AT(splits), NULL, "Cut touching objects apart at their necks."},
    {"neck", TU_OPTION_REAL, AT(neck), "R",
     "With --split, a neck is narrower than R times the smaller of its two sides. Less gives fewer "
     "cuts.",
     "0.9"},
    {"labelled", TU_OPTION_FLAG, AT(is_labelled), NULL,
     "The input is a label image: each value but 0 is one object, and keeps its number."},
    {"measure", TU_OPTION_FLAG, AT(measures), NULL, "Give a table with a row for each object."},
    {"intensity", TU_OPTION_OPERAND, AT(intensity), "OPERAND",
     "With --measure, the picture whose mean, min, max and sum to take in each object."},
    {"boxes", TU_OPTION_FLAG, AT(has_boxes), NULL, "Annotate a picture with its objects' boxes."},
    {"outlines", TU_OPTION_FLAG, AT(has_outlines), NULL, "The same with their polygons too."},
    {"into", TU_OPTION_TEXT, AT(into), "NAME",
     "Put the label image in this field, and keep the others, also with --measure or --boxes."},
    TU_LAYOUT_OPTION(AT(layout)),
    {0},
};

static const tu_example examples[] = {
    {"Number the dark parts of a photograph", "tmath 'x < 60' photos/camera.png |\n"
                                              "    tlabel --min-size 20 -o labels.tif"},
    {"Measure them, and how bright they are",
     "tlabel --labelled --measure --intensity photos/camera.png \\\n"
     "    labels.tif --header -o objects.csv"},
    {"Count objects that may touch",
     "tmath 'x > 200' photos/camera.png |\n"
     "    tlabel --split --min-size 20 | tmath 'max(x)' --format csv"},
    {"Make a dataset of outlines from a threshold",
     "tread photos --channels 1 | tmath 'dark = image < 60' |\n"
     "    tlabel -f dark --min-size 100 --outlines |\n"
     "    tfield --drop dark | twrite coco dark"},
    {0},
};

/* Takes the 2 or 3 off a size such as 20um2, which may also be raised or follow a caret. */
static const char *without_power(const char *text, int *power)
{
    static const char *const endings[] = {"^2", "^3", "\xC2\xB2", "\xC2\xB3", "2", "3"};
    double number = 0;
    *power = 1;
    for (size_t i = 0; !tu_parse_real(text, &number) && i < TU_COUNT(endings); i++) {
        const int kept = (int)strlen(text) - (int)strlen(endings[i]);
        if (kept > 0 && strcmp(text + kept, endings[i]) == 0) {
            *power = 2 + (int)(i % 2);
            return tu_sprintf("%.*s", kept, text);
        }
    }
    return text;
}

static bool parse_min_size(tu_tlabel *self)
{
    const char *text = self->min_size_text;
    const char *length = text ? without_power(text, &self->power) : "0";
    return length && ((tu_parse_lengths("--min-size", length, &self->min_size) &&
                       self->min_size.count == 1 && (self->power < 2 || *self->min_size.unit[0])) ||
                      tu_fail_usage("--min-size takes a size such as 20 or 20um2, not '%s'", text));
}

static bool least_pixels(const tu_tlabel *self, const tu_labelled *found, int64_t *least)
{
    tu_lengths one = self->min_size;
    one.value[0] = 1;
    const int rank = found->axes.count;
    if (*one.unit[0] && self->power != rank)
        return tu_fail("--min-size %s does not fit the %d spatial ax%cs of %s; give it in %s%.0d",
                       self->min_size_text, rank, rank == 1 ? 'i' : 'e', found->space.layout,
                       one.unit[0], rank == 1 ? 0 : rank);
    double per_unit[TU_MAX_SPATIAL] = {1, 1, 1};
    if (!tu_lengths_in_pixels(&one, &found->space, per_unit))
        return false;
    /* An object of just that size stays, however the spacing was rounded. */
    const double pixels = self->min_size.value[0] * per_unit[0] * per_unit[1] * per_unit[2];
    *least = (int64_t)fmin(ceil(*one.unit[0] ? pixels * (1 - 1e-6) : pixels), 0x1p62);
    return true;
}

/* Nobody sees from a table or boxes that the objects of a label image have merged. */
static tu_objects *connected_objects(const tu_tlabel *self, const tu_tensor *volumes)
{
    tu_objects *objects = tu_connected_objects(volumes, (int)self->connectivity, false);
    if (!objects || !(self->measures || self->has_boxes) || !tu_is_integer(volumes->dtype))
        return objects;
    bool are_uniform = true;
    if (!tu_objects_are_uniform(objects, volumes, &are_uniform))
        return NULL;
    return are_uniform ? objects
                       : tu_fail_null("pixels of different values touch; --labelled keeps them "
                                      "apart as labels, and tmath 'x != 0' joins them in a mask");
}

static tu_objects *find_objects(const tu_tlabel *self, const tu_labelled *found, tu_tensor *x)
{
    tu_tensor *volumes = tu_gather_volumes(x, &found->axes);
    if (self->is_labelled)
        return tu_given_objects(volumes);
    if (self->connectivity > found->axes.count)
        return tu_fail_null("--connectivity %" PRId64 " needs as many spatial axes, but the layout "
                            "is %s",
                            self->connectivity, found->space.layout);
    if (!self->splits)
        return connected_objects(self, volumes);
    tu_pixel pixel;
    return tu_pixel_of(&found->space, &found->shape, &pixel)
               ? tu_split_objects(volumes, (int)self->connectivity, &pixel, self->neck)
               : NULL;
}

static bool label(const tu_call *call, const tu_record *record, const tu_field *field,
                  tu_labelled *found)
{
    const tu_tlabel *self = call->state;
    *found = (tu_labelled){field->name, field->tensor->shape};
    if (!tu_call_space(call, record, field, self->layout, &found->space))
        return false;
    found->axes = tu_spatial_axes_of(found->space.layout);
    int64_t least = 0;
    if (!least_pixels(self, found, &least))
        return false;
    found->objects = find_objects(self, found, field->tensor);
    return tu_drop_small_objects(found->objects, least);
}

/* A large one is painted only as it is written, if its axes are in the order of the runs. */
static tu_tensor *label_image(const tu_call *call, const tu_labelled *found)
{
    const tu_objects *objects = found->objects;
    if (objects->volumes == 0)
        return tu_tensor_new(TU_I32, &found->shape);
    if (found->axes.axis[0] == found->shape.rank - found->axes.count) {
        tu_tensor *image = tu_paint_objects(found->objects, &found->shape);
        const bool waits = image && call->may_store && tu_tensor_size(image) >= TU_LEAST_CUT;
        return waits ? image : tu_settled(image);
    }
    const tu_shape *volumes =
        TU_SHAPE(objects->volumes, objects->depth, objects->height, objects->map.width);
    return tu_scatter_volumes(tu_settled(tu_paint_objects(found->objects, volumes)), &found->axes,
                              &found->shape);
}

static tu_tensor *told(const tu_call *call, const tu_field *field, tu_tensor *image)
{
    double steps[TU_MAX_RANK];
    tu_unit_steps(steps);
    return tu_tell_steps(call, field, image, steps);
}

static tu_tensor *label_field(const tu_call *call, const tu_record *record, const tu_field *field)
{
    tu_labelled found;
    return label(call, record, field, &found) ? told(call, field, label_image(call, &found)) : NULL;
}

static bool map(const tu_call *call, tu_record *record)
{
    return tu_map_fields(call, record, label_field);
}

static bool map_and_describe(const tu_call *call, tu_record *record)
{
    const tu_tlabel *self = call->state;
    tu_words names;
    if (!tu_call_fields(call, record, &names))
        return false;
    if (names.count != 1)
        return tu_fail("--measure, --boxes and --into take one field, and -f names %zu",
                       names.count);
    const tu_field field = *tu_record_field(record, names.items[0]);
    tu_labelled found;
    if (!label(call, record, &field, &found) ||
        ((self->measures || self->has_boxes) && !tu_describe_objects(call, &found, record)))
        return false;
    if (!self->into)
        return true;
    tu_tensor *image = label_image(call, &found);
    return tu_record_set_result(record, self->into,
                                strcmp(self->into, field.name) == 0 ? told(call, &field, image)
                                                                    : image);
}

static bool plan_slabs(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts)
{
    return tu_plan_frames(call, record, field, ((const tu_tlabel *)call->state)->layout, cuts);
}

static bool setup(tu_stage *stage)
{
    tu_tlabel *self = stage->state;
    self->has_boxes |= self->has_outlines;
    if (self->connectivity > TU_MAX_SPATIAL)
        return tu_fail_usage("--connectivity is 1, 2 or 3");
    if (self->is_labelled && (self->splits || tu_stage_has(stage, "connectivity")))
        return tu_fail_usage("--labelled takes the objects as they are, without --%s",
                             self->splits ? "split" : "connectivity");
    if (tu_stage_has(stage, "neck") && !self->splits)
        return tu_fail_usage("--neck needs --split");
    if (self->neck <= 0 || self->neck > 1)
        return tu_fail_usage("--neck must be above 0 and at most 1");
    if (self->intensity.text && !self->measures)
        return tu_fail_usage("--intensity needs --measure");
    if (self->into && !*self->into)
        return tu_fail_usage("--into needs a name");
    if (self->measures || self->has_boxes || self->into)
        stage->hooks = (tu_hooks){.map = map_and_describe};
    return tu_check_layout_option(self->layout) && parse_min_size(self);
}

const tu_tool tu_tlabel_tool = {
    .name = "tlabel",
    .summary = "number, split and measure the objects in a mask",
    .options = options,
    .examples = examples,
    .state_size = sizeof(tu_tlabel),
    .setup = setup,
    .hooks = {.map = map, .plan_slabs = plan_slabs},
};
