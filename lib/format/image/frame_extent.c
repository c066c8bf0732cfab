#include "format/image/frame_extent.h"

#include <ctype.h>

#include "format/image/exif.h"
#include "format/image/ppm.h"
#include "io/bytes.h"

/* JPEG's markers, each of which follows a byte 0xFF. */
enum {
    FIRST_FRAME_HEADER = 0xC0,
    HUFFMAN_TABLES = 0xC4,
    ARITHMETIC_TABLES = 0xCC,
    FIRST_RESTART = 0xD0,
    START = 0xD8,
    END = 0xD9,
    SCAN = 0xDA,
    FIRST_APPLICATION = 0xE0,
    EXIF_OR_XMP = 0xE1,
    MULTI_PICTURE = 0xE2,
};

static bool end_at(tu_frame *frame, size_t size, tu_frame_state state)
{
    frame->size = size;
    frame->state = state;
    return true;
}

static int64_t big_endian_at(const unsigned char *at, size_t size)
{
    return (int64_t)tu_load_number(at, size, true);
}

/* The next marker but a restart. Without one it is the last byte, which may be half of one. */
static size_t next_marker(tu_bytes bytes, size_t at)
{
    const unsigned char *last = bytes.data + bytes.size - 1;
    for (const unsigned char *from = bytes.data + at;; from++) {
        from = memchr(from, 0xFF, (size_t)(last - from));
        if (!from)
            return bytes.size - 1;
        const unsigned char code = from[1];
        if (code >= FIRST_FRAME_HEADER && code != 0xFF && (code & ~7) != FIRST_RESTART)
            return (size_t)(from - bytes.data);
    }
}

static int64_t occurrences(tu_bytes bytes, const char *word)
{
    int64_t count = 0;
    for (const unsigned char *at; (at = memmem(bytes.data, bytes.size, word, strlen(word)));
         count++)
        bytes = tu_bytes_from(bytes, (size_t)(at - bytes.data) + 1);
    return count;
}

static void note_container(tu_frame_listing *listing, tu_bytes xmp)
{
    if (occurrences(xmp, "Container:Directory") == 0)
        return;
    const int64_t items = occurrences(xmp, "Item:Mime") - occurrences(xmp, "</Item:Mime");
    listing->has_container = true;
    listing->count = tu_max(listing->count, items > 0 ? items - 1 : INT64_MAX);
}

/* CIPA DC-007: a TIFF directory, with a tag that leads to an entry for each picture. */
static void note_index(tu_frame_listing *listing, tu_bytes tiff)
{
    enum { ENTRIES_TAG = 0xB002, ENTRY_SIZE = 16, SIZE_IN_ENTRY = 4 };
    const unsigned char *tag = tu_exif_entry(tiff, ENTRIES_TAG);
    const bool is_big = tag && tiff.data[0] == 'M';
    const int64_t count = tag ? (int64_t)tu_load_number(tag + 4, 4, is_big) / ENTRY_SIZE : 0;
    const size_t second = tag ? tu_load_number(tag + 8, 4, is_big) + ENTRY_SIZE : 0;
    listing->is_member = !tag;
    listing->count = tu_max(listing->count, tag ? count - 1 : INT64_MAX);
    if (count > 1 && second + ENTRY_SIZE <= tiff.size)
        listing->first_size = tu_load_number(tiff.data + second + SIZE_IN_ENTRY, 4, is_big);
}

static void note_segment(tu_frame *frame, unsigned char code, tu_bytes body)
{
    if (code == EXIF_OR_XMP) {
        frame->has_exif = true;
        note_container(&frame->listing, body);
    } else if (code == MULTI_PICTURE && tu_starts_with(body, "MPF", sizeof "MPF")) {
        note_index(&frame->listing, tu_bytes_from(body, sizeof "MPF"));
    } else if (code < FIRST_RESTART && code != HUFFMAN_TABLES && code != ARITHMETIC_TABLES &&
               body.size >= 5) {
        frame->pixels = big_endian_at(body.data + 1, 2) * big_endian_at(body.data + 3, 2);
    }
}

