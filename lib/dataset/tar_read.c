#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <string.h>

#include "core/library.h"
#include "core/log.h"
#include "dataset/loading.h"
#include "dataset/splits.h"
#include "dataset/tar.h"
#include "format/bounds.h"
#include "format/reader.h"
#include "op/box/carried.h"

#define ARCHIVE_FUNCTIONS(X)                                                                       \
    X(archive_read_new)                                                                            \
    X(archive_read_free)                                                                           \
    X(archive_read_support_format_tar)                                                             \
    X(archive_read_support_filter_bzip2)                                                           \
    X(archive_read_support_filter_xz)                                                              \
    X(archive_read_support_filter_zstd)                                                            \
    X(archive_read_set_format_option)                                                              \
    X(archive_read_open)                                                                           \
    X(archive_read_next_header)                                                                    \
    X(archive_read_header_position)                                                                \
    X(archive_read_data_block)                                                                     \
    X(archive_filter_bytes)                                                                        \
    X(archive_errno)                                                                               \
    X(archive_error_string)                                                                        \
    X(archive_entry_pathname)                                                                      \
    X(archive_entry_hardlink)                                                                      \
    X(archive_entry_filetype)                                                                      \
    X(archive_entry_size)
TU_LIBRARY(tar, TU_SONAME_ARCHIVE, ARCHIVE_FUNCTIONS);

enum { CHUNK = 1 << 20, BLOCK = 512, MAGIC_AT = 257 };

typedef struct {
    tu_object object;
    tu_input *input;
    tu_buffer *mapping; /* Of the whole file, if members can be views of it. */
    size_t lent;        /* Bytes of the input that the library is reading. */
    bool input_failed;
    struct archive *archive;
    struct archive_entry *entry; /* One whose data is yet to be read. */
    bool is_done;
    tu_record *classes;
} cursor;

bool tu_is_tar_name(const char *name)
{
    const char *packed = strstr(name, ".tar.");
    return tu_has_extension(name, TU_TAR_EXTENSIONS) ||
           (packed && tu_is_any_of(packed + 5, "bz2|xz|zst"));
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    if (dataset->entries)
        return tu_dataset_has_shards(dataset, tu_is_tar_name);
    return tu_is_tar_name(dataset->source) ||
           (head.size > MAGIC_AT + 5 && memcmp(head.data + MAGIC_AT, "ustar", 5) == 0);
}

static void take_back_input(cursor *self)
{
    tu_input_advance(self->input, self->lent);
    self->lent = 0;
}

static la_ssize_t lend_input(struct archive *archive, void *state, const void **data)
{
    (void)archive;
    cursor *self = state;
    take_back_input(self);
    tu_bytes bytes = {0};
    self->input_failed = !tu_input_peek(self->input, 1, &bytes);
    self->lent = (size_t)tu_min((int64_t)bytes.size, CHUNK);
    *data = bytes.data;
    return self->input_failed ? ARCHIVE_FATAL : (la_ssize_t)self->lent;
}

static bool give_up(cursor *self)
{
    self->is_done = true;
    if (self->input_failed)
        return false;
    if (tar.archive_errno(self->archive) == ENOMEM)
        return tu_fail_fatal("out of memory");
    const char *reason = tar.archive_error_string(self->archive);
    if (!reason || strcasestr(reason, "truncated"))
        return tu_input_cut_short(self->input);
    return tu_fail("bad tar file: %s", reason);
}

static void destroy(void *object)
{
    cursor *self = object;
    if (self->archive)
        tar.archive_read_free(self->archive);
    tu_release(self->input);
    tu_release(self->mapping);
    tu_release(self->classes);
}

