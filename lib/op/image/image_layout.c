#include "op/image/image_layout.h"

#include <inttypes.h>
#include <string.h>

#include "op/image/augment.h"
#include "op/layout.h"
#include "op/window.h"

enum { MOST_GUESSED_CHANNELS = 4 };

bool tu_check_image_layout(const char *layout)
{
    tu_axes axes;
    return (tu_axes_parse(layout, "nc", &axes) && axes.spatial_count == 2 &&
            !strchr(layout, 'd')) ||
           tu_fail_usage("--layout takes h, w and perhaps n and c, each once, not '%s'; the slices "
                         "of a volume are treated alike as chw",
                         layout);
}

bool tu_is_image_batch(const tu_tensor *images, const char *layout)
{
    return layout ? strchr(layout, 'n') != NULL : images->shape.rank == 4;
}

static const char *usual_layout(const char *layout)
{
    return strchr(layout, 'n') ? "nhwc" : strchr(layout, 'c') ? "hwc" : "hw";
}

/* An axis that only one of the layouts has is 1 long. */
static tu_tensor *rearrange(tu_tensor *x, const char *from, const char *to)
{
    int order[TU_MAX_RANK];
    int placed = 0;
    tu_shape shape = {0};
    for (const char *letter = to; *letter; letter++) {
        const char *at = strchr(from, *letter);
        shape.dim[shape.rank++] = at ? x->shape.dim[at - from] : 1;
        if (at)
            order[placed++] = (int)(at - from);
    }
    for (int axis = 0; from[axis]; axis++) {
        if (!strchr(to, from[axis]))
            order[placed++] = axis;
    }
    return tu_reshape(tu_permute(x, order), &shape);
}

/* A field of any other name is a picture by that name, or by the word of -f. */
static bool check_guess(const tu_shape *shape, const char *field)
{
    const int64_t last = shape->dim[shape->rank - 1];
    return shape->rank == 2 || last <= MOST_GUESSED_CHANNELS || strcmp(field, "x") != 0 ||
           tu_fail("the last axis of %s would be %" PRId64
                   " channels; say which axis is which with --layout, such as %s",
                   TU_SHAPE_TEXT(shape), last,
                   shape->rank == 3 ? "chw, nhw or hwc" : "nchw or nhwc");
}

tu_record *tu_from_image_layout(tu_record *record, const char *field, const char *layout)
{
    if (!tu_need_images(record, field))
        return NULL;
    tu_tensor *images = tu_record_get(record, field);
    if (!layout)
        return check_guess(&images->shape, field) ? record : NULL;
    if (images->shape.rank != (int)strlen(layout))
        return tu_fail_null("--layout names %zu axes, but %s has shape %s", strlen(layout), field,
                            TU_SHAPE_TEXT(&images->shape));
    if (strcmp(layout, usual_layout(layout)) == 0)
        return record;
    const char *shapes = tu_sprintf("%s/shape", field);
    if (shapes && tu_record_get(record, shapes))
        return tu_fail_null("a padded batch must be nhwc, not %s; augment before tbatch", layout);
    tu_record *copy = shapes ? tu_record_copy(record) : NULL;
    return copy && tu_record_set(copy, field, rearrange(images, layout, usual_layout(layout))) &&
                   tu_need_images(copy, field)
               ? copy
               : NULL;
}

bool tu_to_image_layout(tu_record *record, const char *field, const char *layout)
{
    if (!layout || strcmp(layout, usual_layout(layout)) == 0)
        return true;
    return tu_record_set_result(
        record, field, rearrange(tu_record_get(record, field), usual_layout(layout), layout));
}
