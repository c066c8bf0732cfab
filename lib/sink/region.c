#include "sink/region.h"

#include <inttypes.h>
#include <string.h>

#include "format/reader.h"
#include "format/volume/zarr/axes.h"
#include "sink/old_store.h"

bool tu_parse_axis_lengths(const char *text, int64_t least, tu_shape *lengths)
{
    TU_SCOPE;
    tu_words words;
    if (!tu_split(text, ',', &words) || words.count > TU_MAX_RANK)
        return false;
    *lengths = (tu_shape){(int)words.count};
    for (int i = 0; i < lengths->rank; i++) {
        if (!tu_parse_int(words.items[i], &lengths->dim[i]) || lengths->dim[i] < least)
            return false;
    }
    return true;
}

static bool take_whole_from(const char *path, tu_region_place *place)
{
    TU_SCOPE;
    tu_reader *reader = tu_reader_open(path, NULL);
    tu_record *record = NULL;
    if (reader)
        reader->gives_stored = true;
    if (!reader || !tu_reader_next(reader, &record))
        return false;
    const tu_field *field = record ? tu_record_main(record) : tu_fail_null("it has no record");
    if (!field)
        return tu_fail_in("%s", path);
    place->whole = field->tensor->shape;
    place->space = tu_record_space(record, field->tensor);
    return true;
}

bool tu_region_place_parse(const char *at, const char *whole, tu_region_place *place)
{
    place->has_whole = whole;
    if (!tu_parse_axis_lengths(at, 0, &place->start))
        return tu_fail_usage("--at takes positions from 0, such as 64,0,0, not '%s'", at);
    return !whole || tu_parse_axis_lengths(whole, 0, &place->whole) ||
           take_whole_from(whole, place) || tu_fail_in("--whole");
}

static bool check_inside(const tu_shape *part, const tu_shape *start, const tu_shape *whole)
{
    if (part->rank != whole->rank)
        return tu_fail("a region of %s needs its %d axes, but the result is %s; tmath 'x[None]' "
                       "adds one",
                       TU_SHAPE_TEXT(whole), whole->rank, TU_SHAPE_TEXT(part));
    if (start->rank > whole->rank)
        return tu_fail_usage("--at has %d positions for the shape %s", start->rank,
                             TU_SHAPE_TEXT(whole));
    for (int axis = 0; axis < whole->rank; axis++) {
        if (start->dim[axis] > whole->dim[axis] - part->dim[axis])
            return tu_fail("a region of %s at %" PRId64 " on axis %d ends outside the shape %s",
                           TU_SHAPE_TEXT(part), start->dim[axis], axis, TU_SHAPE_TEXT(whole));
    }
    return true;
}

/* A file's own affine is free of the rounding that moving the region's would add. */
static tu_space space_of_whole(const tu_region_place *place, const tu_space *own)
{
    double steps[TU_MAX_RANK];
    double origins[TU_MAX_RANK];
    for (int axis = 0; axis < TU_MAX_RANK; axis++) {
        steps[axis] = 1;
        origins[axis] = -(double)place->start.dim[axis];
    }
    tu_space moved = tu_space_resampled(own, steps, origins);
    if (moved.has_affine && tu_spaces_agree(&moved, &place->space, "affine"))
        memcpy(moved.affine, place->space.affine, sizeof moved.affine);
    return moved;
}

/* Of the jobs that come at once, one makes it, and all then read what that one made. */
static bool make_array(const char *path, const tu_region_place *place, tu_zarr_plan plan)
{
    TU_SCOPE;
    int64_t size = 0;
    if (!place->has_whole)
        return tu_fail_usage("there is no Zarr array; --whole SHAPE or --whole FILE makes it");
    if (!check_inside(&plan.main->shape, &place->start, &place->whole) ||
        !tu_shape_bytes(&place->whole, (int64_t)plan.main->item_size, &size) ||
        !(plan.main = tu_tensor_without_data(plan.main)))
        return false;
    plan.main->shape = place->whole;
    plan.main->count = size / (int64_t)plan.main->item_size;
    plan.space = space_of_whole(place, &plan.space);
    plan.is_hollow = true;
    if (!tu_check_old_store(path, NULL))
        return tu_zarr_is_node(path);
    tu_atomic_folder *folder = tu_atomic_folder_new(path);
    return tu_zarr_write(&plan, folder) && tu_atomic_folder_offer(folder);
}

static bool find_array(const char *path, tu_zarr_node *node)
{
    if (!tu_zarr_node_read(path, node))
        return false;
    const size_t levels = tu_ome_levels(tu_ome_image(node));
    const char *first = levels > 0 ? tu_ome_level_folder(node, 0) : NULL;
    if (levels > 1)
        return first &&
               tu_fail_usage("its lower levels would not follow; to change only the first, "
                             "say -o %s",
                             first);
    if (levels == 1)
        return tu_zarr_node_read(first, node);
    return node->is_array ||
           tu_fail_usage("it is a group; name an array, as with -o %s/NAME", path);
}

static bool check_suits(const tu_zarr_node *node, const tu_zarr_array *array,
                        const tu_region_place *place, const tu_zarr_plan *plan)
{
    const tu_space space = tu_zarr_space(node, array->shape.rank);
    if (place->has_whole && !tu_shape_equal(&place->whole, &array->shape))
        return tu_fail_usage("its shape is %s, but --whole says %s", TU_SHAPE_TEXT(&array->shape),
                             TU_SHAPE_TEXT(&place->whole));
    if (plan->main->dtype != array->dtype)
        return tu_fail("it holds %s, but the region is %s; tcast changes that",
                       tu_dtype_name(array->dtype), tu_dtype_name(plan->main->dtype));
    if (!check_inside(&plan->main->shape, &place->start, &array->shape))
        return false;
    return !*space.layout || !*plan->space.layout ||
           strcmp(space.layout, plan->space.layout) == 0 ||
           tu_fail("its layout is %s, but the region's is %s; transpose that with tmath",
                   space.layout, plan->space.layout);
}

tu_zarr_region *tu_start_region(const char *path, const tu_region_place *place,
                                const tu_zarr_plan *plan)
{
    tu_zarr_node node;
    tu_zarr_array array;
    if (plan->main->dtype == TU_TEXT)
        return tu_fail_null("--at writes numbers, not text");
    if (!(tu_zarr_is_node(path) || make_array(path, place, *plan)) || !find_array(path, &node) ||
        !tu_zarr_array_parse(&node, &array) || !check_suits(&node, &array, place, plan))
        return tu_fail_in_null("%s", path);
    return tu_zarr_region_new(&node, &array, plan->main, place->start.dim);
}