static void *enter(const tu_dataset *dataset, const tu_sample *file, tu_input *input)
{
    (void)dataset;
    (void)file;
    cursor *self = tu_library_load(&tar_library) ? tu_object_new(sizeof *self, destroy) : NULL;
    if (!self)
        return NULL;
    self->input = tu_retain(input);
    const tu_tensor *start = tu_input_is_mapped(input) ? tu_input_take(input, 0) : NULL;
    self->mapping = start ? tu_retain(start->buffer) : NULL;
    self->archive = tar.archive_read_new();
    if (!self->archive)
        return tu_out_of_memory(sizeof *self);
    tar.archive_read_support_format_tar(self->archive);
    /* Else all but the first of joined archives would vanish, and gzip's checksum go unread. */
    tar.archive_read_set_format_option(self->archive, "tar", "read_concatenated_archives", "1");
    tar.archive_read_support_filter_bzip2(self->archive);
    tar.archive_read_support_filter_xz(self->archive);
    tar.archive_read_support_filter_zstd(self->archive);
    return tar.archive_read_open(self->archive, self, NULL, lend_input, NULL) == ARCHIVE_OK ||
                   give_up(self)
               ? self
               : NULL;
}

/* Leaves no entry at the end. A file without the closing blocks may have lost members. */
static bool read_header(cursor *self)
{
    const int status = tar.archive_read_next_header(self->archive, &self->entry);
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
        return true;
    self->entry = NULL;
    self->is_done = true;
    const int64_t passed = tar.archive_filter_bytes(self->archive, 0) -
                           tar.archive_read_header_position(self->archive);
    if (status == ARCHIVE_EOF)
        return passed > 0 || tu_input_cut_short(self->input);
    if (status != ARCHIVE_RETRY || passed <= BLOCK)
        return give_up(self);
    tu_warn("data that is no tar file follows the end of one, and is not read");
    return true;
}

static bool lies_in_mapping(const cursor *self, const void *data, int64_t size)
{
    const uintptr_t offset = self->mapping ? (uintptr_t)data - (uintptr_t)self->mapping->data : 0;
    return self->mapping && offset <= self->mapping->size &&
           (uint64_t)size <= self->mapping->size - offset;
}

/* bzip2, xz and zstd can pack almost any size into a few bytes. Where the file's size is not known,
 * only what has been unpacked so far can be judged. */
static bool check_growth(cursor *self, int64_t claimed, int64_t unpacked)
{
    const bool ok = self->mapping
                        ? tu_check_unpacked(claimed, (int64_t)self->mapping->size)
                        : tu_check_unpacked(unpacked, tar.archive_filter_bytes(self->archive, -1));
    self->is_done |= !ok;
    return ok;
}

static tu_tensor *read_member(cursor *self)
{
    const int64_t size = tar.archive_entry_size(self->entry);
    tu_text *copy = tu_text_new();
    self->entry = NULL;
    while (copy && (int64_t)copy->length < size && tu_text_string(copy)) {
        if (!check_growth(self, size, (int64_t)copy->length))
            return NULL;
        const void *data = NULL;
        size_t length = 0;
        la_int64_t offset = 0;
        const int status = tar.archive_read_data_block(self->archive, &data, &length, &offset);
        if (status < 0) {
            give_up(self);
            return NULL;
        }
        if (status == ARCHIVE_EOF || offset != (int64_t)copy->length)
            return tu_fail_null("sparse members are not read");
        if (offset == 0 && (int64_t)length == size && lies_in_mapping(self, data, size))
            return tu_tensor_over(self->mapping, data, TU_U8, 1, TU_SHAPE(size));
        tu_text_add(copy, data, length);
    }
    const char *bytes = copy ? tu_text_string(copy) : NULL;
    return bytes ? tu_tensor_from(TU_U8, TU_SHAPE(size), bytes) : NULL;
}

static bool read_classes(cursor *self)
{
    const tu_tensor *bytes = read_member(self);
    tu_release(self->classes);
    self->classes = bytes ? tu_retain(tu_decode_record(bytes)) : NULL;
    return self->classes || tu_fail_in(TU_TAR_CLASSES);
}

/* The dot that ends the key; NULL for a member that is part of no sample. */
static const char *find_dot(struct archive_entry *entry, const char *name)
{
    const char *base = tu_base_name(name);
    if (tu_tar_is_meta(name) || *base == '.' || tar.archive_entry_filetype(entry) == AE_IFDIR)
        return NULL;
    if (tar.archive_entry_filetype(entry) == AE_IFREG && !tar.archive_entry_hardlink(entry))
        return strchr(base, '.');
    tu_warn("left out %s, which is a link or a device", name);
    return NULL;
}

