#include "syntax/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "core/text.h"
#include "core/threads.h"
#include "io/bounds.h"
#include "io/bytes.h"
#include "io/unicode.h"

enum {
    END_SIZE = 22,
    LOCATOR_SIZE = 20,
    ENTRY_SIZE = 46,
    STORED = 0,
    ENCRYPTED_FLAG = 1,
    PIECE_SIZE = 4 << 20,
};

typedef struct {
    const tu_tensor *tensor;
    uLong *sums;
} checksum_job;

static bool checksum_piece(void *context, tu_range range)
{
    const checksum_job *job = context;
    const unsigned char *data = tu_tensor_bytes(job->tensor).data + range.begin;
    const size_t size = (size_t)(range.end - range.begin);
    job->sums[range.begin / PIECE_SIZE] = crc32_z(0, data, size);
    if (size == PIECE_SIZE)
        tu_buffer_evict(job->tensor->buffer, data, size);
    return true;
}

bool tu_zip_checksum(const tu_tensor *tensor, uint32_t *checksum)
{
    TU_SCOPE;
    const int64_t size = (int64_t)tu_tensor_size(tensor);
    checksum_job job = {tensor, tu_alloc((size_t)size / PIECE_SIZE + 1, sizeof *job.sums)};
    if (!job.sums || !tu_parallel_ranges(size, PIECE_SIZE, checksum_piece, &job))
        return false;
    for (int64_t at = 0; at < size; at += PIECE_SIZE)
        *checksum = (uint32_t)crc32_combine(*checksum, job.sums[at / PIECE_SIZE],
                                            (z_off_t)tu_min(PIECE_SIZE, size - at));
    return true;
}

static uint64_t number_at(tu_bytes header, size_t offset, size_t size)
{
    return tu_load_number(header.data + offset, size, false);
}

/* What follows an offset: nothing, if that is past the end. */
static tu_bytes after(tu_bytes bytes, uint64_t offset)
{
    return offset <= bytes.size ? (tu_bytes){bytes.data + offset, bytes.size - offset}
                                : (tu_bytes){bytes.data, 0};
}

static bool is_header(tu_bytes bytes, const char *magic, size_t size)
{
    return bytes.size >= size && tu_starts_with(bytes, magic, 4);
}

/* The end record is last but for a comment, whose size it gives. */
static bool find_end(tu_bytes file, size_t *end)
{
    for (size_t comment = 0; comment <= UINT16_MAX && comment + END_SIZE <= file.size; comment++) {
        *end = file.size - END_SIZE - comment;
        const tu_bytes record = after(file, *end);
        if (is_header(record, "PK\5\6", END_SIZE) && number_at(record, 20, 2) <= comment)
            return true;
    }
    return tu_fail("the zip file is cut short");
}

tu_bytes tu_zip_comment(tu_bytes file)
{
    size_t end = 0;
    return after(file, find_end(file, &end) ? end + END_SIZE : file.size);
}

/* Members that overlap could unpack the same bytes any number of times. */
static bool members_fit(tu_bytes directory, uint64_t room)
{
    while (directory.size > 0) {
        TU_SCOPE;
        tu_zip_member member;
        if (!tu_zip_next(&directory, &member))
            return false;
        if (member.packed_size > room)
            return tu_fail("the zip file is damaged: its members overlap, or do not fit in it");
        room -= member.packed_size;
    }
    return true;
}

bool tu_zip_directory(tu_bytes file, tu_bytes *directory)
{
    size_t end = 0;
    if (!find_end(file, &end))
        return false;
    uint64_t size = number_at(after(file, end), 12, 4);
    uint64_t start = number_at(after(file, end), 16, 4);
    const tu_bytes locator = after(file, end >= LOCATOR_SIZE ? end - LOCATOR_SIZE : file.size);
    if (is_header(locator, "PK\6\7", LOCATOR_SIZE)) {
        end = number_at(locator, 8, 8);
        if (!is_header(after(file, end), "PK\6\6", TU_ZIP64_END_SIZE))
            return tu_fail("the zip directory is damaged");
        size = number_at(after(file, end), 40, 8);
        start = number_at(after(file, end), 48, 8);
    }
    if (start > end || size != end - start)
        return tu_fail("the zip directory is damaged");
    *directory = (tu_bytes){file.data + start, size};
    return members_fit(*directory, start);
}

/* Each number that was too large for its place follows in the zip64 extra field. */
static void read_large_numbers(tu_bytes extra, tu_zip_member *member)
{
    while (extra.size >= 4 && number_at(extra, 0, 2) != TU_ZIP64_EXTRA)
        extra = after(extra, 4 + number_at(extra, 2, 2));
    extra = after(extra, 4);
    uint64_t *const numbers[] = {&member->size, &member->packed_size, &member->offset};
    for (size_t i = 0; i < TU_COUNT(numbers) && extra.size >= 8; i++) {
        if (*numbers[i] == UINT32_MAX) {
            *numbers[i] = number_at(extra, 0, 8);
            extra = after(extra, 8);
        }
    }
}

