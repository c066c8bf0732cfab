/* The targets for files of tensors and pictures, and for masks. */
#include <zlib.h>

#include "core/encoding.h"
#include "dataset/read/colour_map.h"
#include "format/image/exif.h"
#include "format/image/image.h"
#include "format/raw.h"
#include "format/reader.h"
#include "format/registry.h"
#include "format/text/csv.h"
#include "format/text/named_columns.h"
#include "format/volume/hdf5_parts.h"
#include "io/bytes.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "op/mask/rle.h"
#include "syntax/csv.h"

/* As --skip-bad would, it goes on after a bad record. */
static bool parse_format(const fuzz_target *target, const tu_tensor *input)
{
    tu_reader *reader = tu_reader_over(tu_input_from_bytes(input), "input");
    bool ok = reader;
    while (reader && reader->format == target->format) {
        TU_SCOPE;
        tu_record *record = NULL;
        ok &= tu_reader_next(reader, &record);
        if (record)
            use_record(record);
    }
    return ok;
}

/* What libhdf5 leaves to us. The first byte chooses a heap of strings, with two places before it;
 * or else a chunk of 64 bytes, and the filters that it has skipped. */
static bool parse_hdf5_parts(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    const tu_bytes bytes = tu_tensor_bytes(input);
    if (bytes.size == 0)
        return tu_fail("it has no choice");
#ifdef TU_SONAME_HDF5
    enum { LZF = 32000, CHUNK_SIZE = 64 };
    const tu_bytes rest = tu_bytes_from(bytes, 1);
    tu_hdf5_string places[2];
    if (bytes.data[0] == 's' && rest.size >= sizeof places) {
        memcpy(places, rest.data, sizeof places);
        return use_tensor(tu_hdf5_look_up(rest, places, TU_SHAPE(2)));
    }
    const tu_hdf5_filters filters = {
        4, {{H5Z_FILTER_FLETCHER32}, {H5Z_FILTER_SHUFFLE, 3}, {LZF}, {H5Z_FILTER_FLETCHER32}}};
    tu_tensor *chunk = tu_tensor_new(TU_U8, TU_SHAPE(CHUNK_SIZE));
    return chunk && tu_hdf5_unfilter(&filters, bytes.data[0], rest, chunk->data, CHUNK_SIZE) &&
           use_tensor(chunk);
#else
    return true;
#endif
}

/* Whichever kind of picture comes first. */
static bool parse_frames(const fuzz_target *target, const tu_tensor *input)
{
    const tu_format *const formats[] = {&tu_png_format, &tu_jpeg_format, &tu_ppm_format};
    bool ok = true;
    for (size_t i = 0; ok && i < TU_COUNT(formats); i++)
        ok = parse_format(&(fuzz_target){target->name, parse_format, formats[i]}, input);
    return ok;
}

/* The first byte chooses the encoding. A stream must decode as the whole file does. */
static bool parse_encoded(const fuzz_target *target, const tu_tensor *input)
{
    static const char *const names[] = {NULL, "CP1255", "GB18030", "UTF-16", "ISO-2022-JP"};
    (void)target;
    tu_bytes file = tu_tensor_bytes(input);
    const size_t choice = file.size > 0 ? file.data[0] : 0;
    if (file.size > 0)
        file = (tu_bytes){file.data + 1, file.size - 1};
    const tu_encoding encoding = names[choice % TU_COUNT(names)];
    TU_ENCODING(encoding);
    tu_decode_head(file);
    tu_input *stream = tu_utf8_input(tu_input_over(file));
    tu_bytes streamed;
    tu_bytes whole;
    const bool ok = stream && tu_input_peek(stream, SIZE_MAX, &streamed);
    require(ok == tu_decode_text(file, &whole), "a stream fails where the whole does");
    require(!ok || (streamed.size == whole.size &&
                    (whole.size == 0 || memcmp(streamed.data, whole.data, whole.size) == 0)),
            "a stream has the text of the whole");
    return ok;
}

