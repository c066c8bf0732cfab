#include <archive.h>
#include <archive_entry.h>

#include "core/carried.h"
#include "core/element.h"
#include "core/library.h"
#include "dataset/read/loading.h"
#include "dataset/tar/tar.h"
#include "dataset/write/placing.h"
#include "dataset/write/shards.h"
#include "format/npy/npy.h"
#include "io/unicode.h"

#define ARCHIVE_FUNCTIONS(X)                                                                       \
    X(archive_write_new)                                                                           \
    X(archive_write_free)                                                                          \
    X(archive_write_set_format_gnutar)                                                             \
    X(archive_write_set_bytes_per_block)                                                           \
    X(archive_write_open)                                                                          \
    X(archive_write_header)                                                                        \
    X(archive_write_data)                                                                          \
    X(archive_write_close)                                                                         \
    X(archive_error_string)                                                                        \
    X(archive_entry_new)                                                                           \
    X(archive_entry_free)                                                                          \
    X(archive_entry_set_pathname)                                                                  \
    X(archive_entry_set_mode)                                                                      \
    X(archive_entry_set_size)
TU_LIBRARY(tar, TU_SONAME_ARCHIVE, ARCHIVE_FUNCTIONS);

/* The files of one part. A counted object. */
typedef struct {
    tu_object object;
    tu_shards *shards;
    struct archive *archive; /* NULL between files. */
    bool output_failed;
    tu_record *classes; /* The last that this file was given. */
} tar_writer;

/* An archive that is given up must not get its closing blocks. */
static void release_archive(tar_writer *self)
{
    self->output_failed = true;
    if (self->archive)
        tar.archive_write_free(self->archive);
    tu_release(self->classes);
    self->archive = NULL;
    self->classes = NULL;
    self->output_failed = false;
}

static void destroy(void *object)
{
    tar_writer *self = object;
    release_archive(self);
    tu_release(self->shards);
}

static void *new_part(const tu_writer *writer, const char *name)
{
    tar_writer *self = tu_object_new(sizeof *self, destroy);
    if (self)
        self->shards = tu_retain(tu_shards_new(writer, name));
    return self && self->shards ? self : NULL;
}

static bool open_tar(tu_writer *writer)
{
    return tu_shards_check(writer) && tu_library_load(&tar_library);
}

static la_ssize_t send_bytes(struct archive *archive, void *state, const void *data, size_t size)
{
    (void)archive;
    tar_writer *self = state;
    self->output_failed = self->output_failed || !tu_output_write(self->shards->output, data, size);
    return (la_ssize_t)size;
}

static bool check(const tar_writer *self, bool ok)
{
    if (!ok && !self->output_failed)
        return tu_fail_fatal("cannot write the tar file: %s",
                             tar.archive_error_string(self->archive));
    return !self->output_failed;
}

static bool begin_file(tar_writer *self)
{
    if (!tu_shards_begin(self->shards))
        return false;
    self->archive = tar.archive_write_new();
    if (!self->archive)
        return tu_out_of_memory(sizeof *self);
    tar.archive_write_set_format_gnutar(self->archive);
    tar.archive_write_set_bytes_per_block(self->archive, 0);
    return check(self,
                 tar.archive_write_open(self->archive, self, NULL, send_bytes, NULL) == ARCHIVE_OK);
}

static bool end_file(tar_writer *self)
{
    const bool ok = check(self, tar.archive_write_close(self->archive) == ARCHIVE_OK);
    release_archive(self);
    return ok && tu_shards_end(self->shards);
}

/* Members have no owner or time, so that the same records give the same bytes. */
static bool add_member(const tar_writer *self, const char *name, tu_bytes bytes)
{
    struct archive_entry *entry = name ? tar.archive_entry_new() : NULL;
    if (!entry)
        return tu_out_of_memory(bytes.size);
    tar.archive_entry_set_pathname(entry, name);
    tar.archive_entry_set_mode(entry, AE_IFREG | 0644);
    tar.archive_entry_set_size(entry, (la_int64_t)bytes.size);
    bool ok = tar.archive_write_header(self->archive, entry) >= ARCHIVE_WARN;
    tar.archive_entry_free(entry);
    for (la_ssize_t sent = 0; ok && bytes.size > 0; bytes.size -= (size_t)sent) {
        sent = tar.archive_write_data(self->archive, bytes.data, bytes.size);
        ok = sent > 0;
        bytes.data += ok ? sent : 0;
    }
    return check(self, ok);
}

static bool add_npy(const tar_writer *self, const char *name, const tu_record *record)
{
    tu_output *spool = record ? tu_output_spool(NULL) : NULL;
    const tu_tensor *file =
        spool && tu_npy_write_record(spool, record) ? tu_output_contents(spool) : NULL;
    return file && add_member(self, name, tu_tensor_bytes(file));
}

/* Escapes these characters, and whatever would be taken for an escape. */
static void add_escaped(tu_text *name, const char *text, const char *special)
{
    for (; *text; text++)
        tu_text_printf(name, strchr(special, *text) || tu_tar_escape_at(text) ? "%%%02X" : "%c",
                       *text);
}

