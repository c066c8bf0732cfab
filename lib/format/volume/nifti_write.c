/* NIfTI fixes what each axis means: three of space, then time, then a vector, then two more. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/arrangement.h"
#include "format/volume/nifti.h"
#include "kernel/cast.h"

enum { TIME_SLOT = 3, VECTOR_SLOT = 4, NO_AXIS = -1, VECTOR_INTENT = 1007 };

/* Which of our axes each of the file's is, the fastest first. */
typedef struct {
    int axis[TU_MAX_RANK + TU_NIFTI_MOST_AXES];
    int count;
    int colours; /* 0 unless our last axis lies inside the voxels. */
} slots;

static void fill_slot(slots *self, int slot, int axis)
{
    while (axis != NO_AXIS && self->count <= slot)
        self->axis[self->count++] = NO_AXIS;
    if (axis != NO_AXIS)
        self->axis[slot] = axis;
}

/* The spatial axes keep their order, as the affine tells where each points. */
static slots choose_slots(const tu_tensor *tensor, const tu_space *space)
{
    slots self = {0};
    const int last = space->rank - 1;
    const int64_t length = tensor->shape.dim[last];
    if (last > 0 && space->layout[last] == 'c' && tensor->dtype == TU_U8 &&
        (length == 3 || length == 4))
        self.colours = (int)length;
    for (int axis = last; axis >= 0; axis--) {
        if (tu_is_spatial_letter(space->layout[axis]))
            fill_slot(&self, self.count, axis);
    }
    fill_slot(&self, TIME_SLOT, tu_space_axis(space, 't'));
    fill_slot(&self, VECTOR_SLOT, self.colours ? NO_AXIS : tu_space_axis(space, 'c'));
    for (int axis = last; axis >= 0; axis--) {
        if (space->layout[axis] == 'n')
            fill_slot(&self, (int)tu_max(self.count, TIME_SLOT), axis);
    }
    return self;
}

static tu_tensor *in_order_of_slots(tu_tensor *tensor, const slots *self)
{
    int order[TU_MAX_RANK];
    int count = 0;
    bool is_in_order = true;
    for (int slot = self->count - 1; slot >= 0; slot--) {
        if (self->axis[slot] != NO_AXIS) {
            is_in_order &= self->axis[slot] == count;
            order[count++] = self->axis[slot];
        }
    }
    if (self->colours)
        order[count] = count;
    return is_in_order ? tensor : tu_stored_permuted(tensor, order);
}

static tu_dtype stored_type(tu_dtype dtype)
{
    return dtype == TU_BOOL ? TU_U8 : dtype == TU_F16 || dtype == TU_BF16 ? TU_F32 : dtype;
}

static tu_tensor *widen_halves(void *state, tu_tensor *halves)
{
    (void)state;
    tu_tensor *wide = tu_tensor_new(TU_F32, &halves->shape);
    double values[1024];
    for (int64_t at = 0; wide && at < halves->count; at += (int64_t)TU_COUNT(values)) {
        const int64_t count = tu_min(TU_COUNT(values), halves->count - at);
        tu_cast_kernel()->widen(halves->dtype, (const uint16_t *)halves->data + at, values, count);
        tu_cast_kernel()->narrow(TU_F32, values, (float *)wide->data + at, count);
    }
    return wide;
}

/* Puts all lengths in the nearest of NIfTI's units, and gives its code; 0 for an unknown one. */
static int convert_lengths(tu_space *space)
{
    const double metres = tu_unit_metres(space->unit);
    if (isnan(metres))
        return 0;
    const int code = metres >= 1 ? TU_NIFTI_METRE : metres >= 1e-3 ? TU_NIFTI_MM : TU_NIFTI_MICRON;
    const double factor = metres / (code == TU_NIFTI_METRE ? 1 : code == TU_NIFTI_MM ? 1e-3 : 1e-6);
    for (int axis = 0; axis < space->rank; axis++)
        space->spacing[axis] *= tu_is_spatial_letter(space->layout[axis]) ? factor : 1;
    for (int i = 0; i < 3 * 4; i++)
        space->affine[i / 4][i % 4] *= factor;
    return code;
}