static bool read_all(tu_reader *reader)
{
    for (tu_record *record = NULL; reader;) {
        TU_SCOPE;
        if (!tu_reader_next(reader, &record))
            break;
        if (!record)
            return true;
        use_record(record);
    }
    return false;
}

/* The input after its first line, which is given as a string. */
static tu_bytes after_first_line(const tu_tensor *input, const char **line)
{
    const tu_bytes bytes = tu_tensor_bytes(input);
    size_t length = 0;
    while (length < bytes.size && bytes.data[length] != '\n')
        length++;
    *line = tu_sprintf("%.*s", (int)length, length ? (const char *)bytes.data : "");
    return tu_bytes_from(bytes, length + (length < bytes.size));
}

/* The first line is the value of --raw, whose length gives the offset. */
static bool parse_raw(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    const char *line = NULL;
    const tu_bytes rest = after_first_line(input, &line);
    tu_raw_layout layout = {.offset = line ? (int64_t)strlen(line) % 4 : 0};
    return line && tu_parse_raw_layout(line, &layout) &&
           read_all(tu_raw_over(tu_input_over(rest), "input", &layout));
}

/* The first line is the NAME of FILE:NAME, in any format. */
static bool parse_member(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    const char *line = NULL;
    const tu_bytes rest = after_first_line(input, &line);
    tu_reader *reader =
        line ? tu_reader_over(tu_input_from_bytes(tu_copy_bytes(rest)), "input") : NULL;
    if (reader)
        reader->member = line;
    return read_all(reader);
}

/* The first three bytes choose tread's options. */
static bool parse_csv_with_options(const fuzz_target *target, const tu_tensor *input)
{
    enum { CHOICES = 3 };
    const tu_bytes bytes = tu_tensor_bytes(input);
    const bool has_names = strcmp(target->name, "named-columns") == 0;
    if (bytes.size < CHOICES)
        return tu_fail("it has no options");
    const tu_csv_options options = {"\0,;\t |:"[bytes.data[0] % 8], "\0.,"[bytes.data[1] % 4],
                                    !has_names || bytes.data[2] % 8 >= 4, bytes.data[2] % 4};
    const tu_tensor *text = tu_copy_bytes(tu_bytes_from(bytes, CHOICES));
    const tu_record *record = !text       ? NULL
                              : has_names ? tu_read_named_columns(text, &options, NULL)
                                          : tu_decode_record_with(text, &options);
    if (record)
        use_record(record);
    return record;
}

/* Mutations would never get past the checksums of a PNG file's chunks. */
static const tu_tensor *with_right_checksums(const tu_tensor *png)
{
    enum { SIGNATURE = 8, AROUND_DATA = 12 };
    const tu_tensor *copy = tu_tensor_copy(png);
    for (size_t at = SIGNATURE; copy && at + AROUND_DATA <= tu_tensor_size(copy);) {
        unsigned char *chunk = (unsigned char *)copy->data + at;
        const size_t size = tu_load_number(chunk, 4, true);
        at += AROUND_DATA + size;
        if (at > tu_tensor_size(copy))
            break;
        const uint32_t sum = __builtin_bswap32((uint32_t)crc32_z(0, chunk + 4, 4 + size));
        memcpy(chunk + 8 + size, &sum, sizeof sum);
    }
    return copy;
}

/* `whole` is NULL if the picture was refused. */
static void check_region(tu_bytes file, const tu_image_info *info, const tu_tensor *whole)
{
    const tu_region region = {{info->height / 3, info->height - info->height / 3},
                              {info->width / 2, info->width - info->width / 4}};
    const tu_tensor *part = tu_picture_decode(file, &(tu_image_options){.only = &region});
    require(!part == !whole, "damage is noticed outside a region too");
    const int64_t pixel = whole ? (int64_t)whole->item_size * info->channels : 0;
    for (int64_t row = region.rows.begin; part && whole && row < region.rows.end; row++) {
        const int64_t at = (row * info->width + region.columns.begin) * pixel;
        require(memcmp((const char *)part->data + at, (const char *)whole->data + at,
                       (size_t)((region.columns.end - region.columns.begin) * pixel)) == 0,
                "a region has the pixels of the whole picture");
    }
}

