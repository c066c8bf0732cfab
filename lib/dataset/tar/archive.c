#include "dataset/tar/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <string.h>

#include "core/library.h"
#include "core/text.h"
#include "io/bounds.h"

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

enum { CHUNK = 1 << 20, BLOCK = 512 };

struct tu_tar_archive {
    tu_object object;
    tu_input *input;
    tu_buffer *mapping; /* Of the whole file, if members can be views of it. */
    size_t lent;        /* Bytes of the input that the library is reading. */
    bool input_failed;
    struct archive *archive;
    struct archive_entry *entry; /* One whose data is yet to be read. */
    bool is_done;
    bool has_tail;
    int64_t count; /* Of the headers so far. */
};

static void take_back_input(tu_tar_archive *self)
{
    tu_input_advance(self->input, self->lent);
    self->lent = 0;
}

static la_ssize_t lend_input(struct archive *archive, void *state, const void **data)
{
    (void)archive;
    tu_tar_archive *self = state;
    take_back_input(self);
    tu_bytes bytes = {0};
    self->input_failed = !tu_input_peek(self->input, 1, &bytes);
    self->lent = (size_t)tu_min((int64_t)bytes.size, CHUNK);
    *data = bytes.data;
    return self->input_failed ? ARCHIVE_FATAL : (la_ssize_t)self->lent;
}

static bool give_up(tu_tar_archive *self)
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
    tu_tar_archive *self = object;
    if (self->archive)
        tar.archive_read_free(self->archive);
    tu_release(self->input);
    tu_release(self->mapping);
}

tu_tar_archive *tu_tar_open(tu_input *input)
{
    tu_tar_archive *self =
        input && tu_library_load(&tar_library) ? tu_object_new(sizeof *self, destroy) : NULL;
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
static bool read_header(tu_tar_archive *self)
{
    const int status = tar.archive_read_next_header(self->archive, &self->entry);
    self->count++;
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
    self->has_tail = true;
    return true;
}

static const char *plain_name(const char *name)
{
    while (name && strncmp(name, "./", 2) == 0)
        name += 2;
    return name;
}

bool tu_tar_peek(tu_tar_archive *self, tu_tar_member *member)
{
    *member = (tu_tar_member){0};
    if (!self->is_done && !self->entry && !read_header(self))
        return false;
    if (self->is_done)
        return true;
    const char *name = plain_name(tar.archive_entry_pathname(self->entry));
    const char *target = plain_name(tar.archive_entry_hardlink(self->entry));
    const mode_t mode = tar.archive_entry_filetype(self->entry);
    const tu_tar_type type = target             ? TU_TAR_HARD_LINK
                             : mode == AE_IFREG ? TU_TAR_FILE
                             : mode == AE_IFDIR ? TU_TAR_FOLDER
                                                : TU_TAR_SPECIAL;
    *member = (tu_tar_member){name ? name : "", type, target, self->count - 1};
    return true;
}

void tu_tar_pass(tu_tar_archive *self)
{
    self->entry = NULL;
}

static bool lies_in_mapping(const tu_tar_archive *self, const void *data, int64_t size)
{
    const uintptr_t offset = self->mapping ? (uintptr_t)data - (uintptr_t)self->mapping->data : 0;
    return self->mapping && offset <= self->mapping->size &&
           (uint64_t)size <= self->mapping->size - offset;
}

/* bzip2, xz and zstd can pack almost any size into a few bytes. Where the file's size is not known,
 * only what has been unpacked so far can be judged. */
static bool check_growth(tu_tar_archive *self, int64_t claimed, int64_t unpacked)
{
    const bool ok = self->mapping
                        ? tu_check_unpacked(claimed, (int64_t)self->mapping->size)
                        : tu_check_unpacked(unpacked, tar.archive_filter_bytes(self->archive, -1));
    self->is_done |= !ok;
    return ok;
}

tu_tensor *tu_tar_take(tu_tar_archive *self)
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

bool tu_tar_check_end(tu_tar_archive *self)
{
    const bool has_tail = self->has_tail;
    self->has_tail = false;
    return !has_tail || tu_fail("data that is no tar file follows the end of one");
}

/* Members have no checksums, so damage in gzip data shows only after samples have gone out. */
bool tu_tar_settle(tu_tar_archive *self, bool ok)
{
    if (ok) {
        take_back_input(self);
        tu_input_mark_used(self->input);
    } else if (self->is_done) {
        (void)tu_input_verify_used(self->input);
    }
    return ok;
}
