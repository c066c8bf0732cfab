#include "format/reader.h"

#include <inttypes.h>
#include <string.h>

#include "core/stored.h"
#include "format/image/codec.h"
#include "format/image/deferred.h"
#include "format/member.h"
#include "format/registry.h"
#include "format/volume/nifti.h"
#include "format/volume/zarr/node.h"
#include "io/paths.h"
#include "io/unicode.h"

static void destroy(void *object)
{
    tu_reader *reader = object;
    tu_release(reader->input);
    tu_release(reader->state);
}

/* What has come is enough to tell a frame, unless it could still be safetensors' first number. */
static bool is_surely_frame(tu_bytes head)
{
    const tu_image_kind kind = tu_image_kind_of(head);
    return head.size > sizeof(uint64_t) + 1 &&
           (kind == TU_IMAGE_PNG || kind == TU_IMAGE_JPEG || kind == TU_IMAGE_PPM);
}

/* The first byte settles it for a stream, and is tried alone first: a coprocess may send one
 * small record and then wait for the answer. */
static bool recognise(tu_reader *reader)
{
    tu_bytes head;
    if (!tu_input_peek(reader->input, 1, &head))
        return false;
    if (head.size == 0 || tu_stream_format.matches(head)) {
        reader->format = &tu_stream_format;
        return true;
    }
    if (!is_surely_frame(head) && !tu_input_peek(reader->input, TU_FORMAT_HEAD, &head))
        return false;
    head.size = (size_t)tu_min((int64_t)head.size, TU_FORMAT_HEAD);
    reader->format = tu_format_matching(head);
    const bool is_doubtful =
        !reader->format || reader->format == &tu_json_format || reader->format == &tu_csv_format;
    if (is_doubtful && tu_hdf5_follows_user_block(reader->input))
        reader->format = &tu_hdf5_format;
    return reader->format;
}

static tu_reader *new_reader(tu_input *input)
{
    tu_reader *reader = input ? tu_object_new(sizeof *reader, destroy) : NULL;
    if (!reader)
        return NULL;
    reader->input = tu_retain(input);
    return recognise(reader) ? reader : NULL;
}

static bool names_a_stream(const char *path)
{
    static const char *const endings[] = {".npys", ".jsonl", ".npys.gz", ".jsonl.gz"};
    const size_t length = strlen(path);
    for (size_t i = 0; i < TU_COUNT(endings); i++) {
        const size_t own = strlen(endings[i]);
        if (length >= own && strcasecmp(path + length - own, endings[i]) == 0)
            return true;
    }
    return false;
}

/* A failed download leaves an empty file. Only its name can tell that it is a stream. */
static bool check_not_empty(tu_input *input, const char *path)
{
    tu_bytes head;
    return tu_input_peek(input, 1, &head) &&
           (head.size > 0 || !tu_is_plain_file(path) || names_a_stream(path) ||
            tu_fail("the file is empty; if it is a stream of no records, name it .npys"));
}

tu_reader *tu_reader_over(tu_input *input, const char *path)
{
    const char *file = strcmp(path, "-") == 0 ? NULL : path;
    tu_reader *reader = input && tu_nifti_check_not_image(path) ? new_reader(input) : NULL;
    if (!reader || !check_not_empty(input, path)) {
        tu_input_blame_writer(input);
        return tu_fail_in_null("%s", file ? file : "standard input");
    }
    reader->path = reader->file = file;
    return reader;
}

tu_reader *tu_reader_as(tu_input *input, const char *path, const tu_format *format, void *state)
{
    const char *file = strcmp(path, "-") == 0 ? NULL : path;
    tu_reader *reader = input ? tu_object_new(sizeof *reader, destroy) : NULL;
    if (!reader)
        return tu_fail_in_null("%s", file ? file : "standard input");
    reader->input = tu_retain(input);
    reader->format = format;
    reader->state = tu_retain(state);
    reader->path = reader->file = file;
    return reader;
}

static bool is_store(const char *path)
{
    return strcmp(path, "-") != 0 && tu_is_folder(path) &&
           (tu_zarr_is_node(path) || tu_has_extension(path, "zarr"));
}

