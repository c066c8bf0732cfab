/* The text is Base64 of numbers in LEB128: the object's row; then for each field its number, its
 * checksum, the size of its copy, and the copy. That is a type, a rank, the axes, and runs of equal
 * elements, each a count and the element's bytes. */
#include "op/tile/origin.h"

#include <string.h>

#include "core/carried.h"
#include "core/element.h"
#include "core/hash.h"
#include "op/cast.h"
#include "op/tile/place.h"
#include "sink/blanks.h"

/* A mask that does not pack as small as this is put together from its pieces. */
enum { LARGEST_MASK = 64 << 10 };

enum { TYPE_BITS = 5 };

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

const char *const tu_geometry_names[TU_GEOMETRY_FIELDS] = {
    "boxes", TU_POLYGONS, TU_RUNS, "keypoints", TU_BOX_PARTS, "area", "masks"};

struct tu_origins {
    tu_text *packed;
    size_t *ends; /* Of each object's copy of each field, after a 0. */
};

static void put_number(tu_text *bytes, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        tu_text_add(bytes, &(unsigned char){(unsigned char)(number | 0x80)}, 1);
    tu_text_add(bytes, &(unsigned char){(unsigned char)number}, 1);
}

static bool take_bytes(tu_bytes *from, uint64_t size, tu_bytes *taken)
{
    if (size > from->size)
        return false;
    *taken = (tu_bytes){from->data, size};
    *from = (tu_bytes){from->data + size, from->size - size};
    return true;
}

static bool take_number(tu_bytes *from, uint64_t *number)
{
    *number = 0;
    tu_bytes byte;
    for (int shift = 0; shift < 63 && take_bytes(from, 1, &byte); shift += 7) {
        *number |= (uint64_t)(*byte.data & 0x7F) << shift;
        if (*byte.data < 0x80)
            return true;
    }
    return false;
}

/* How many of the first elements are equal. */
static size_t run_length(tu_bytes rest, size_t item_size)
{
    enum { STRIDE = 512 };
    const unsigned char *next = rest.data + item_size;
    const size_t size = rest.size - item_size;
    size_t same = 0;
    while (same + STRIDE <= size && memcmp(rest.data + same, next + same, STRIDE) == 0)
        same += STRIDE;
    while (same < size && rest.data[same] == next[same])
        same++;
    return 1 + same / item_size;
}

static void pack_row(tu_text *out, const tu_tensor *field, int64_t row, size_t most)
{
    const size_t start = out->length;
    const size_t size = tu_tensor_row_size(field);
    tu_bytes rest = {(const unsigned char *)field->data + (size_t)row * size, size};
    put_number(out, field->dtype);
    put_number(out, (uint64_t)field->shape.rank);
    for (int axis = 1; axis < field->shape.rank; axis++)
        put_number(out, (uint64_t)field->shape.dim[axis]);
    while (rest.size > 0 && out->length - start <= most) {
        const size_t count = run_length(rest, field->item_size);
        put_number(out, count);
        tu_text_add(out, rest.data, field->item_size);
        take_bytes(&rest, count * field->item_size, &(tu_bytes){0});
    }
    if (rest.size > 0)
        out->length = start;
}

const tu_origins *tu_pack_origins(const tu_record *picture, int64_t count)
{
    tu_origins *self = tu_alloc(1, sizeof *self);
    if (!self || !(self->packed = tu_text_new()) ||
        !(self->ends = tu_alloc((size_t)count * TU_GEOMETRY_FIELDS + 1, sizeof *self->ends)))
        return NULL;
    for (int64_t at = 0; at < count * TU_GEOMETRY_FIELDS; at++) {
        const int64_t kind = at % TU_GEOMETRY_FIELDS;
        const tu_tensor *field = tu_record_get(picture, tu_geometry_names[kind]);
        if (field && field->dtype != TU_TEXT)
            pack_row(self->packed, field, at / TU_GEOMETRY_FIELDS,
                     kind == TU_GEOMETRY_MASKS ? LARGEST_MASK : SIZE_MAX);
        self->ends[at + 1] = self->packed->length;
    }
    return tu_text_string(self->packed) ? self : NULL;
}

/* Of one row, whatever blanks a batch has added or taken. It is never 0, which is for no field. Its
 * low bits are the type, so that a box which was only cast is known to be the same. */
static bool sum_up(const tu_record *tile, tu_geometry_field kind, int64_t row, uint64_t *checksum)
{
    const char *name = tu_geometry_names[kind];
    const tu_tensor *field = tu_record_get(tile, name);
    *checksum = 0;
    if (!field)
        return true;
    tu_tensor *own = tu_tensor_rows(field, (tu_range){row, row + 1});
    if (own)
        own = kind == TU_GEOMETRY_BOXES
                  ? tu_cast(own, &(tu_cast_options){TU_F32, TU_ROUND_NEAREST, TU_MISFIT_WRAPS})
                  : tu_trim_carried(name, own);
    if (own)
        *checksum = tu_hash_bytes(0, own->data, tu_tensor_size(own)) >> 32 << TYPE_BITS |
                    (field->dtype + 1);
    return own;
}

static void add_base64(tu_text *text, const tu_text *bytes)
{
    const unsigned char *data = (const unsigned char *)bytes->data;
    for (size_t bit = 0; bit < 8 * bytes->length; bit += 6) {
        const size_t at = bit / 8;
        const unsigned pair = (unsigned)data[at] << 8 | (at + 1 < bytes->length ? data[at + 1] : 0);
        tu_text_add(text, &digits[pair >> (10 - bit % 8) & 63], 1);
    }
}