/* KEY.FIELD.EXTENSION, or without a field KEY.EXTENSION. */
static const char *member_name(const char *key, const char *field, const char *extension)
{
    tu_text *name = tu_text_new();
    const char *base = tu_base_name(key);
    const char *folders = tu_copy_string(key, (size_t)(base - key));
    if (!name || !folders)
        return NULL;
    add_escaped(name, folders, "");
    add_escaped(name, base, ".");
    tu_text_printf(name, "%s", field ? "." : "");
    add_escaped(name, field ? field : "", "./");
    tu_text_printf(name, ".%s", extension);
    return tu_text_string(name);
}

/* The others are in the members' names, the picture or the shard's classes. */
static bool needs_member(const tu_writer *writer, const tu_item *item, const char *field)
{
    return !tu_is_prepared_field(field) && !tu_is_told_by_place(writer, item, field) &&
           tu_choice_index("key|classes|class_ids|" TU_DATASET_ATTRIBUTES, field) < 0;
}

static bool add_field(const tar_writer *self, const tu_item *item, const tu_field *field)
{
    TU_SCOPE;
    const tu_tensor *tensor = field->tensor;
    const char *name = field->name;
    if (!needs_member(self->shards->writer, item, name) ||
        (strcmp(name, "size") == 0 && item->picture))
        return true;
    if (tensor->shape.rank == 0 && tensor->dtype == TU_I64 && strcmp(name, "label") == 0)
        return add_member(self, member_name(item->key, NULL, "cls"),
                          tu_string_bytes(tu_number_at(tensor, 0).text));
    if (tensor->shape.rank == 0 && tensor->dtype == TU_TEXT &&
        tu_is_plain_text(tu_text_at(tensor, 0)))
        return add_member(self, member_name(item->key, strcmp(name, "txt") ? name : NULL, "txt"),
                          tu_text_at(tensor, 0));
    return add_npy(self, member_name(item->key, strcmp(name, "x") ? name : NULL, "npy"),
                   tu_record_bare(field->tensor));
}

static bool add_classes(tar_writer *self, const tu_record *record)
{
    if (tu_has_same_classes(record, self->classes) &&
        tu_has_same_field(record, self->classes, TU_DATASET_ATTRIBUTES))
        return true;
    const tu_tensor *attributes = tu_record_get(record, TU_DATASET_ATTRIBUTES);
    tu_release(self->classes);
    self->classes = tu_retain(tu_classes_in(record));
    return self->classes &&
           (!attributes ||
            tu_record_set(self->classes, TU_DATASET_ATTRIBUTES, tu_tensor_copy(attributes))) &&
           add_npy(self, TU_TAR_CLASSES, self->classes);
}

/* A picture that is not written leaves its size. */
static bool add_picture(const tar_writer *self, const tu_item *item)
{
    if (item->picture)
        return add_member(self, member_name(item->key, NULL, item->extension),
                          tu_tensor_bytes(item->picture));
    const int64_t size[] = {item->height, item->width};
    return item->height == 0 || tu_record_get(item->record, "size") ||
           add_npy(self, member_name(item->key, "size", "npy"),
                   tu_record_bare(tu_tensor_from(TU_I64, TU_SHAPE(2), size)));
}

static bool put(tu_writer *writer, const tu_item *item)
{
    tar_writer *self = tu_state_of_part(writer, item->part, new_part);
    size_t members = item->picture || item->height > 0;
    for (size_t i = 0; i < item->record->fields.count; i++)
        members += needs_member(writer, item, item->record->fields.items[i].name);
    if (members == 0 || (strchr(item->key, '/') && tu_tar_is_meta(item->key)))
        return tu_fail(members ? "readers of tar shards pass over such a key"
                               : "it has nothing to write");
    if (!self || (!self->archive && !begin_file(self)) || !add_classes(self, item->record) ||
        !add_picture(self, item))
        return false;
    for (size_t i = 0; i < item->record->fields.count; i++) {
        if (!add_field(self, item, &item->record->fields.items[i]))
            return false;
    }
    self->shards->samples++;
    return !tu_shard_is_full(self->shards) || end_file(self);
}

static const tu_shards *end_part(tu_writer *writer, int64_t part)
{
    tar_writer *self = tu_state_of_part(writer, part, new_part);
    const bool ok = self && (!tu_shards_are_empty(self->shards) || begin_file(self)) &&
                    (!self->archive || end_file(self));
    return ok ? self->shards : NULL;
}

static bool finish(tu_writer *writer)
{
    return tu_shards_finish(writer, end_part);
}

const tu_writer_kind tu_tar_writer = {.name = "tar",
                                      .keeps_labels = true,
                                      .extensions = TU_TAR_EXTENSIONS,
                                      .open = open_tar,
                                      .survey = tu_shards_survey,
                                      .put = put,
                                      .finish = finish};
