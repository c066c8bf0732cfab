#include "op/image/trace.h"

#include <string.h>

#include "core/element.h"
#include "op/image/follow_steps.h"

static const tu_tensor *sizes_in(const tu_record *record, const char *name)
{
    const tu_tensor *sizes = tu_record_get(record, name);
    return sizes && tu_is_integer(sizes->dtype) && sizes->shape.rank > 0 &&
                   sizes->shape.dim[sizes->shape.rank - 1] == 2
               ? sizes
               : NULL;
}

bool tu_has_result_beside(const tu_record *record)
{
    return tu_record_get(record, TU_TRANSFORM) && sizes_in(record, TU_SOURCE_SIZE) &&
           sizes_in(record, TU_TARGET_SIZE);
}

/* A padded batch is as large as its largest picture. */
static bool has_size(const tu_tensor *picture, const char *layout, const tu_tensor *sizes)
{
    const int rank = picture->shape.rank;
    const char *axes = layout ? layout : rank == 2 ? "hw" : rank == 3 ? "hwc" : "nhwc";
    double largest[2] = {0};
    for (int64_t i = 0; i < sizes->count; i++)
        largest[i % 2] = fmax(largest[i % 2], tu_real_at(sizes, i));
    return rank == (int)strlen(axes) &&
           (double)picture->shape.dim[strcspn(axes, "h")] == largest[0] &&
           (double)picture->shape.dim[strcspn(axes, "w")] == largest[1];
}

static bool precedes_trace(const tu_record *record, const tu_field *field)
{
    const ptrdiff_t distance = tu_record_field(record, TU_TRANSFORM) - field;
    return distance == 1 || (distance == 2 && strstr(field[1].name, "/shape"));
}

tu_picture_role tu_role_of_picture(const tu_record *record, const char *name, const char *layout)
{
    if (!tu_has_result_beside(record) || tu_choice_index("image|mask", name) >= 0)
        return TU_ANNOTATED_PICTURE;
    const tu_field *field = tu_record_field(record, name);
    const bool fits_target = has_size(field->tensor, layout, sizes_in(record, TU_TARGET_SIZE));
    const bool fits_source = has_size(field->tensor, layout, sizes_in(record, TU_SOURCE_SIZE));
    /* Where the sizes are the same, the result is known by its name or by its place. */
    const bool is_marked = strcmp(name, "x") == 0 || precedes_trace(record, field);
    return fits_target && (is_marked || !fits_source) ? TU_RESULT_PICTURE
           : fits_source && !is_marked                ? TU_ANNOTATED_PICTURE
                                                      : TU_UNRELATED_PICTURE;
}

bool tu_is_beside_sample(const tu_record *record, const char *name)
{
    return tu_has_result_beside(record) &&
           (tu_choice_index("x|" TU_TRACE_FIELDS, name) >= 0 ||
            tu_role_of_picture(record, name, NULL) == TU_RESULT_PICTURE);
}

bool tu_begin_trace(tu_record *record, const tu_path *path)
{
    const tu_homography matrix = tu_path_matrix(path);
    return tu_record_set(record, TU_TRANSFORM, tu_tensor_from(TU_F64, TU_SHAPE(3, 3), matrix.at)) &&
           tu_record_set(record, TU_SOURCE_SIZE, tu_tensor_from(TU_I64, TU_SHAPE(2), &path->from));
}

bool tu_follow_trace(tu_record *record, const tu_path *path)
{
    tu_tensor *given = tu_record_get(record, TU_TRANSFORM);
    if (!given || !tu_record_get(record, TU_SOURCE_SIZE) || !tu_is_float(given->dtype) ||
        !tu_shape_equal(&given->shape, TU_SHAPE(3, 3)))
        return true;
    tu_tensor *values = tu_open_values(given);
    if (!values)
        return false;
    /* The picture is either where the trace starts, or where it ends. */
    const bool is_source = tu_has_result_beside(record);
    const tu_homography moved = tu_path_matrix(path);
    tu_move both[2] = {{is_source ? tu_homography_inverse(&moved) : moved}, {moved}};
    memcpy(both[is_source].matrix.at, values->data, sizeof moved.at);
    const tu_homography product = tu_path_matrix(&(tu_path){.moves = both, .count = 2});
    memcpy(values->data, product.at, sizeof product.at);
    const tu_size frame = tu_path_frame(path, path->count);
    return tu_store_reals(record, TU_TRANSFORM, values) &&
           (!is_source ||
            tu_record_set(record, TU_SOURCE_SIZE, tu_tensor_from(TU_I64, TU_SHAPE(2), &frame)));
}

bool tu_remove_trace(tu_record *record)
{
    return tu_record_remove(record, TU_TRANSFORM) && tu_record_remove(record, TU_SOURCE_SIZE) &&
           tu_record_remove(record, TU_TARGET_SIZE);
}
