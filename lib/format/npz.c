/* Reads .npz, a zip of .npy files, through minizip. */
#include "format/npz.h"

#include <unzip.h>

#include "core/library.h"
#include "core/threads.h"
#include "format/binary.h"
#include "format/formats.h"
#include "format/npy_header.h"
#include "format/reader.h"

/* clang-format off */
#define UNZIP_FUNCTIONS(X) \
    X(unzClose) X(unzCloseCurrentFile) X(unzGetCurrentFileInfo64) \
    X(unzGetCurrentFileZStreamPos64) X(unzGetGlobalInfo64) X(unzGoToNextFile) X(unzOpen2_64) \
    X(unzOpenCurrentFile) X(unzReadCurrentFile)
/* clang-format on */
TU_LIBRARY(lib, TU_SONAME_MINIZIP, UNZIP_FUNCTIONS);

enum { PIECE_SIZE = 4 << 20, ENCRYPTED_FLAG = 1 };

typedef struct {
    tu_object object;
    const tu_tensor *bytes;
    tu_memory_file file;
    unzFile zip;
} archive;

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

static void *open_memory(void *file, const void *name, int mode)
{
    (void)name;
    (void)mode;
    return file;
}

static uLong read_memory(void *unused, void *file, void *to, uLong size)
{
    (void)unused;
    return tu_memory_read(file, to, size);
}

static ZPOS64_T tell_memory(void *unused, void *file)
{
    (void)unused;
    return ((tu_memory_file *)file)->position;
}

static long seek_memory(void *unused, void *file, ZPOS64_T offset, int origin)
{
    (void)unused;
    const int whence = origin == ZLIB_FILEFUNC_SEEK_SET   ? SEEK_SET
                       : origin == ZLIB_FILEFUNC_SEEK_END ? SEEK_END
                                                          : SEEK_CUR;
    return tu_memory_seek(file, offset, whence) ? 0 : -1;
}

static int report_success(void *unused, void *stream)
{
    (void)unused;
    (void)stream;
    return 0;
}

static void destroy(void *object)
{
    lib.unzClose(((archive *)object)->zip);
}

static archive *open_archive(const tu_tensor *bytes)
{
    archive *self = tu_library_load(&lib_library) ? tu_object_new(sizeof *self, destroy) : NULL;
    if (!self)
        return NULL;
    self->bytes = bytes;
    self->file.bytes = tu_tensor_bytes(bytes);
    zlib_filefunc64_def memory = {open_memory, read_memory,    NULL,           tell_memory,
                                  seek_memory, report_success, report_success, &self->file};
    self->zip = lib.unzOpen2_64("", &memory);
    return self->zip ? self : tu_fail_null("the zip file is cut short or damaged");
}

static tu_tensor *stored_bytes(const archive *self, const unz_file_info64 *info)
{
    const uint64_t start = lib.unzGetCurrentFileZStreamPos64(self->zip);
    const uint64_t size = tu_tensor_size(self->bytes);
    if (start > size || info->uncompressed_size > size - start)
        return tu_fail_null("it runs past the end of the file");
    return tu_tensor_view(self->bytes, (int64_t)start, TU_SHAPE((int64_t)info->uncompressed_size));
}

static tu_tensor *inflated_bytes(const archive *self, const unz_file_info64 *info)
{
    if (info->uncompressed_size / TU_MOST_DEFLATE_RATIO > tu_tensor_size(self->bytes))
        return tu_fail_null("the file is too short for the size that it claims");
    tu_tensor *bytes = tu_tensor_new(TU_U8, TU_SHAPE((int64_t)info->uncompressed_size));
    for (int64_t done = 0; bytes && done < bytes->count;) {
        const int got = lib.unzReadCurrentFile(self->zip, (char *)bytes->data + done,
                                               (unsigned)tu_min(PIECE_SIZE, bytes->count - done));
        if (got <= 0)
            return tu_fail_null("its compressed data is damaged");
        done += got;
    }
    return bytes;
}