/* Names are in DOS's code page unless a flag says UTF-8; but many programs write that without the
 * flag, so a name that can be UTF-8 is taken as such. */
static const char *decoded_name(tu_bytes stored)
{
    if (!tu_is_utf8(stored) && !tu_decode_from("CP437", stored, &stored))
        return NULL;
    return tu_sprintf("%.*s", (int)stored.size, (const char *)stored.data);
}

bool tu_zip_next(tu_bytes *directory, tu_zip_member *member)
{
    const tu_bytes entry = *directory;
    if (!is_header(entry, "PK\1\2", ENTRY_SIZE))
        return tu_fail("the zip directory is damaged");
    const size_t name_size = number_at(entry, 28, 2);
    const size_t extra_size = number_at(entry, 30, 2);
    const size_t size = ENTRY_SIZE + name_size + extra_size + number_at(entry, 32, 2);
    if (size > entry.size)
        return tu_fail("the zip directory is damaged");
    const tu_bytes name = {entry.data + ENTRY_SIZE, name_size};
    *member = (tu_zip_member){
        .name = decoded_name(name),
        .stored_name = name,
        .flags = (unsigned)number_at(entry, 8, 2),
        .method = (unsigned)number_at(entry, 10, 2),
        .checksum = (uint32_t)number_at(entry, 16, 4),
        .packed_size = number_at(entry, 20, 4),
        .size = number_at(entry, 24, 4),
        .offset = number_at(entry, 42, 4),
    };
    read_large_numbers((tu_bytes){entry.data + ENTRY_SIZE + name_size, extra_size}, member);
    *directory = after(entry, size);
    return member->name;
}

static tu_tensor *packed_bytes(const tu_tensor *file, const tu_zip_member *member)
{
    const tu_bytes header = after(tu_tensor_bytes(file), member->offset);
    if (!is_header(header, "PK\3\4", TU_ZIP_LOCAL_HEADER_SIZE))
        return tu_fail_null("its zip header is damaged");
    const size_t name_size = number_at(header, 26, 2);
    const tu_bytes name = after(header, TU_ZIP_LOCAL_HEADER_SIZE);
    const tu_bytes data = after(name, name_size + number_at(header, 28, 2));
    if (name_size != member->stored_name.size ||
        !tu_starts_with(name, (const char *)member->stored_name.data, name_size) ||
        member->packed_size > data.size)
        return tu_fail_null("its zip header is damaged");
    return tu_tensor_over(file->buffer, data.data, TU_U8, 1,
                          TU_SHAPE((int64_t)member->packed_size));
}

static tu_tensor *inflated(const tu_tensor *packed, uint64_t size)
{
    if (size / TU_MOST_DEFLATE_RATIO > (uint64_t)packed->count)
        return tu_fail_null("it is damaged: too short for the size that it claims");
    tu_tensor *plain = tu_tensor_new(TU_U8, TU_SHAPE((int64_t)size));
    if (!plain)
        return NULL;
    z_stream inflater = {.next_in = packed->data, .next_out = plain->data};
    if (inflateInit2(&inflater, -MAX_WBITS) != Z_OK)
        return tu_out_of_memory(sizeof inflater);
    int status = Z_OK;
    while (status == Z_OK) {
        inflater.avail_in = (uInt)tu_min(packed->count - (int64_t)inflater.total_in, INT32_MAX);
        inflater.avail_out = (uInt)tu_min(plain->count - (int64_t)inflater.total_out, INT32_MAX);
        status = inflate(&inflater, Z_NO_FLUSH);
    }
    const bool is_whole = status == Z_STREAM_END && inflater.total_out == size;
    inflateEnd(&inflater);
    if (status == Z_MEM_ERROR)
        return tu_out_of_memory(1U << MAX_WBITS);
    return is_whole ? plain : tu_fail_null("its compressed data is damaged");
}

tu_tensor *tu_zip_contents(const tu_tensor *file, const tu_zip_member *member)
{
    if (member->flags & ENCRYPTED_FLAG)
        return tu_fail_null("it is encrypted");
    if (member->method != STORED && member->method != Z_DEFLATED)
        return tu_fail_null(
            "zip method %u is not supported, only stored and deflated; unzip it and zip it again",
            member->method);
    tu_tensor *bytes = packed_bytes(file, member);
    if (bytes && member->method == Z_DEFLATED)
        bytes = inflated(bytes, member->size);
    uint32_t checksum = 0;
    if (!bytes || !tu_zip_checksum(bytes, &checksum))
        return NULL;
    return checksum == member->checksum ? bytes
                                        : tu_fail_null("it is damaged: its checksum is wrong");
}
