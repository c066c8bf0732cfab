/* PPM and PGM: a few numbers in text, and then the pixels as they are. */
#include "format/image/ppm.h"

#include <ctype.h>
#include <inttypes.h>

#include "format/image/codec.h"
#include "format/image/frames.h"
#include "format/registry.h"
#include "io/bytes.h"

enum { MAGIC_SIZE = 2, LONGEST_SIDE = 1 << 28, LONGEST_HEADER = 1 << 16 };

static size_t after_blanks(tu_bytes file, size_t at)
{
    for (bool is_comment = false; at < file.size; at++) {
        const unsigned char letter = file.data[at];
        is_comment = letter == '#' || (is_comment && letter != '\n' && letter != '\r');
        if (!is_comment && !isspace(letter))
            break;
    }
    return at;
}

/* Blanks, and then a number from 1 to `most`. The byte after it is there if that is whole. */
static tu_ppm_state read_number(tu_bytes file, size_t *at, int64_t most, int64_t *number)
{
    const size_t start = *at;
    *at = after_blanks(file, start);
    const bool is_apart = *at > start;
    for (*number = 0; *at < file.size && isdigit(file.data[*at]) && *number <= most; ++*at)
        *number = 10 * *number + (file.data[*at] - '0');
    if (*at == file.size)
        return file.size < LONGEST_HEADER ? TU_PPM_CUT : TU_PPM_WRONG;
    return is_apart && *number >= 1 && *number <= most ? TU_PPM_WHOLE : TU_PPM_WRONG;
}

tu_ppm_header tu_ppm_read_header(tu_bytes file)
{
    const bool is_grey = tu_starts_with(file, "P5", MAGIC_SIZE);
    tu_ppm_header self = {TU_PPM_WRONG, .channels = is_grey ? 1 : 3};
    if (!is_grey && !tu_starts_with(file, "P6", MAGIC_SIZE))
        return self;
    size_t at = MAGIC_SIZE;
    self.state = read_number(file, &at, LONGEST_SIDE, &self.width);
    if (self.state == TU_PPM_WHOLE)
        self.state = read_number(file, &at, LONGEST_SIDE, &self.height);
    if (self.state == TU_PPM_WHOLE)
        self.state = read_number(file, &at, UINT16_MAX, &self.white);
    if (self.state == TU_PPM_WHOLE && !isspace(file.data[at]))
        self.state = TU_PPM_WRONG;
    if (self.state != TU_PPM_WHOLE)
        return self;
    self.size = at + 1;
    self.file_size = self.size + (size_t)(self.height * self.width * self.channels) *
                                     (self.white > UINT8_MAX ? 2 : 1);
    return self;
}

static bool read_header(tu_bytes file, tu_ppm_header *header, tu_image_info *info)
{
    *header = tu_ppm_read_header(file);
    *info = tu_image_describe(header->height, header->width, header->channels, 1);
    return header->state == TU_PPM_WHOLE ||
           tu_fail("damaged PPM: %s", header->state == TU_PPM_CUT
                                          ? "the file is cut short"
                                          : "its header is not a width, a height and a white");
}

static bool probe(tu_bytes file, tu_image_info *info)
{
    tu_ppm_header header;
    return read_header(file, &header, info);
}

/* From big-endian samples that run to `white`, to those that run to `full`. */
static bool scale_samples(const unsigned char *in, uint32_t white, uint32_t full, tu_tensor *image)
{
    const size_t size = image->item_size;
    for (int64_t i = 0; i < image->count; i++, in += size) {
        uint32_t value = (uint32_t)tu_load_number(in, size, true);
        if (value > white)
            return tu_fail("damaged PPM: a sample is above its white of %" PRIu32, white);
        if (white != full)
            value = (value * full + white / 2) / white;
        if (size == 1)
            ((uint8_t *)image->data)[i] = (uint8_t)value;
        else
            ((uint16_t *)image->data)[i] = (uint16_t)value;
    }
    return true;
}

static tu_tensor *decode(tu_bytes file, const tu_image_options *options, tu_image_info *info)
{
    tu_ppm_header header;
    if (!read_header(file, &header, info))
        return NULL;
    if (file.size < header.file_size)
        return tu_fail_null("damaged PPM: the file is cut short");
    if (after_blanks(file, header.file_size) < file.size)
        return tu_fail_null("more than one picture's bytes follow the PPM's header");
    const tu_shape *shape = TU_SHAPE(header.height, header.width, header.channels);
    const unsigned char *samples = file.data + header.size;
    if (header.white == UINT8_MAX)
        return tu_tensor_from(TU_U8, shape, samples);
    const bool is_deep = header.white > UINT8_MAX;
    const uint32_t white = (uint32_t)header.white;
    const uint32_t full = is_deep ? UINT16_MAX : UINT8_MAX;
    tu_tensor *image = tu_tensor_new(is_deep ? TU_U16 : TU_U8, shape);
    return image && scale_samples(samples, white, options->indices ? white : full, image) ? image
                                                                                          : NULL;
}

static bool encode(const tu_tensor *image, int quality, tu_text *file)
{
    (void)quality;
    if (image->dtype != TU_U8 && image->dtype != TU_U16)
        return tu_image_refuse_type(image, "PPM", "u8 or u16");
    const int channels = tu_image_channels(image, "PPM", 0xA, "1 or 3");
    const bool is_deep = image->dtype == TU_U16;
    const tu_tensor *samples = channels && is_deep ? tu_swap_bytes(image, 2) : image;
    if (!channels || !samples)
        return false;
    tu_text_printf(file, "P%d\n%" PRId64 " %" PRId64 "\n%d\n", channels == 1 ? 5 : 6,
                   image->shape.dim[1], image->shape.dim[0], is_deep ? UINT16_MAX : UINT8_MAX);
    tu_text_add(file, samples->data, tu_tensor_size(samples));
    return true;
}

/* A column of numbers that is named P5 starts as a picture does. */
static bool is_column(tu_bytes head, const tu_ppm_header *header)
{
    static const char in_column[] = "0123456789.,+-eE\r\n";
    for (size_t at = MAGIC_SIZE; at < head.size; at++) {
        if (!memchr(in_column, head.data[at], sizeof in_column - 1))
            return false;
    }
    return header->white != UINT8_MAX;
}

static bool matches(tu_bytes head)
{
    head.size = (size_t)tu_min((int64_t)head.size, TU_FORMAT_HEAD);
    const tu_ppm_header header = tu_ppm_read_header(head);
    return header.state != TU_PPM_WRONG && !is_column(head, &header);
}

static bool write_record(tu_output *output, const tu_record *record)
{
    return tu_image_write_record(output, record, TU_IMAGE_PPM);
}

const tu_format tu_ppm_format = {
    .names = "ppm|pgm|pnm",
    .matches = matches,
    .read = tu_frames_read,
    .write = write_record,
};

const tu_image_codec tu_ppm_codec = {&tu_ppm_format, "ppm", probe, decode, encode, NULL};