/* A stored member is used where it lies. minizip checks the sum only of what it has read itself. */
static tu_tensor *member_bytes(const archive *self, const unz_file_info64 *info)
{
    const bool is_stored = info->compression_method == 0;
    if (info->flag & ENCRYPTED_FLAG)
        return tu_fail_null("it is encrypted");
    if (!is_stored && info->compression_method != Z_DEFLATED)
        return tu_fail_null("zip method %lu is not supported, only stored and deflated",
                            info->compression_method);
    if (lib.unzOpenCurrentFile(self->zip) != UNZ_OK)
        return tu_fail_null("its zip header is damaged");
    tu_tensor *bytes = (is_stored ? stored_bytes : inflated_bytes)(self, info);
    uint32_t checksum = 0;
    if (!bytes || (is_stored && !tu_zip_checksum(bytes, &checksum)))
        return NULL;
    if (lib.unzCloseCurrentFile(self->zip) != UNZ_OK || (is_stored && checksum != info->crc))
        return tu_fail_null("it is damaged: its checksum is wrong");
    return bytes;
}

static bool add_member(tu_record *record, const char *file, const tu_tensor *bytes)
{
    if (!bytes)
        return false;
    const char *dot = strrchr(file, '.');
    if (!tu_starts_with(tu_tensor_bytes(bytes), TU_NPY_MAGIC, TU_NPY_MAGIC_SIZE))
        return dot && strcmp(dot, ".pkl") == 0
                   ? tu_fail("a pickle, which is never read; save as .safetensors or .npz")
                   : tu_fail("not a .npy file, so this zip is no .npz");
    const tu_record *member = tu_decode_record(bytes);
    const int stem = (int)(dot && strcmp(dot, ".npy") == 0 ? (size_t)(dot - file) : strlen(file));
    for (size_t i = 0; member && i < member->fields.count; i++) {
        const tu_field *field = &member->fields.items[i];
        const char *name = member->is_bare ? tu_sprintf("%.*s", stem, file)
                                           : tu_sprintf("%.*s/%s", stem, file, field->name);
        if (!name || !tu_record_add(record, name, field->tensor))
            return false;
    }
    return member;
}

static bool read_member(const archive *self, tu_record *record)
{
    TU_SCOPE;
    unz_file_info64 info;
    char name[UINT16_MAX + 1];
    if (lib.unzGetCurrentFileInfo64(self->zip, &info, name, UINT16_MAX, NULL, 0, NULL, 0) != UNZ_OK)
        return tu_fail("the zip directory is damaged");
    name[info.size_filename] = '\0';
    const bool is_folder = info.size_filename > 0 && name[info.size_filename - 1] == '/';
    if (is_folder || strncmp(name, "__MACOSX/", 9) == 0)
        return true;
    return add_member(record, name, member_bytes(self, &info)) || tu_fail_in("%s", name);
}

static bool is_empty_zip(tu_bytes head)
{
    return tu_starts_with(head, "PK\5\6\0\0\0\0\0\0\0\0", 12);
}

static tu_record *decode(const tu_tensor *bytes)
{
    tu_record *record = tu_record_new();
    if (!record || is_empty_zip(tu_tensor_bytes(bytes)))
        return record;
    TU_SCOPE;
    const archive *self = open_archive(bytes);
    unz_global_info64 all;
    if (!self || lib.unzGetGlobalInfo64(self->zip, &all) != UNZ_OK)
        return NULL;
    for (uint64_t i = 0; i < all.number_entry; i++) {
        if (i > 0 && lib.unzGoToNextFile(self->zip) != UNZ_OK)
            return tu_fail_null("the zip directory is damaged");
        if (!read_member(self, record))
            return NULL;
    }
    return record;
}

static bool matches(tu_bytes head)
{
    return tu_starts_with(head, "PK\3\4", 4) || is_empty_zip(head);
}

const tu_format tu_npz_format = {
    .names = "npz",
    .matches = matches,
    .decode = decode,
    .write = tu_npz_write,
    .holds_all_fields = true,
};
