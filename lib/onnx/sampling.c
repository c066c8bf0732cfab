/* Operators that read feature maps at points or in boxes, with the channels last. */
#include "core/tape.h"
#include "onnx/registry.h"
#include "op/array/matmul.h"
#include "op/array/term.h"
#include "op/array/view.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/resample/grid_sample.h"
#include "op/resample/regions.h"

enum { FIRST_CENTRED_OPSET = 16 };

static bool give_channels_last(tu_node_call *call, tu_tensor *y)
{
    return tu_give_wire(call, 0, tu_wire_from_channels_last(y));
}

static bool grid_sample(tu_node_call *call)
{
    static const tu_interpolation modes[] = {TU_LINEAR, TU_LINEAR, TU_CUBIC, TU_CUBIC, TU_NEAREST};
    int mode = 0;
    int padding = 0;
    if (!tu_need_floats(call, 1) ||
        !tu_choice_attribute(call, "mode", "linear|bilinear|cubic|bicubic|nearest", &mode) ||
        !tu_choice_attribute(call, "padding_mode", TU_GRID_PADDINGS, &padding))
        return false;
    const tu_grid_options options = {modes[mode], (tu_grid_padding)padding,
                                     tu_int_attribute(call, "align_corners", 0) ? TU_GRID_CORNERS
                                                                                : TU_GRID_EDGES};
    const int rank = tu_wire_shape(call->inputs).rank;
    if (!tu_need_rank(call, 0, 3, TU_MAX_RANK) || !tu_need_rank(call, 1, rank, rank))
        return false;
    tu_tensor *y = tu_grid_sample(tu_wire_channels_last(call->inputs),
                                  tu_wire_plain(&call->inputs[1]), &options);
    const tu_dtype dtype = tu_wire_dtype(call->inputs);
    if (y && tu_is_integer(dtype))
        y = tu_cast(y, &(tu_cast_options){dtype, TU_ROUND_TRUNC, TU_MISFIT_SATURATES});
    return give_channels_last(call, tu_convert(y, dtype));
}

/* For each cell of N,C,..., a row of its coordinates, the last axis's first, and a 1. */
static tu_tensor *homogeneous_cells(const tu_shape *size, bool aligns_corners)
{
    const int64_t count = tu_shape_product(size, 2, size->rank);
    tu_tensor *cells = tu_tensor_new(TU_F64, TU_SHAPE(count, size->rank - 1));
    double *next = cells ? cells->data : NULL;
    for (int64_t cell = 0; next && cell < count; cell++) {
        int64_t rest = cell;
        for (int axis = size->rank - 1; axis >= 2; rest /= size->dim[axis--]) {
            const int64_t length = size->dim[axis];
            *next++ = (double)(2 * (rest % length) + 1 - length) /
                      (double)tu_max(length - aligns_corners, 1);
        }
        *next++ = 1;
    }
    return cells;
}

static bool affine_grid(tu_node_call *call)
{
    tu_tensor *theta = call->in[0];
    tu_int_list list;
    tu_shape size;
    if (!tu_need_floats(call, 0) || !tu_int_list_of(call, 1, NULL, &list) ||
        !tu_shape_from_list(&list, &size))
        return false;
    const int axes = size.rank - 2;
    if (axes < 1 || !tu_shape_equal(&theta->shape, TU_SHAPE(size.dim[0], axes, axes + 1)))
        return tu_fail("matrices of shape %s do not suit the size %s", TU_SHAPE_TEXT(&theta->shape),
                       TU_SHAPE_TEXT(&size));
    const tu_dtype work = tu_compute_dtype(theta->dtype);
    tu_tensor *cells = homogeneous_cells(&size, tu_int_attribute(call, "align_corners", 0));
    tu_tensor *points =
        tu_matmul(tu_convert(cells, work), tu_permute(tu_convert(theta, work), (int[]){0, 2, 1}));
    tu_shape_remove(&size, 1);
    tu_shape_insert(&size, size.rank, axes);
    return tu_give(call, 0, tu_convert(tu_reshape(points, &size), theta->dtype));
}

static bool takes_boxes(const tu_node_call *call)
{
    return tu_need_floats(call, 0) && tu_need_rank(call, 0, 4, 4) && tu_need_floats(call, 1) &&
           tu_need_rank(call, 1, 2, 2);
}

static bool roi_align(tu_node_call *call)
{
    int mode = 0;
    int coordinates = 0;
    if (!takes_boxes(call) || !tu_choice_attribute(call, "mode", "avg|max", &mode) ||
        !tu_choice_attribute(call, "coordinate_transformation_mode", "half_pixel|output_half_pixel",
                             &coordinates))
        return false;
    const tu_regions regions = {tu_wire_plain(&call->inputs[1]), tu_wire_plain(&call->inputs[2]),
                                tu_real_attribute(call, "spatial_scale", 1),
                                tu_int_attribute(call, "output_height", 1),
                                tu_int_attribute(call, "output_width", 1)};
    const tu_alignment how = {tu_int_attribute(call, "sampling_ratio", 0),
                              call->opset >= FIRST_CENTRED_OPSET && coordinates == 0, mode == 1};
    return give_channels_last(
        call, tu_align_regions(tu_wire_channels_last(call->inputs), &regions, &how));
}

static tu_tensor *columns_of(tu_tensor *matrix, int64_t first, int64_t count)
{
    tu_view view = tu_view_of(matrix);
    tu_view_narrow(&view, 1, first, count, 1);
    return tu_view_tensor(&view);
}

static bool max_roi_pool(tu_node_call *call)
{
    tu_int_list bins;
    if (!takes_boxes(call) || !tu_int_list_of(call, TU_NO_INPUT, "pooled_shape", &bins))
        return false;
    tu_tensor *rows = tu_tape_detach(tu_wire_plain(&call->inputs[1]));
    if (!rows)
        return false;
    if (bins.count != 2)
        return tu_fail("its pooled_shape must have 2 lengths, not %d", bins.count);
    if (rows->shape.dim[1] != 5)
        return tu_fail("its regions are %s, but need 5 columns", TU_SHAPE_TEXT(&rows->shape));
    const tu_regions regions = {columns_of(rows, 1, 4), columns_of(rows, 0, 1),
                                tu_real_attribute(call, "spatial_scale", 1), bins.items[0],
                                bins.items[1]};
    return give_channels_last(call, tu_pool_regions(tu_wire_channels_last(call->inputs), &regions));
}

const tu_operator tu_sampling_operators[] = {
    {"AffineGrid", affine_grid, 2, 2, "align_corners"},
    {"GridSample", grid_sample, 2, 2, "align_corners|mode|padding_mode", TU_TAKES_WIRES},
    {"MaxRoiPool", max_roi_pool, 2, 2, "pooled_shape|spatial_scale", TU_TAKES_WIRES},
    {"RoiAlign", roi_align, 3, 3,
     "coordinate_transformation_mode|mode|output_height|output_width|sampling_ratio|spatial_scale",
     TU_TAKES_WIRES},
    {0},
};