/* A step of 0 says that time has none. */
static double step_of_slot(const tu_space *space, int slot, int axis)
{
    if (slot == TIME_SLOT && axis != NO_AXIS)
        return space->layout[axis] == 't' && !isnan(space->spacing[axis]) ? space->spacing[axis]
                                                                          : 0;
    if (slot >= TU_NIFTI_SPATIAL_AXES)
        return 1;
    if (axis != NO_AXIS && !isnan(space->spacing[axis]))
        return space->spacing[axis];
    const double length =
        hypot(hypot(space->affine[0][slot], space->affine[1][slot]), space->affine[2][slot]);
    return space->has_affine && length > 0 ? length : 1;
}

static void set_axes(tu_nifti_header *header, const tu_shape *shape, const tu_space *space,
                     const slots *placed)
{
    char letters[TU_NIFTI_MOST_AXES + 1] = "";
    header->dim[0] = placed->count;
    for (int slot = 0; slot < TU_NIFTI_MOST_AXES; slot++) {
        const int axis = slot < placed->count ? placed->axis[slot] : NO_AXIS;
        header->dim[slot + 1] = axis == NO_AXIS ? 1 : (double)shape->dim[axis];
        header->pixdim[slot + 1] = step_of_slot(space, slot, axis);
        if (header->dim[slot + 1] > INT16_MAX)
            header->version = 2;
        if (slot < placed->count)
            letters[placed->count - 1 - slot] = *(axis == NO_AXIS ? "-" : &space->layout[axis]);
    }
    if (placed->count > TIME_SLOT && placed->axis[TIME_SLOT] != NO_AXIS &&
        header->pixdim[TIME_SLOT + 1] > 0)
        header->xyzt_units += TU_NIFTI_SECOND;
    if (!placed->colours && tu_space_axis(space, 'c') >= 0)
        header->intent_code = VECTOR_INTENT;
    if (strcmp(letters, &TU_NIFTI_LETTERS[TU_NIFTI_MOST_AXES - placed->count]) != 0)
        snprintf(header->note, sizeof header->note, TU_NIFTI_NOTE "%s", letters);
}

static bool check_tensor(const tu_tensor *tensor, const tu_space *space)
{
    if (tensor->dtype == TU_TEXT)
        return tu_fail("NIfTI holds numbers, not text");
    if (tensor->count == 0 || tensor->shape.rank == 0 ||
        (tensor->shape.rank > TU_NIFTI_MOST_AXES && !*space->layout))
        return tu_fail("NIfTI holds 1 to %d axes that are not empty, and not the shape %s",
                       TU_NIFTI_MOST_AXES, TU_SHAPE_TEXT(&tensor->shape));
    const double *last = space->affine[3];
    return !space->has_affine || (last[0] == 0 && last[1] == 0 && last[2] == 0 && last[3] == 1) ||
           tu_fail("NIfTI needs an affine whose last row is 0, 0, 0, 1");
}

bool tu_nifti_write(tu_output *output, const tu_record *record)
{
    TU_SCOPE;
    tu_tensor *tensor = tu_record_result(record);
    if (!tensor)
        return false;
    tu_space space = tu_record_space(record, tensor);
    if (!check_tensor(tensor, &space))
        return false;
    if (!*space.layout)
        memcpy(space.layout, &TU_NIFTI_LETTERS[TU_NIFTI_MOST_AXES - space.rank],
               (size_t)space.rank);
    const slots placed = choose_slots(tensor, &space);
    if (placed.count > TU_NIFTI_MOST_AXES)
        return tu_fail("NIfTI has too few axes for the layout %s", space.layout);
    const tu_nifti_type *type = tu_nifti_type_for(stored_type(tensor->dtype), placed.colours);
    tu_nifti_header header = {
        .version = 1,
        .datatype = type->code,
        .bitpix = (double)(8 * (int64_t)tu_dtype_size(type->dtype) * tu_max(type->colours, 1)),
        .xyzt_units = convert_lengths(&space),
        .scl_slope = 1,
    };
    set_axes(&header, &tensor->shape, &space, &placed);
    tu_nifti_set_affine(&header, &space, record);
    tu_tensor *voxels = in_order_of_slots(tensor, &placed);
    if (tu_dtype_size(type->dtype) != tensor->item_size)
        voxels = tu_stored_map(voxels, type->dtype, widen_halves, NULL);
    return voxels && tu_nifti_write_header(output, header) && tu_output_tensor(output, voxels);
}