/* Passes the segment whose marker is at `at`, even if that leads beyond the input's end. */
static bool pass_segment(tu_input *input, size_t *at, tu_frame *frame)
{
    const size_t marker = *at;
    const size_t body = marker + 4;
    tu_bytes bytes;
    if (!tu_input_peek(input, body, &bytes))
        return false;
    const int64_t length = bytes.size < body ? 0 : big_endian_at(bytes.data + marker + 2, 2);
    *at = body + (size_t)tu_max(length - 2, 0);
    if (!tu_input_peek(input, *at, &bytes))
        return false;
    if (bytes.size >= *at)
        note_segment(frame, bytes.data[marker + 1], (tu_bytes){bytes.data + body, *at - body});
    return true;
}

/* Segments have lengths, which leads past thumbnails. Scans have none, but hold no markers. */
static bool measure_jpeg(tu_input *input, bool is_doubted, tu_frame *frame)
{
    for (size_t at = 2;;) {
        tu_bytes bytes;
        if (!tu_input_peek(input, at + 2, &bytes))
            return false;
        if (bytes.size < at + 2)
            return end_at(frame, bytes.size, TU_FRAME_CUT);
        frame->is_bare = (bytes.data[3] & 0xF0) != FIRST_APPLICATION;
        const size_t marker = next_marker(bytes, at);
        if (is_doubted && (bytes.data[at] != 0xFF || bytes.data[at + 1] < FIRST_FRAME_HEADER))
            return end_at(frame, at, TU_FRAME_IRREGULAR);
        at = marker;
        if (at + 1 == bytes.size)
            continue;
        const unsigned char code = bytes.data[at + 1];
        if (code == START)
            return end_at(frame, at, TU_FRAME_IRREGULAR);
        if (code == END)
            return end_at(frame, at + 2, is_doubted ? TU_FRAME_IRREGULAR : TU_FRAME_WHOLE);
        is_doubted &= code != SCAN;
        if (!pass_segment(input, &at, frame))
            return false;
    }
}

static bool is_chunk(const unsigned char *chunk)
{
    return chunk[0] < 0x80 && isalpha(chunk[4]) && isalpha(chunk[5]) && isalpha(chunk[6]) &&
           isalpha(chunk[7]);
}

static bool measure_png(tu_input *input, tu_frame *frame)
{
    enum { SIGNATURE = 8, BEFORE_DATA = 8, AROUND_DATA = 12, SIDES = SIGNATURE + BEFORE_DATA };
    bool has_ended = false;
    for (size_t at = SIGNATURE;;) {
        const size_t wanted = has_ended ? at : at + BEFORE_DATA;
        tu_bytes bytes;
        if (!tu_input_peek(input, wanted, &bytes))
            return false;
        if (bytes.size >= SIDES + 8)
            frame->pixels = (big_endian_at(bytes.data + SIDES, 4) & INT32_MAX) *
                            (big_endian_at(bytes.data + SIDES + 4, 4) & INT32_MAX);
        if (bytes.size < wanted)
            return end_at(frame, bytes.size, TU_FRAME_CUT);
        if (has_ended || !is_chunk(bytes.data + at))
            return end_at(frame, wanted, has_ended ? TU_FRAME_WHOLE : TU_FRAME_IRREGULAR);
        has_ended = memcmp(bytes.data + at + 4, "IEND", 4) == 0;
        at += AROUND_DATA + (size_t)big_endian_at(bytes.data + at, 4);
    }
}

static bool measure_ppm(tu_input *input, tu_frame *frame)
{
    for (size_t wanted = 2;;) {
        tu_bytes bytes;
        if (!tu_input_peek(input, wanted, &bytes))
            return false;
        const tu_ppm_header header = tu_ppm_read_header(bytes);
        if (header.state == TU_PPM_WRONG)
            return end_at(frame, 1, TU_FRAME_IRREGULAR);
        if (bytes.size < wanted)
            return end_at(frame, bytes.size, TU_FRAME_CUT);
        wanted = header.state == TU_PPM_CUT ? bytes.size + 1 : header.file_size;
        frame->pixels = header.height * header.width;
        if (bytes.size >= wanted)
            return end_at(frame, wanted, TU_FRAME_WHOLE);
    }
}

bool tu_measure_frame(tu_input *input, tu_image_kind kind, bool is_doubted, tu_frame *frame)
{
    *frame = (tu_frame){kind};
    if (kind == TU_IMAGE_JPEG)
        return measure_jpeg(input, is_doubted, frame);
    return kind == TU_IMAGE_PNG ? measure_png(input, frame) : measure_ppm(input, frame);
}
