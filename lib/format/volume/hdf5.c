/* HDF5: a field for each dataset, named by its path. */
#include "format/metadata.h"
#include "format/reader.h"
#include "format/registry.h"
#include "format/volume/group_space.h"
#include "format/volume/hdf5_parts.h"
#include "io/bytes.h"

enum { MOST_AWAITED = 1 << 20 };

static bool matches(tu_bytes head)
{
    return tu_starts_with(head, TU_HDF5_SIGNATURE, strlen(TU_HDF5_SIGNATURE));
}

/* Text in UTF-16 or UTF-32 has zeros too, but fewer in a row. */
static bool ends_in_padding(tu_bytes known)
{
    return tu_load_number(known.data + known.size - sizeof(uint64_t), sizeof(uint64_t), false) == 0;
}

/* Its size is a power of two. More of a pipe is awaited only after what looks like its padding. */
bool tu_hdf5_follows_user_block(tu_input *input)
{
    const size_t wanted = strlen(TU_HDF5_SIGNATURE);
    tu_bytes known;
    if (!tu_input_peek(input, 0, &known))
        return false;
    for (size_t size = TU_HDF5_LEAST_USER_BLOCK; known.size >= TU_HDF5_LEAST_USER_BLOCK;
         size *= 2) {
        if (known.size < size + wanted && size <= MOST_AWAITED && ends_in_padding(known) &&
            !tu_input_peek(input, size + wanted, &known))
            return false;
        if (known.size < size + wanted)
            return false;
        if (matches(tu_bytes_from(known, size)))
            return true;
    }
    return false;
}

#ifdef TU_SONAME_HDF5
#include "core/element.h"

typedef struct {
    tu_hdf5_file *file;
    tu_record *record;
} gathering;

static bool gather(void *context, const tu_hdf5_object *object)
{
    const gathering *self = context;
    return object->kind != H5I_DATASET ||
           tu_hdf5_add_dataset(self->file, object->id, object->path, self->record);
}

static bool describe(const tu_hdf5_file *file, hid_t dataset, const tu_tensor *tensor,
                     tu_record *record)
{
    tu_space space = tu_space_unknown(tensor->shape.rank);
    return tu_hdf5_read_space(file, dataset, &space) && tu_record_set_space(record, &space);
}

typedef struct {
    const tu_hdf5_file *file;
    hid_t id;
} open_group;

/* A column of a table is no object, and has no attributes. */
static bool read_field_space(const void *group, const tu_field *field, bool wants_all,
                             tu_space *space)
{
    TU_SCOPE;
    (void)wants_all;
    const open_group *self = group;
    const hid_t dataset = tu_hdf5_open_object(self->id, field->name);
    return dataset < 0 || tu_hdf5_read_space(self->file, dataset, space);
}

static tu_record *read_group(tu_hdf5_file *file, hid_t group)
{
    gathering self = {file, tu_record_new()};
    if (!self.record)
        return NULL;
    if (tu_hdf5_walk(group, gather, &self))
        return tu_describe_group(self.record, read_field_space, &(open_group){file, group})
                   ? self.record
                   : NULL;
    const tu_error cause = *tu_last_error();
    if (cause.kind == TU_ERROR_DATA)
        tu_error_set(cause.kind, "%.900s; FILE:NAME reads another dataset alone", cause.message);
    return NULL;
}

static tu_record *read_dataset(tu_hdf5_file *file, hid_t dataset)
{
    tu_record *record = tu_record_new();
    if (!record || !tu_hdf5_add_dataset(file, dataset, "", record))
        return NULL;
    tu_tensor *only = record->fields.count == 1 ? tu_record_get(record, "x") : NULL;
    if (only)
        record = tu_record_bare(only);
    return record && (!only || describe(file, dataset, only, record)) ? record : NULL;
}

/* Lists the innermost group of the path that exists. */
static void fail_for_lack_of(hid_t root, const char *member)
{
    const char *cause = tu_last_error()->message;
    char *path =
        strstr(cause, "exist") || strstr(cause, "not found") ? tu_sprintf("%s", member) : NULL;
    for (hid_t group = -1; path && group < 0;) {
        char *slash = strrchr(path, '/');
        *(slash ? slash : path) = '\0';
        group = *path ? tu_hdf5_open_object(root, path) : root;
        if (group < 0 || tu_h5.H5Iget_type(group) != H5I_GROUP) {
            group = -1;
            continue;
        }
        const char *names = tu_hdf5_some_names(group);
        if (names)
            tu_error_set(TU_ERROR_DATA, "there is no such dataset; %.200s has %s",
                         *path ? path : "the file", names);
    }
}

static tu_record *read_member(tu_hdf5_file *file, const char *member)
{
    const hid_t root = tu_hdf5_open_object(file->id, "/");
    const hid_t object = root >= 0 && member ? tu_hdf5_open_object(root, member) : root;
    if (object < 0) {
        if (root >= 0)
            fail_for_lack_of(root, member);
        return NULL;
    }
    const H5I_type_t kind = tu_h5.H5Iget_type(object);
    tu_record *record = kind == H5I_DATASET ? read_dataset(file, object)
                        : kind == H5I_GROUP ? read_group(file, object)
                                            : tu_fail_null("it names a type, and has no values");
    tu_tensor *metadata = NULL;
    if (!record || !tu_hdf5_read_attribute(file, root, TU_HDF5_METADATA, &metadata))
        return NULL;
    return !metadata || metadata->dtype != TU_TEXT ||
                   tu_metadata_parse(record, tu_text_at(metadata, 0))
               ? record
               : NULL;
}

static bool read_record(tu_reader *reader, tu_record **record)
{
    TU_SCOPE;
    if (reader->records > 0)
        return true;
    tu_hdf5_file *file = tu_hdf5_open(reader->input);
    *record = file ? tu_escape(read_member(file, reader->member)) : NULL;
    return *record;
}

#else
static bool read_record(tu_reader *reader, tu_record **record)
{
    (void)reader, (void)record;
    return tu_hdf5_enter();
}

static bool tu_hdf5_write(tu_output *output, const tu_record *record)
{
    (void)output, (void)record;
    return tu_hdf5_enter();
}
#endif

const tu_format tu_hdf5_format = {
    .names = "h5|hdf5",
    .matches = matches,
    .read = read_record,
    .finds_members = true,
    .write = tu_hdf5_write,
    .holds_all_fields = true,
    .takes_stored = true,
#ifdef TU_SONAME_HDF5
    .check_replacing = tu_hdf5_check_replacing,
#endif
};