static bool parse_picture(const tu_tensor *input)
{
    enum { MOST_SAMPLES = 1 << 20 };
    static const tu_image_options choices[] = {{0},
                                               {.channels = 1, .may_be_piped = true},
                                               {.channels = 3},
                                               {.channels = 4},
                                               {.indices = true}};
    const bool is_png = tu_image_kind_of(tu_tensor_bytes(input)) == TU_IMAGE_PNG;
    input = is_png ? with_right_checksums(input) : input;
    tu_image_info info;
    if (!input || !tu_image_probe(tu_tensor_bytes(input), &info))
        return false;
    const bool is_small = (double)(info.height * info.width) * info.channels <= MOST_SAMPLES;
    for (size_t i = 0; i < TU_COUNT(choices) && is_small; i++) {
        const tu_tensor *image = tu_picture_decode(tu_tensor_bytes(input), &choices[i]);
        if (i == 0)
            check_region(tu_tensor_bytes(input), &info, image);
        if (!use_tensor(image))
            return false;
        require(image->shape.dim[0] == info.height && image->shape.dim[1] == info.width,
                "a picture has the size that its header gives");
        require(i > 0 || image->count == info.height * info.width * info.channels,
                "a picture has the channels that its header gives");
    }
    return true;
}

/* The input is an EXIF segment, or a whole picture file of any kind. */
static bool parse_exif(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    if (tu_image_kind_of(tu_tensor_bytes(input)) != TU_IMAGE_OTHER)
        return parse_picture(input);
    const int orientation = tu_exif_orientation(tu_tensor_bytes(input));
    require(orientation >= 0 && orientation <= 8, "an orientation is from 0 to 8");
    return use_tensor(tu_exif_turn(tu_tensor_zeros(TU_U8, TU_SHAPE(2, 3, 3)), orientation));
}

static bool parse_colour_map(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    tu_colour_map map;
    const tu_tensor *black = tu_tensor_zeros(TU_U8, TU_SHAPE(2, 2, 3));
    return black && tu_colour_map_parse(tu_plain_text(tu_tensor_bytes(input)), "input", &map) &&
           (!map.names || (use_tensor(map.names) && use_tensor(tu_colour_map_apply(&map, black))));
}

enum { MASK_HEIGHT = 6, MASK_WIDTH = 8 };

static bool use_mask(const tu_rle *mask)
{
    uint8_t pixels[MASK_HEIGHT * MASK_WIDTH] = {0};
    double box[4];
    tu_rle again;
    tu_rle_paint(mask, pixels);
    tu_rle_bounds(mask, box);
    const char *text = tu_rle_to_string(mask);
    require(text && tu_rle_from_string((tu_bytes){(const void *)text, strlen(text)}, MASK_HEIGHT,
                                       MASK_WIDTH, &again),
            "a mask's string can be read back");
    require(tu_rle_intersection(mask, &again) == tu_rle_area(mask), "it is the same mask");
    return tu_rle_merge(mask, &again, &again);
}

static bool parse_rle(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    tu_rle mask;
    return tu_rle_from_string(tu_tensor_bytes(input), MASK_HEIGHT, MASK_WIDTH, &mask) &&
           use_mask(&mask);
}

/* The input is the corners, as f32. */
static bool parse_polygon(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    const size_t count = (size_t)input->count / sizeof(float);
    int32_t *corners = tu_alloc(count, sizeof *corners);
    for (size_t i = 0; corners && i < count; i++) {
        if (!tu_rle_snap(((const float *)input->data)[i], &corners[i]))
            return false;
    }
    tu_rle mask;
    return corners && tu_rle_from_polygon(corners, count / 2, MASK_HEIGHT, MASK_WIDTH, &mask) &&
           use_mask(&mask);
}
