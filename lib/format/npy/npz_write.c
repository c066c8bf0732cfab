/* Writes .npz. Members are stored and aligned, so that a reader can map them. Knowing each size
 * and checksum beforehand, it neither seeks nor copies. */
#include "core/log.h"
#include "core/stored.h"
#include "format/npy/header.h"
#include "format/npy/npz.h"
#include "io/binary.h"
#include "io/unicode.h"
#include "syntax/zip.h"

enum {
    ALIGNMENT = 64,
    PLAIN_VERSION = 20,
    ZIP64_VERSION = 45,
    MADE_ON_UNIX = 3 << 8,
    FILE_MODE = 0100644,
    UTF8_FLAG = 1 << 11,
    FIRST_DATE = 0x21, /* 1980-01-01: the same record always gives the same bytes. */
    PADDING_EXTRA = 0xD935,
    LONGEST_NAME = UINT16_MAX - 4,
};

typedef struct {
    tu_output *output;
    tu_text *directory;
    uint64_t written;
} archive;

static void add_sizes(tu_text *header, const tu_zip_member *entry)
{
    tu_add_number(header, entry->size, 8);
    tu_add_number(header, entry->size, 8);
}

/* What a member's two headers share. */
static void add_description(tu_text *header, const tu_zip_member *entry, size_t extra_size)
{
    const bool needs_zip64 = entry->size >= UINT32_MAX || entry->offset >= UINT32_MAX;
    tu_add_number(header, needs_zip64 ? ZIP64_VERSION : PLAIN_VERSION, 2);
    tu_add_number(header, UTF8_FLAG, 2);
    tu_add_number(header, 0, 4); /* Method and time. */
    tu_add_number(header, FIRST_DATE, 2);
    tu_add_number(header, entry->checksum, 4);
    tu_add_number(header, entry->size < UINT32_MAX ? entry->size : UINT32_MAX, 4);
    tu_add_number(header, entry->size < UINT32_MAX ? entry->size : UINT32_MAX, 4);
    tu_add_number(header, strlen(entry->name), 2);
    tu_add_number(header, extra_size, 2);
}

/* Numbers too large for their places go in an extra field. */
static tu_text *zip64_extra(const tu_zip_member *entry, bool with_offset)
{
    const bool is_large = entry->size >= UINT32_MAX;
    const bool is_far = with_offset && entry->offset >= UINT32_MAX;
    tu_text *extra = tu_text_new();
    if (!extra || !(is_large || is_far))
        return extra;
    tu_add_number(extra, TU_ZIP64_EXTRA, 2);
    tu_add_number(extra, 16U * is_large + 8U * is_far, 2);
    if (is_large)
        add_sizes(extra, entry);
    if (is_far)
        tu_add_number(extra, entry->offset, 8);
    return tu_text_string(extra) ? extra : NULL;
}

static tu_text *local_header(const tu_zip_member *entry)
{
    static const char zeros[ALIGNMENT];
    tu_text *header = tu_text_new();
    const tu_text *extra = zip64_extra(entry, false);
    if (!header || !extra)
        return NULL;
    const size_t unpadded = TU_ZIP_LOCAL_HEADER_SIZE + strlen(entry->name) + extra->length + 6;
    const size_t padding = -(entry->offset + unpadded) % ALIGNMENT;
    tu_text_add(header, "PK\3\4", 4);
    add_description(header, entry, extra->length + 6 + padding);
    tu_text_add(header, entry->name, strlen(entry->name));
    tu_text_add(header, extra->data, extra->length);
    tu_add_number(header, PADDING_EXTRA, 2);
    tu_add_number(header, 2 + padding, 2);
    tu_add_number(header, ALIGNMENT, 2);
    tu_text_add(header, zeros, padding);
    return header;
}

static bool list_member(tu_text *directory, const tu_zip_member *entry)
{
    const tu_text *extra = zip64_extra(entry, true);
    if (!extra)
        return false;
    tu_text_add(directory, "PK\1\2", 4);
    tu_add_number(directory, MADE_ON_UNIX | ZIP64_VERSION, 2);
    add_description(directory, entry, extra->length);
    tu_add_number(directory, 0, 8); /* Comment, disk, and attributes other than Unix's. */
    tu_add_number(directory, FILE_MODE, 2);
    tu_add_number(directory, entry->offset < UINT32_MAX ? entry->offset : UINT32_MAX, 4);
    tu_text_add(directory, entry->name, strlen(entry->name));
    tu_text_add(directory, extra->data, extra->length);
    return true;
}