static bool from_base64(tu_bytes text, tu_bytes *bytes)
{
    unsigned char *data = tu_alloc(text.size + 1, 1);
    for (size_t i = 0; data && i < text.size; i++) {
        const char *digit = text.data[i] ? strchr(digits, text.data[i]) : NULL;
        if (!digit)
            return false;
        const unsigned pair = (unsigned)(digit - digits) << (10 - 6 * i % 8);
        data[6 * i / 8] |= (unsigned char)(pair >> 8);
        data[6 * i / 8 + 1] = (unsigned char)pair;
    }
    *bytes = (tu_bytes){data, 6 * text.size / 8};
    return data;
}

static bool describe_piece(tu_text *text, const tu_origins *origins, const tu_record *tile,
                           int64_t row, int64_t object)
{
    TU_SCOPE;
    tu_text *bytes = tu_text_new();
    if (!bytes)
        return false;
    put_number(bytes, (uint64_t)object);
    for (tu_geometry_field kind = 0; kind < TU_GEOMETRY_FIELDS; kind++) {
        const size_t *ends = origins->ends + object * TU_GEOMETRY_FIELDS + kind;
        uint64_t checksum = 0;
        if (!sum_up(tile, kind, row, &checksum))
            return false;
        if (checksum == 0)
            continue;
        put_number(bytes, kind);
        put_number(bytes, checksum);
        put_number(bytes, ends[1] - ends[0]);
        tu_text_add(bytes, origins->packed->data + ends[0], ends[1] - ends[0]);
    }
    add_base64(text, bytes);
    return tu_text_string(bytes);
}

tu_tensor *tu_describe_pieces(const tu_origins *origins, const tu_record *tile, const int64_t *rows,
                              int64_t count)
{
    const char **texts = tu_alloc((size_t)count, sizeof *texts);
    for (int64_t i = 0; texts && i < count; i++) {
        tu_text *text = tu_text_new();
        if (!text || !describe_piece(text, origins, tile, i, rows[i]) ||
            !(texts[i] = tu_text_string(text)))
            return NULL;
    }
    return texts ? tu_tensor_strings(texts, count) : NULL;
}

typedef struct {
    uint64_t object;
    uint64_t checksums[TU_GEOMETRY_FIELDS];
    tu_bytes copies[TU_GEOMETRY_FIELDS];
} description;

static bool fail_damaged(void)
{
    return tu_fail("its field " TU_BOX_TILE " is not as ttile wrote it; tfield --drop it");
}

static bool parse_description(tu_bytes text, description *piece)
{
    *piece = (description){0};
    tu_bytes rest;
    if (!from_base64(text, &rest) || !take_number(&rest, &piece->object))
        return fail_damaged();
    for (uint64_t kind = 0, size = 0; rest.size > 0;) {
        if (!take_number(&rest, &kind) || kind >= TU_GEOMETRY_FIELDS ||
            !take_number(&rest, &piece->checksums[kind]) || !take_number(&rest, &size) ||
            !take_bytes(&rest, size, &piece->copies[kind]))
            return fail_damaged();
    }
    return true;
}

bool tu_read_origin(const tu_record *tile, int64_t row, tu_piece_origin *origin)
{
    TU_SCOPE;
    const tu_tensor *origins = tu_record_get(tile, TU_BOX_TILE);
    *origin = (tu_piece_origin){.object = -1};
    if (origins && (origins->dtype != TU_TEXT || origins->shape.rank != 1))
        return fail_damaged();
    if (!origins || tu_text_at(origins, row).size == 0)
        return true;
    description piece;
    if (!parse_description(tu_text_at(origins, row), &piece))
        return false;
    *origin = (tu_piece_origin){(int64_t)piece.object, .is_unchanged = true};
    for (tu_geometry_field kind = 0; kind < TU_GEOMETRY_FIELDS; kind++) {
        uint64_t checksum = 0;
        if (!sum_up(tile, kind, row, &checksum))
            return false;
        /* A field that was dropped or added leaves the others as they were. */
        if (checksum && piece.checksums[kind] && checksum != piece.checksums[kind]) {
            origin->is_unchanged = false;
            origin->has_new_box |=
                kind == TU_GEOMETRY_BOXES && (checksum ^ piece.checksums[kind]) >> TYPE_BITS != 0;
        }
    }
    return true;
}

static bool unpack_runs(tu_bytes rest, tu_tensor *row)
{
    char *to = row->data;
    for (uint64_t left = (uint64_t)row->count, count = 0; left > 0; left -= count) {
        tu_bytes item;
        if (!take_number(&rest, &count) || count == 0 || count > left ||
            !take_bytes(&rest, row->item_size, &item))
            return false;
        const size_t size = count * item.size;
        memcpy(to, item.data, item.size);
        for (size_t done = item.size; done < size; done *= 2)
            memcpy(to + done, to, done < size - done ? done : size - done);
        to += size;
    }
    return true;
}

bool tu_unpack_origin(const tu_tensor *origins, int64_t row, tu_geometry_field field,
                      tu_tensor **whole)
{
    description piece;
    *whole = NULL;
    if (!parse_description(tu_text_at(origins, row), &piece))
        return false;
    tu_bytes rest = piece.copies[field];
    uint64_t dtype = 0;
    uint64_t rank = 0;
    if (rest.size == 0)
        return true;
    if (!take_number(&rest, &dtype) || dtype >= TU_TEXT || !take_number(&rest, &rank) ||
        rank == 0 || rank > TU_MAX_RANK)
        return fail_damaged();
    tu_shape shape = {(int)rank, {1}};
    for (int axis = 1; axis < shape.rank; axis++) {
        if (!take_number(&rest, (uint64_t *)&shape.dim[axis]))
            return fail_damaged();
    }
    *whole = tu_tensor_new((tu_dtype)dtype, &shape);
    return *whole && (unpack_runs(rest, *whole) || fail_damaged());
}
