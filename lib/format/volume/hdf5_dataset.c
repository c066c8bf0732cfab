/* A dataset's values as tensors. Plain numbers come straight from the file's bytes or its raw
 * chunks; the library converts all others, a chunk at a time. */
#include "format/volume/hdf5_parts.h"

#ifdef TU_SONAME_HDF5
#include <inttypes.h>

#include "core/intern.h"
#include "format/volume/chunks.h"
#include "io/bounds.h"
#include "io/bytes.h"

/* What was never written takes no room in the file, but time to read. */
enum { MOST_UNWRITTEN_GIB = 16, MOST_UNWRITTEN_CHUNKS = 1 << 18 };

typedef struct {
    tu_hdf5_file *file;
    hid_t id;
    const char *name;
    tu_shape shape;
    int64_t element_size; /* In the file, of all columns. */
    H5D_layout_t layout;
    tu_shape chunk;
    tu_hdf5_filters filters;
} dataset;

/* One column of it. */
typedef struct {
    tu_object object;
    dataset data;
    hid_t memory;
    int64_t chunk_size;
    bool is_raw;
} source;

static void destroy(void *object)
{
    const source *self = object;
    tu_hdf5_close(self->memory);
    tu_hdf5_close(self->data.id);
    tu_release(self->data.file);
}

static bool convert_chunk(const source *self, const hsize_t *start, void *to)
{
    const dataset *data = &self->data;
    const hsize_t origin[TU_MAX_RANK] = {0};
    hsize_t count[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < data->shape.rank; axis++)
        count[axis] =
            (hsize_t)tu_min(data->chunk.dim[axis], data->shape.dim[axis] - (int64_t)start[axis]);
    const hid_t in_file = tu_hdf5_own(tu_h5.H5Dget_space(data->id));
    const hid_t in_memory = tu_hdf5_space_for(&data->chunk);
    tu_hdf5_note_reading(data->file,
                         tu_shape_product(&data->chunk, 0, data->chunk.rank) * data->element_size);
    return in_file >= 0 && in_memory >= 0 &&
           tu_hdf5_ok(
               tu_h5.H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL)) &&
           tu_hdf5_ok(
               tu_h5.H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, origin, NULL, count, NULL)) &&
           tu_hdf5_ok(tu_h5.H5Dread(data->id, self->memory, in_memory, in_file, H5P_DEFAULT, to));
}

/* Gives the packed bytes, or leaves them NULL and fills the chunk. The library also fills one that
 * was never written: only it can tell that from a damaged index. */
static bool fetch_chunk(const source *self, const hsize_t *start, void *to, tu_tensor **packed,
                        uint32_t *skipped)
{
    TU_SCOPE;
    const dataset *data = &self->data;
    hsize_t size = 0;
    if (!tu_hdf5_enter())
        return false;
    if (!self->is_raw || tu_h5.H5Dget_chunk_storage_size(data->id, start, &size) < 0 || size == 0)
        return convert_chunk(self, start, to);
    if (size > tu_tensor_size(data->file->bytes))
        return tu_fail("it is damaged: it is larger than the file");
    tu_hdf5_note_reading(data->file, (int64_t)size);
    *packed = tu_escape(tu_tensor_new(TU_U8, TU_SHAPE((int64_t)size)));
    return *packed &&
           tu_hdf5_ok(tu_h5.H5Dread_chunk(data->id, H5P_DEFAULT, start, skipped, (*packed)->data));
}

static bool decode_chunk(void *state, const int64_t *place, void *to)
{
    const source *self = state;
    hsize_t start[TU_MAX_RANK] = {0};
    tu_shape shown = {self->data.shape.rank};
    for (int axis = 0; axis < shown.rank; axis++)
        start[axis] = (hsize_t)(shown.dim[axis] = place[axis] * self->data.chunk.dim[axis]);
    tu_tensor *packed = NULL;
    uint32_t skipped = 0;
    return (fetch_chunk(self, start, to, &packed, &skipped) &&
            (!packed || tu_hdf5_unfilter(&self->data.filters, skipped, tu_tensor_bytes(packed), to,
                                         (size_t)self->chunk_size))) ||
           tu_fail_in("%.200s: the chunk at %s", self->data.name, TU_SHAPE_TEXT(&shown));
}