static const char *member_name(const cursor *self)
{
    const char *name = tar.archive_entry_pathname(self->entry);
    for (name = name ? name : ""; strncmp(name, "./", 2) == 0;)
        name += 2;
    return name;
}

/* A packed sample has its members' bytes, in fields named by their extensions with the dot. */
static bool add_member(cursor *self, tu_record **packed, bool *is_whole)
{
    const char *name = member_name(self);
    const bool is_classes = strcmp(name, TU_TAR_CLASSES) == 0;
    const char *dot = find_dot(self->entry, name);
    const char *key = dot ? tu_tar_unescape(name, (size_t)(dot - name)) : "";
    const char *current = *packed ? tu_record_key(*packed) : key;
    if (!key || !current)
        return false;
    *is_whole = *packed && (is_classes || (dot && strcmp(key, current) != 0));
    if (*is_whole || is_classes)
        return *is_whole || read_classes(self);
    if (!dot) {
        self->entry = NULL;
        return true;
    }
    if (!*packed) {
        *packed = tu_record_new();
        if (!*packed || !tu_record_set(*packed, "key", tu_tensor_string(key)) ||
            (self->classes && !tu_add_fields(*packed, self->classes)))
            return false;
    }
    const char *extension = tu_copy_string(dot, strlen(dot));
    return tu_record_add(*packed, extension, read_member(self)) || tu_fail_in("%s", key);
}

static bool read_sample(cursor *self, tu_record **packed)
{
    for (bool is_whole = false; !is_whole && !self->is_done;) {
        if ((!self->entry && !read_header(self)) ||
            (self->entry && !add_member(self, packed, &is_whole)))
            return false;
    }
    return true;
}

static bool note_part(tu_record *packed)
{
    const tu_tensor *member = tu_record_get(packed, "." TU_SPLIT ".txt");
    if (!member || !tu_is_plain_text(tu_tensor_bytes(member)))
        return true;
    const char *name = tu_copy_string(member->data, tu_tensor_size(member));
    return name && tu_record_remove(packed, "." TU_SPLIT ".txt") &&
           tu_record_set(packed, TU_SPLIT, tu_tensor_string(name));
}

/* Members have no checksums, so damage in gzip data shows only after samples have gone out. */
static bool unpack(void *state, tu_record **packed)
{
    cursor *self = state;
    if (!read_sample(self, packed)) {
        if (self->is_done)
            (void)tu_input_verify_used(self->input);
        return false;
    }
    take_back_input(self);
    tu_input_mark_used(self->input);
    return !*packed || note_part(*packed);
}

/* Adds the classes that a shard starts with. */
static bool note_classes(tu_classes *classes, const char *path)
{
    TU_SCOPE;
    tu_input *input = tu_input_open(path, NULL);
    cursor *self = input ? enter(NULL, NULL, input) : NULL;
    if (!self || !read_header(self))
        return false;
    if (!self->entry || strcmp(member_name(self), TU_TAR_CLASSES) != 0)
        return true;
    if (!read_classes(self) || !tu_record_get(self->classes, "classes"))
        return self->classes;
    const tu_classes *own = tu_classes_of_record(self->classes);
    return own && tu_classes_merge(classes, own, NULL);
}

/* A shard that is bad fails in its turn. */
static bool open_tar(tu_dataset *dataset)
{
    tu_classes *classes = tu_classes_new();
    if (!classes || !tu_dataset_list_shards(dataset, tu_is_tar_name))
        return false;
    if (dataset->pipe || dataset->options->classes)
        return true;
    for (size_t i = 0; i < dataset->samples->count; i++) {
        const char *path = dataset->samples->items[i].path;
        if (tu_is_file(path) && !note_classes(classes, path) &&
            tu_last_error()->kind != TU_ERROR_DATA)
            return tu_fail_in("%s", path);
    }
    dataset->classes = classes->list.count > 0 ? classes : NULL;
    return true;
}

const tu_dataset_kind tu_tar_kind = {.matches = matches,
                                     .open = open_tar,
                                     .enter = enter,
                                     .unpack = unpack,
                                     .load = tu_tar_load,
                                     .has_splits = true,
                                     .has_masks = true};