bool tu_is_read_by_name(const char *path)
{
    return tu_file_of(path) != path || is_store(path);
}

/* A Zarr store has no bytes of its own. */
static tu_reader *open_file(const char *path, const tu_before_wait *before_wait)
{
    if (!is_store(path))
        return tu_reader_over(tu_input_open(path, before_wait), path);
    tu_reader *reader = tu_reader_over(tu_input_over(tu_string_bytes("")), path);
    if (reader)
        reader->format = &tu_zarr_format;
    return reader;
}

tu_reader *tu_reader_open(const char *path, const tu_before_wait *before_wait)
{
    const char *member = NULL;
    const char *file = tu_split_member(path, &member);
    tu_reader *reader = file ? open_file(file, before_wait) : NULL;
    if (reader && member) {
        reader->file = path;
        reader->member = member;
    }
    return reader;
}

tu_record *tu_reader_picture(const tu_reader *reader, const tu_tensor *bytes)
{
    return reader->defers_pictures
               ? tu_record_bare(tu_defer_picture(bytes, tu_image_decode, 0, NULL))
               : tu_image_decode_record(bytes);
}

static bool read_in_format(tu_reader *reader, tu_record **record)
{
    const tu_format *format = reader->format;
    if (format->read) {
        reader->can_resume = false;
        const bool ok = format->read(reader, record);
        if (ok ? !*record : !reader->can_resume)
            reader->format = NULL;
        return ok;
    }
    reader->format = NULL;
    const tu_tensor *bytes = tu_input_take_rest(reader->input);
    if (!bytes)
        return false;
    *record = format->decode == tu_image_decode_record ? tu_reader_picture(reader, bytes)
                                                       : format->decode(bytes);
    return *record;
}

static bool read_next(tu_reader *reader, tu_record **record)
{
    const bool finds_members = reader->format->finds_members;
    if (!tu_input_catch_up(reader->input)) {
        reader->format = NULL;
        return false;
    }
    if (!read_in_format(reader, record))
        return false;
    if (*record && !finds_members && !tu_keep_member(*record, reader->member, NULL))
        return false;
    return !*record || tu_settle_stored(*record, reader->gives_stored);
}

bool tu_reader_next(tu_reader *reader, tu_record **record)
{
    *record = NULL;
    if (tu_input_has_broken_off(reader->input))
        reader->format = NULL;
    if (reader->format && !read_next(reader, record)) {
        *record = NULL;
        tu_input_blame_writer(reader->input);
        const bool is_record_to_blame = reader->format || tu_input_verify_used(reader->input);
        if (reader->records++ > 0 && is_record_to_blame)
            tu_error_prefix("record %" PRId64, reader->records - 1);
        return reader->file && tu_fail_in("%s", reader->file);
    }
    if (*record) {
        tu_input_mark_used(reader->input);
        (*record)->from.file = reader->file;
        (*record)->from.number = reader->records;
        reader->records++;
    }
    return true;
}

static tu_record *only_record(tu_reader *reader)
{
    tu_record *first = NULL;
    tu_record *second = NULL;
    const char *cure = reader && reader->format == &tu_tiff_format
                           ? "FILE:NAME reads one series, as in FILE:0"
                           : "tbatch --size would stack them";
    if (!reader || !tu_reader_next(reader, &first) || !tu_reader_next(reader, &second))
        return NULL;
    if (first && !second)
        return tu_escape(first);
    tu_error_set(TU_ERROR_DATA, "one record is needed, but there %s%s",
                 first ? "are several; " : "is none", first ? cure : "");
    return reader->file ? tu_fail_in_null("%s", reader->file) : NULL;
}

tu_record *tu_read_record(const char *path)
{
    TU_SCOPE;
    return only_record(tu_reader_open(path, NULL));
}

tu_record *tu_decode_record(const tu_tensor *bytes)
{
    TU_SCOPE;
    return only_record(new_reader(tu_input_from_bytes(bytes)));
}