static bool with_inner_axes(const tu_shape *outer, const tu_hdf5_column *column, tu_shape *shape)
{
    *shape = *outer;
    for (int axis = 0; axis < column->inner.rank; axis++) {
        if (!tu_shape_insert(shape, shape->rank, column->inner.dim[axis]))
            return false;
    }
    return true;
}

/* Slabs stand in for the chunks of a dataset that has none. */
static tu_shape slab_of(const dataset *data)
{
    const tu_cuts cuts = tu_cuts_of(&data->shape, tu_max(TU_SLAB_SIZE / data->element_size, 1), 0);
    const tu_section leading = tu_cuts_slab(&cuts, 0);
    const tu_section first = tu_section_within(&leading, &data->shape);
    return tu_section_shape(&first);
}

static tu_tensor *in_chunks(const dataset *data, const tu_hdf5_column *column,
                            const tu_shape *shape)
{
    source *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->data = *data;
    tu_retain(data->file);
    tu_hdf5_retain(data->id);
    self->memory = tu_hdf5_retain(column->memory);
    self->is_raw = column->is_plain && data->filters.are_ours;
    if (data->layout != H5D_CHUNKED)
        self->data.chunk = slab_of(data);
    tu_shape chunk;
    return (self->data.name = tu_intern(data->name)) &&
                   with_inner_axes(&self->data.chunk, column, &chunk) &&
                   tu_shape_bytes(&chunk, (int64_t)column->item_size, &self->chunk_size)
               ? tu_stored_in_chunks(column->dtype, shape, &chunk, decode_chunk, self)
               : NULL;
}

static bool read_all(const dataset *data, hid_t memory, void *to)
{
    const bool ok = tu_hdf5_ok(tu_h5.H5Dread(data->id, memory, H5S_ALL, H5S_ALL, H5P_DEFAULT, to));
    tu_hdf5_note_reading(data->file, (int64_t)tu_h5.H5Dget_storage_size(data->id));
    return ok;
}

static tu_tensor *read_strings(const dataset *data, hid_t memory, const tu_shape *shape)
{
    TU_SCOPE;
    tu_hdf5_string *places =
        tu_alloc((size_t)tu_shape_product(shape, 0, shape->rank), sizeof *places);
    return places && read_all(data, memory, places)
               ? tu_escape(tu_hdf5_look_up(data->file->content, places, shape))
               : NULL;
}

static tu_tensor *read_whole(const dataset *data, const tu_hdf5_column *column,
                             const tu_shape *shape)
{
    if (column->item_size == 0)
        return read_strings(data, column->memory, shape);
    tu_tensor *values = column->dtype == TU_TEXT ? tu_tensor_new_text(column->item_size, shape)
                                                 : tu_tensor_zeros(column->dtype, shape);
    return values && read_all(data, column->memory, values->data) ? values : NULL;
}

static tu_tensor *in_place(const dataset *data, tu_dtype dtype, const tu_shape *shape, int64_t size)
{
    const tu_tensor *bytes = data->file->bytes;
    const haddr_t offset = tu_h5.H5Dget_offset(data->id);
    if (size > bytes->count || offset > (haddr_t)(bytes->count - size))
        return tu_fail_null("it is damaged: its values lie past the end of the file");
    return tu_numbers_in(bytes->buffer, (const char *)bytes->data + offset, dtype, shape);
}

static tu_tensor *read_values(const dataset *data, const tu_hdf5_column *column)
{
    tu_shape shape;
    int64_t size = 0;
    const size_t item_size = column->item_size ? column->item_size : sizeof(tu_hdf5_string);
    if (!with_inner_axes(&data->shape, column, &shape) ||
        !tu_shape_bytes(&shape, (int64_t)item_size, &size))
        return NULL;
    if (size == 0)
        return column->dtype == TU_TEXT ? tu_tensor_new_text(1, &shape)
                                        : tu_tensor_new(column->dtype, &shape);
    if (column->is_plain && data->layout == H5D_CONTIGUOUS && tu_h5.H5Dget_storage_size(data->id))
        return in_place(data, column->dtype, &shape, size);
    const bool is_held = column->dtype == TU_TEXT || size < TU_LEAST_CUT || data->shape.rank == 0;
    if (is_held && !tu_check_unpacked(data->file->held += size, data->file->bytes->count))
        return NULL;
    return column->dtype == TU_TEXT || (is_held && data->layout != H5D_CHUNKED)
               ? read_whole(data, column, &shape)
               : in_chunks(data, column, &shape);
}

