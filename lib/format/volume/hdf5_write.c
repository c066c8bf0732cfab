/* The library writes into the output's own nameless file, or into a spool that is then sent on. */
#include "format/volume/hdf5_parts.h"

#ifdef TU_SONAME_HDF5
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/spool.h"
#include "format/volume/chunks.h"
#include "format/volume/codecs.h"
#include "io/atomic_file.h"

enum {
    LEAST_CHUNKED = 1 << 20,
    DEFLATE_LEVEL = 1,
    TRUNCATE = 2, /* H5F_ACC_TRUNC, whose macro calls the library. */
};

typedef struct {
    int64_t number; /* On the grid. */
    hsize_t start[TU_MAX_RANK];
    tu_tensor *packed;
} waiting_chunk;

/* Chunks go into the file in order, whichever thread is first. */
typedef struct {
    tu_object object;
    hid_t dataset;
    tu_shape shape;
    tu_shape chunk;
    int64_t next;
    TU_ARRAY(waiting_chunk) waiting;
} chunk_writer;

static void destroy_writer(void *object)
{
    const chunk_writer *self = object;
    for (size_t i = 0; i < self->waiting.count; i++)
        tu_release(self->waiting.items[i].packed);
    free(self->waiting.items);
}

static bool write_those_due(chunk_writer *self)
{
    for (size_t i = 0; i < self->waiting.count;) {
        const waiting_chunk due = self->waiting.items[i++];
        if (due.number != self->next)
            continue;
        if (!tu_hdf5_ok(tu_h5.H5Dwrite_chunk(self->dataset, H5P_DEFAULT, 0, due.start,
                                             tu_tensor_size(due.packed), due.packed->data)))
            return false;
        tu_release(due.packed);
        self->waiting.items[i - 1] = self->waiting.items[--self->waiting.count];
        self->next++;
        i = 0;
    }
    return true;
}

static tu_tensor *pack(const tu_tensor *elements)
{
    TU_SCOPE;
    tu_bytes plain = tu_tensor_bytes(elements);
    if (elements->item_size > 1) {
        void *shuffled = tu_scratch(plain.size);
        if (!shuffled)
            return NULL;
        tu_hdf5_shuffle(plain, elements->item_size, shuffled);
        plain.data = shuffled;
    }
    tu_bytes packed;
    return tu_codec_pack(&(tu_codec){TU_ZLIB, DEFLATE_LEVEL}, plain, &packed)
               ? tu_escape(tu_tensor_from(TU_U8, TU_SHAPE((int64_t)packed.size), packed.data))
               : NULL;
}

static bool encode_chunk(void *context, const tu_chunk *chunk)
{
    TU_SCOPE;
    chunk_writer *self = context;
    waiting_chunk own = {.packed = pack(chunk->elements)};
    for (int axis = 0; axis < self->shape.rank; axis++) {
        own.number = own.number * tu_ceil_div(self->shape.dim[axis], self->chunk.dim[axis]) +
                     chunk->place[axis];
        own.start[axis] = (hsize_t)chunk->covered.along[axis].begin;
    }
    return own.packed && tu_hdf5_enter() && tu_array_push(&self->waiting, own) &&
           tu_retain(own.packed) && write_those_due(self);
}

static bool is_chunked(const tu_tensor *tensor)
{
    return tensor->dtype != TU_TEXT && tu_tensor_size(tensor) >= LEAST_CHUNKED;
}

static bool write_values(hid_t dataset, tu_tensor *tensor)
{
    TU_SCOPE;
    if (is_chunked(tensor)) {
        chunk_writer *self = tu_object_new(sizeof *self, destroy_writer);
        if (!self)
            return false;
        self->dataset = dataset;
        self->shape = tensor->shape;
        self->chunk = tu_choose_chunk(tensor);
        return tu_each_chunk(tensor, &self->chunk, NULL, encode_chunk, self);
    }
    if (!(tensor = tu_settled(tensor)) || !tu_hdf5_enter())
        return false;
    const hid_t type = tu_hdf5_own(tu_h5.H5Dget_type(dataset));
    return type >= 0 &&
           (tensor->count == 0 ||
            tu_hdf5_ok(tu_h5.H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, tensor->data)));
}

/* Without times, the same record gives the same bytes. A group keeps the order of its members. */
static hid_t without_times(hid_t properties, bool is_group)
{
    return properties >= 0 && tu_hdf5_ok(tu_h5.H5Pset_obj_track_times(properties, false)) &&
                   (!is_group || tu_hdf5_ok(tu_h5.H5Pset_link_creation_order(
                                     properties, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED)))
               ? properties
               : -1;
}

static hid_t dataset_properties(const tu_tensor *tensor)
{
    const hid_t properties = without_times(TU_HDF5_LIST(DATASET_CREATE), false);
    if (properties < 0 || !is_chunked(tensor))
        return properties;
    const tu_shape chunk = tu_choose_chunk(tensor);
    hsize_t lengths[TU_MAX_RANK] = {0};
    for (int axis = 0; axis < chunk.rank; axis++)
        lengths[axis] = (hsize_t)chunk.dim[axis];
    return tu_hdf5_ok(tu_h5.H5Pset_chunk(properties, chunk.rank, lengths)) &&
                   (tensor->item_size == 1 || tu_hdf5_ok(tu_h5.H5Pset_shuffle(properties))) &&
                   tu_hdf5_ok(tu_h5.H5Pset_deflate(properties, DEFLATE_LEVEL))
               ? properties
               : -1;
}

