/* The attributes that tell of a dataset's axes: ours, and those that other programs agree on. */
#include "format/volume/hdf5_parts.h"

#ifdef TU_SONAME_HDF5
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "io/paths.h"
#include "syntax/json_scan.h"

#define LABELS "DIMENSION_LABELS"    /* h5py's dims[i].label */
#define VOXEL_SIZE "element_size_um" /* z, y, x; of Fiji and ilastik */

enum { MOST_VALUES = 16, MOST_ITEM_SIZE = 100 << 20 };

/* The first name of each is written. */
static const struct {
    char letter;
    const char *names;
} axis_names[] = {
    {'d', "z|d|depth"}, {'h', "y|h|height"},           {'w', "x|w|width"},
    {'t', "t|time"},    {'c', "c|s|channel|channels"}, {'n', "n|batch"},
};

typedef struct {
    const tu_hdf5_file *file;
    hid_t id;
    tu_shape shape;
    tu_tensor **value;
    bool is_readable;
} attribute;

static bool read_value(void *context, const char *name, const tu_hdf5_column *column)
{
    (void)name;
    attribute *self = context;
    if (column->inner.rank > 0 || column->loses_names || column->item_size > MOST_ITEM_SIZE)
        return true;
    self->is_readable = true;
    if (column->item_size == 0) {
        tu_hdf5_string places[MOST_VALUES] = {0};
        if (tu_hdf5_ok(tu_h5.H5Aread(self->id, column->memory, places)))
            *self->value = tu_hdf5_look_up(self->file->content, places, &self->shape);
        return *self->value;
    }
    const bool is_text = column->dtype == TU_TEXT;
    const hid_t memory = is_text ? column->memory : *tu_h5.H5T_IEEE_F64LE_g;
    *self->value = is_text ? tu_tensor_new_text(column->item_size, &self->shape)
                           : tu_tensor_new(TU_F64, &self->shape);
    return *self->value && tu_hdf5_ok(tu_h5.H5Aread(self->id, memory, (*self->value)->data));
}

bool tu_hdf5_read_attribute(const tu_hdf5_file *file, hid_t object, const char *name,
                            tu_tensor **value)
{
    *value = NULL;
    const htri_t exists = tu_h5.H5Aexists(object, name);
    if (exists <= 0)
        return tu_hdf5_ok(exists);
    attribute self = {file, tu_hdf5_own(tu_h5.H5Aopen(object, name, H5P_DEFAULT)), .value = value};
    const hid_t type = self.id >= 0 ? tu_hdf5_own(tu_h5.H5Aget_type(self.id)) : -1;
    if (type < 0)
        return tu_fail_in("the attribute %s", name);
    const H5T_class_t class = tu_h5.H5Tget_class(type);
    int64_t count = 0;
    if ((class != H5T_INTEGER && class != H5T_FLOAT && class != H5T_STRING) ||
        !tu_hdf5_shape_of(tu_hdf5_own(tu_h5.H5Aget_space(self.id)), &self.shape) ||
        !tu_shape_bytes(&self.shape, 1, &count) || count == 0 || count > MOST_VALUES)
        return true;
    return tu_hdf5_each_column(type, "", read_value, &self) || !self.is_readable ||
           tu_fail_in("the attribute %s", name);
}

/* Text has any length, which h5py gives as str. */
bool tu_hdf5_write_attribute(hid_t object, const char *name, const tu_tensor *value)
{
    TU_SCOPE;
    const char *strings[MOST_VALUES] = {0};
    for (int64_t i = 0; value && value->dtype == TU_TEXT && i < value->count; i++) {
        if (!(strings[i] = tu_string_at(value, i)))
            return false;
    }
    const hid_t type = value ? tu_hdf5_type_for(value->dtype, 0) : -1;
    const hid_t space = type >= 0 ? tu_hdf5_space_for(&value->shape) : -1;
    const hid_t id =
        space >= 0
            ? tu_hdf5_own(tu_h5.H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT))
            : -1;
    return id >= 0 &&
           tu_hdf5_ok(tu_h5.H5Awrite(id, type, value->dtype == TU_TEXT ? strings : value->data));
}

static char letter_for(const char *name, size_t length)
{
    for (size_t i = 0; i < TU_COUNT(axis_names); i++) {
        if (tu_is_among(name, length, axis_names[i].names))
            return axis_names[i].letter;
    }
    return '?';
}

/* From a name for each axis, from letters such as "zyx", or from vigra's JSON, in which each axis
 * has a "key". It takes them only if it knows them all. */
static bool take_letters(const tu_tensor *names, tu_space *space)
{
    if (!names || names->dtype != TU_TEXT || *space->layout)
        return true;
    char letters[TU_MAX_RANK + 2] = "";
    int count = 0;
    const char *at = tu_string_at(names, 0);
    if (!at)
        return false;
    for (; names->count > 1 && count < names->count; count++) {
        const tu_bytes name = tu_text_at(names, count);
        letters[count] = letter_for((const char *)name.data, name.size);
    }
    const bool is_json = *at == '{';
    while (is_json && count <= TU_MAX_RANK && (at = tu_json_member(at, "key"))) {
        at += strspn(at, " \t\r\n\"");
        letters[count++] = letter_for(at, strcspn(at, "\""));
    }
    for (; !is_json && names->count == 1 && count <= TU_MAX_RANK && *at; at++)
        letters[count++] = letter_for(at, 1);
    if (count == space->rank && tu_is_layout(letters))
        memcpy(space->layout, letters, (size_t)count);
    return true;
}