static bool add_to_checksum(void *checksum, tu_tensor *slab, const tu_section *section)
{
    (void)section;
    return tu_zip_checksum(slab, checksum);
}

static bool write_member(archive *self, const tu_field *field)
{
    TU_SCOPE;
    /* Its checksum comes first. */
    const tu_tensor *tensor = tu_seekable(field->tensor);
    if (!tensor)
        return false;
    const tu_text *npy = tu_npy_plain_header(tensor, &tensor->shape, 0);
    const tu_tensor *head =
        npy ? tu_tensor_from(TU_U8, TU_SHAPE((int64_t)npy->length), npy->data) : NULL;
    tu_zip_member entry = {.name = tu_sprintf("%s.npy", field->name), .offset = self->written};
    if (!head || !entry.name || !tu_zip_checksum(head, &entry.checksum) ||
        !tu_each_slab(tensor, NULL, add_to_checksum, &entry.checksum))
        return false;
    entry.size = tu_tensor_size(head) + tu_tensor_size(tensor);
    const tu_text *header = local_header(&entry);
    if (!header)
        return false;
    self->written += header->length + entry.size;
    return tu_output_text(self->output, header) && tu_output_tensor(self->output, head) &&
           tu_output_tensor(self->output, tensor) && list_member(self->directory, &entry);
}

static void add_zip64_end(tu_text *end, uint64_t members, uint64_t size, uint64_t offset)
{
    tu_text_add(end, "PK\6\6", 4);
    tu_add_number(end, TU_ZIP64_END_SIZE - 12, 8);
    tu_add_number(end, MADE_ON_UNIX | ZIP64_VERSION, 2);
    tu_add_number(end, ZIP64_VERSION, 2);
    tu_add_number(end, 0, 8); /* Disk numbers. */
    tu_add_number(end, members, 8);
    tu_add_number(end, members, 8);
    tu_add_number(end, size, 8);
    tu_add_number(end, offset, 8);
    tu_text_add(end, "PK\6\7", 4);
    tu_add_number(end, 0, 4);
    tu_add_number(end, offset + size, 8);
    tu_add_number(end, 1, 4); /* The number of disks. */
}

static void add_comment(tu_text *end, const tu_text *metadata)
{
    const size_t size = metadata ? strlen(TU_NPZ_METADATA) + metadata->length : 0;
    if (metadata && size > UINT16_MAX)
        tu_warn(".npz has no room for %zu bytes of metadata; .safetensors and .npys keep it",
                metadata->length);
    const bool is_kept = metadata && size <= UINT16_MAX;
    tu_add_number(end, is_kept ? size : 0, 2);
    if (is_kept)
        tu_text_printf(end, TU_NPZ_METADATA "%s", metadata->data);
}

static bool write_directory(const archive *self, const tu_record *record)
{
    const uint64_t members = record->fields.count;
    tu_text *end = self->directory;
    const uint64_t size = end->length;
    if (members >= UINT16_MAX || self->written + size >= UINT32_MAX)
        add_zip64_end(end, members, size, self->written);
    tu_text_add(end, "PK\5\6", 4);
    tu_add_number(end, 0, 4); /* Disk numbers. */
    tu_add_number(end, members < UINT16_MAX ? members : UINT16_MAX, 2);
    tu_add_number(end, members < UINT16_MAX ? members : UINT16_MAX, 2);
    tu_add_number(end, size < UINT32_MAX ? size : UINT32_MAX, 4);
    tu_add_number(end, self->written < UINT32_MAX ? self->written : UINT32_MAX, 4);
    add_comment(end, record->metadata);
    return tu_output_text(self->output, end);
}

bool tu_npz_write(tu_output *output, const tu_record *record)
{
    const tu_field *fields = record->fields.items;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_bytes name = tu_string_bytes(fields[i].name);
        if (name.size > LONGEST_NAME || !tu_is_utf8(name))
            return tu_fail(".npz cannot hold the name of field '%.60s'; use tfield --rename",
                           fields[i].name);
    }
    archive self = {output, tu_text_new(), 0};
    for (size_t i = 0; self.directory && i < record->fields.count; i++) {
        if (!write_member(&self, &fields[i]))
            return false;
    }
    return self.directory && write_directory(&self, record);
}