static bool make_groups(hid_t file, const char *name, hid_t naming)
{
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *path = tu_sprintf("%.*s", (int)(slash - name), name);
        if (!path)
            return false;
        if (tu_hdf5_open_object(file, path) >= 0)
            continue;
        const hid_t properties = without_times(TU_HDF5_LIST(GROUP_CREATE), true);
        if (properties < 0 ||
            tu_hdf5_own(tu_h5.H5Gcreate2(file, path, naming, properties, H5P_DEFAULT)) < 0)
            return false;
    }
    return true;
}

/* The caller closes it. */
static hid_t create_dataset(hid_t file, const tu_field *field)
{
    TU_SCOPE;
    const tu_tensor *tensor = field->tensor;
    const hid_t naming = tu_hdf5_enter() ? TU_HDF5_LIST(LINK_CREATE) : -1;
    if (naming < 0 || !tu_hdf5_ok(tu_h5.H5Pset_char_encoding(naming, H5T_CSET_UTF8)) ||
        !make_groups(file, field->name, naming))
        return -1;
    const hid_t type = tu_hdf5_type_for(tensor->dtype, tensor->item_size ? tensor->item_size : 1);
    const hid_t space = type >= 0 ? tu_hdf5_space_for(&tensor->shape) : -1;
    const hid_t properties = space >= 0 ? dataset_properties(tensor) : -1;
    if (properties < 0)
        return -1;
    const hid_t id =
        tu_h5.H5Dcreate2(file, field->name, type, space, naming, properties, H5P_DEFAULT);
    return tu_hdf5_ok(id) ? id : -1;
}

/* Closing writes too, so it may fail. */
static bool write_field(hid_t file, const tu_field *field, const tu_space *space)
{
    TU_SCOPE;
    const hid_t dataset = create_dataset(file, field);
    if (dataset < 0)
        return false;
    if (write_values(dataset, field->tensor) && tu_hdf5_enter() &&
        (!space || tu_hdf5_write_space(dataset, space)))
        return tu_hdf5_ok(tu_h5.H5Dclose(dataset));
    tu_hdf5_close(dataset);
    return false;
}

/* The fields that tell the main one's space become its attributes, if they all fit it. */
static const tu_field *find_described(const tu_record *record, tu_space *space)
{
    const tu_field *described = tu_described_field(record);
    *space = tu_main_space(record);
    for (size_t i = 0; i < TU_SPACE_FIELD_COUNT; i++) {
        const tu_field *field = tu_record_field(record, tu_space_fields[i]);
        if (field && (field == described || !tu_space_has(space, field->name)))
            return NULL;
    }
    return described;
}

static bool write_fields(hid_t file, const tu_record *record)
{
    tu_space space;
    const tu_field *described = find_described(record, &space);
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        const bool shares_space =
            described && tu_shape_equal(&field->tensor->shape, &described->tensor->shape);
        if (!(described && tu_choice_index(TU_SPACE_FIELDS, field->name) >= 0) &&
            !write_field(file, field, shares_space ? &space : NULL))
            return false;
    }
    return true;
}

/* The default driver wants the name that a descriptor's link leads to, and there is none. */
static hid_t create_file(int fd)
{
    TU_SCOPE;
    const char *path = tu_sprintf("/dev/fd/%d", fd);
    const hid_t access = path && tu_hdf5_enter() ? TU_HDF5_LIST(FILE_ACCESS) : -1;
    const hid_t properties = access >= 0 ? without_times(TU_HDF5_LIST(FILE_CREATE), true) : -1;
    if (properties < 0 || !tu_hdf5_ok(tu_h5.H5Pset_fapl_stdio(access)))
        return -1;
#ifdef TU_H5_HAS_LOCKING
    tu_h5.H5Pset_file_locking(access, false, true);
#endif
    const hid_t file = tu_h5.H5Fcreate(path, TRUNCATE, properties, access);
    return tu_hdf5_ok(file) ? file : -1;
}

static bool write_file(int fd, const tu_record *record)
{
    TU_SCOPE;
    const hid_t file = create_file(fd);
    if (file < 0)
        return false;
    if (write_fields(file, record) && tu_hdf5_enter() &&
        (!record->metadata ||
         tu_hdf5_write_attribute(file, TU_HDF5_METADATA, tu_tensor_string(record->metadata->data))))
        return tu_hdf5_ok(tu_h5.H5Fclose(file));
    tu_hdf5_close(file);
    return false;
}

static bool check_name(const tu_record *record, const char *name)
{
    TU_SCOPE;
    for (const char *part = name;; part++) {
        const size_t length = strcspn(part, "/");
        if (length == 0 || (length == 1 && *part == '.'))
            return tu_fail("'%s' is no path in HDF5; use tfield --rename", name);
        part += length;
        if (!*part)
            return true;
        const char *group = tu_sprintf("%.*s", (int)(part - name), name);
        if (!group || tu_record_get(record, group))
            return group &&
                   tu_fail("HDF5 cannot have both '%s' and '%s'; use tfield --rename", group, name);
    }
}

bool tu_hdf5_write(tu_output *output, const tu_record *record)
{
    TU_SCOPE;
    for (size_t i = 0; i < record->fields.count; i++) {
        if (!check_name(record, record->fields.items[i].name))
            return false;
    }
    if (tu_output_is_file(output) && tu_output_can_seek(output)) {
        const tu_atomic_file *file = tu_output_finish(output);
        return file && write_file(file->fd, record);
    }
    const tu_spool *spool = tu_spool_new();
    if (!spool || !write_file(tu_spool_descriptor(spool), record))
        return false;
    const off_t size = lseek(tu_spool_descriptor(spool), 0, SEEK_END);
    tu_buffer *map = tu_buffer_map(tu_spool_descriptor(spool), (size_t)size);
    return map &&
           tu_output_tensor(output, tu_tensor_over(map, map->data, TU_U8, 1, TU_SHAPE(size)));
}
#endif