/* Without names, it is known which axes it means only if there are no others. */
static void take_voxel_size(const tu_tensor *sizes, tu_space *space)
{
    if (!sizes || sizes->dtype != TU_F64 || sizes->count < 2 || sizes->count > 3 ||
        tu_space_has_spacing(space))
        return;
    if (!*space->layout && space->rank >= 2 && space->rank <= sizes->count)
        memcpy(space->layout, &"dhw"[3 - space->rank], (size_t)space -> rank);
    for (int64_t i = 0; i < sizes->count; i++) {
        const int axis = tu_space_axis(space, "dhw"[3 - sizes->count + i]);
        const double size = tu_real_at(sizes, i);
        if (axis >= 0 && size > 0 && isfinite(size))
            space->spacing[axis] = size;
    }
    memcpy(space->unit, "um", sizeof "um");
}

/* Others' `spacing` and `affine` may have the axes in any order, so they need our `layout`. */
static bool read_own(const tu_hdf5_file *file, hid_t dataset, tu_space *space)
{
    tu_record *record = tu_record_bare(tu_tensor_new(TU_U8, &(tu_shape){space->rank}));
    for (size_t i = 0; record && i < TU_SPACE_FIELD_COUNT; i++) {
        tu_tensor *value = NULL;
        if (!tu_hdf5_read_attribute(file, dataset, tu_space_fields[i], &value) ||
            (value && !tu_record_set(record, tu_space_fields[i], value)))
            return false;
    }
    if (!record)
        return false;
    const tu_tensor *layout = tu_record_get(record, "layout");
    const tu_space told = tu_record_space(record, tu_record_get(record, "x"));
    if (*told.layout || (layout && layout->dtype == TU_TEXT && tu_text_at(layout, 0).size == 0))
        *space = told;
    return true;
}

bool tu_hdf5_read_space(const tu_hdf5_file *file, hid_t dataset, tu_space *space)
{
    TU_SCOPE;
    static const char *const names[] = {LABELS, "axes", "axistags"};
    tu_tensor *value = NULL;
    if (!read_own(file, dataset, space))
        return false;
    for (size_t i = 0; i < TU_COUNT(names); i++) {
        if (!tu_hdf5_read_attribute(file, dataset, names[i], &value) || !take_letters(value, space))
            return false;
    }
    if (!tu_hdf5_read_attribute(file, dataset, VOXEL_SIZE, &value))
        return false;
    take_voxel_size(value, space);
    return true;
}

static bool write_labels(hid_t dataset, const tu_space *space)
{
    tu_tensor *labels = tu_tensor_new_text(1, TU_SHAPE(space->rank));
    for (int axis = 0; labels && axis < space->rank; axis++) {
        for (size_t i = 0; i < TU_COUNT(axis_names); i++) {
            if (axis_names[i].letter == space->layout[axis])
                ((char *)labels->data)[axis] = axis_names[i].names[0];
        }
    }
    return tu_hdf5_write_attribute(dataset, LABELS, labels);
}

static bool write_voxel_size(hid_t dataset, const tu_space *space)
{
    double sizes[3];
    const int count = tu_space_axis(space, 'd') >= 0 ? 3 : 2;
    for (int i = 0; i < count; i++) {
        const int axis = tu_space_axis(space, "dhw"[3 - count + i]);
        sizes[i] = axis < 0 ? NAN : space->spacing[axis] * (tu_unit_metres(space->unit) / 1e-6);
        if (isnan(sizes[i]))
            return true;
    }
    return tu_hdf5_write_attribute(dataset, VOXEL_SIZE,
                                   tu_tensor_from(TU_F64, TU_SHAPE(count), sizes));
}

bool tu_hdf5_write_space(hid_t dataset, const tu_space *space)
{
    TU_SCOPE;
    for (size_t i = 0; tu_space_is_known(space) && i < TU_SPACE_FIELD_COUNT; i++) {
        const char *name = tu_space_fields[i];
        const bool is_layout = strcmp(name, "layout") == 0;
        if ((is_layout || tu_space_has(space, name)) &&
            !tu_hdf5_write_attribute(dataset, name,
                                     is_layout ? tu_tensor_string(space->layout)
                                               : tu_space_field(space, name)))
            return false;
    }
    return !*space->layout || (write_labels(dataset, space) && write_voxel_size(dataset, space));
}

bool tu_hdf5_is_of_space(const tu_hdf5_file *file, hid_t dataset, const char *name,
                         const tu_space *space)
{
    TU_SCOPE;
    if (strcmp(name, VOXEL_SIZE) == 0)
        return tu_space_has_spacing(space);
    tu_space told = tu_space_unknown(space->rank);
    tu_tensor *labels = NULL;
    if (strcmp(name, LABELS) == 0)
        return tu_hdf5_read_attribute(file, dataset, name, &labels) &&
               take_letters(labels, &told) && *told.layout;
    return read_own(file, dataset, &told) &&
           (strcmp(name, "layout") == 0 ? tu_space_is_known(&told) : tu_space_has(&told, name));
}
#endif