static tu_tensor *to_zero_or_one(void *state, tu_tensor *bytes)
{
    (void)state;
    tu_tensor *truths = tu_tensor_like(bytes, &bytes->shape);
    for (int64_t i = 0; truths && i < truths->count; i++)
        ((uint8_t *)truths->data)[i] = ((const uint8_t *)bytes->data)[i] != 0;
    return truths;
}

typedef struct {
    const dataset *data;
    tu_record *record;
} adding;

static bool add_column(void *context, const char *name, const tu_hdf5_column *column)
{
    const adding *self = context;
    tu_tensor *values = read_values(self->data, column);
    if (column->is_swapped)
        values = tu_swapped_numbers(values);
    if (column->dtype == TU_BOOL)
        values = tu_stored_map(values, TU_BOOL, to_zero_or_one, NULL);
    return tu_record_add(self->record, *name ? name : "x", values);
}

static bool find_chunks(dataset *data, hid_t properties)
{
    hsize_t lengths[H5S_MAX_RANK];
    data->chunk.rank = tu_h5.H5Pget_chunk(properties, H5S_MAX_RANK, lengths);
    if (data->chunk.rank != data->shape.rank || data->chunk.rank == 0)
        return tu_fail("it is damaged: its chunks do not have its axes");
    int64_t count = 1;
    for (int axis = 0; axis < data->chunk.rank; axis++) {
        if (lengths[axis] == 0 || lengths[axis] > UINT32_MAX)
            return tu_fail("it is damaged: its chunks are empty");
        data->chunk.dim[axis] = (int64_t)lengths[axis];
        count *= tu_ceil_div(data->shape.dim[axis], data->chunk.dim[axis]);
    }
    if (count > MOST_UNWRITTEN_CHUNKS + data->file->bytes->count)
        return tu_fail("it claims %" PRId64 " chunks; the limit is %d more than the file has bytes",
                       count, MOST_UNWRITTEN_CHUNKS);
    int64_t size = 0;
    return tu_shape_bytes(&data->chunk, data->element_size, &size) &&
           tu_hdf5_find_filters(properties, &data->filters);
}

static bool check_size(const dataset *data)
{
    int64_t size = 0;
    if (!tu_shape_bytes(&data->shape, data->element_size, &size))
        return false;
    const hsize_t stored = data->layout == H5D_CHUNKED ? 0 : tu_h5.H5Dget_storage_size(data->id);
    if (stored < (hsize_t)size && (stored > 0 || data->layout == H5D_COMPACT))
        return tu_fail("it is damaged: the shape %s needs more bytes than it has",
                       TU_SHAPE_TEXT(&data->shape));
    const int64_t file_size = data->file->bytes->count;
    return size - ((int64_t)MOST_UNWRITTEN_GIB << 30) <= tu_most_unpacked(file_size) ||
           tu_fail("the shape %s is too large for a file of %" PRId64
                   " bytes; at most %d GiB may be unwritten",
                   TU_SHAPE_TEXT(&data->shape), file_size, MOST_UNWRITTEN_GIB);
}

bool tu_hdf5_add_dataset(tu_hdf5_file *file, hid_t id, const char *name, tu_record *record)
{
    const hid_t properties = tu_hdf5_own(tu_h5.H5Dget_create_plist(id));
    if (properties < 0)
        return false;
    dataset data = {file, id, *name ? name : "x", .layout = tu_h5.H5Pget_layout(properties)};
    /* Even asking for a virtual dataset's shape may open its sources. */
    if (data.layout == H5D_VIRTUAL || tu_h5.H5Pget_external_count(properties) != 0)
        return tu_fail("it is %s, and no other file is opened",
                       data.layout == H5D_VIRTUAL ? "a virtual dataset" : "stored externally");
    const hid_t type = tu_hdf5_own(tu_h5.H5Dget_type(id));
    if (type < 0 || !tu_hdf5_shape_of(tu_hdf5_own(tu_h5.H5Dget_space(id)), &data.shape))
        return false;
    data.element_size = tu_max((int64_t)tu_h5.H5Tget_size(type), 1);
    return check_size(&data) && (data.layout != H5D_CHUNKED || find_chunks(&data, properties)) &&
           tu_hdf5_each_column(type, name, add_column, &(adding){&data, record});
}
#endif
