/* WAV: RIFF, its big-endian form RIFX, and RF64, which is also called BW64. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/element.h"
#include "format/binary.h"
#include "format/formats.h"

enum {
    RIFF_HEADER = 12,
    CHUNK_HEADER = 8,
    PLAIN_FORMAT_SIZE = 16,
    SUBFORMAT_AT = 24,
    PCM = 1,
    IEEE_FLOAT = 3,
    EXTENSIBLE = 0xFFFE,
    /* A writer that cannot seek back claims a size near 2^31 or 2^32. */
    UNKNOWN_SIZE_MARGIN = 1 << 16,
};

typedef struct {
    tu_bytes file;
    bool is_big;
    unsigned encoding;
    int64_t channels; /* 0 until the format chunk is read. */
    int64_t rate;
    size_t sample_size;
    const unsigned char *long_sizes; /* RF64's, for the file and then the data. */
} sound;

static bool matches(tu_bytes head)
{
    return head.size >= RIFF_HEADER && memcmp(head.data + CHUNK_HEADER, "WAVE", 4) == 0 &&
           (tu_starts_with(head, "RIFF", 4) || tu_starts_with(head, "RIFX", 4) ||
            tu_starts_with(head, "RF64", 4) || tu_starts_with(head, "BW64", 4));
}

static bool read_format(sound *self, tu_bytes chunk)
{
    if (chunk.size < PLAIN_FORMAT_SIZE)
        return tu_fail("the WAV format chunk has only %zu bytes", chunk.size);
    self->encoding = (unsigned)tu_load_number(chunk.data, 2, self->is_big);
    self->channels = (int64_t)tu_load_number(chunk.data + 2, 2, self->is_big);
    self->rate = (int64_t)tu_load_number(chunk.data + 4, 4, self->is_big);
    const size_t frame_size = tu_load_number(chunk.data + 12, 2, self->is_big);
    const size_t bits = tu_load_number(chunk.data + 14, 2, self->is_big);
    if (self->encoding == EXTENSIBLE && chunk.size >= SUBFORMAT_AT + 4)
        self->encoding = (unsigned)tu_load_number(chunk.data + SUBFORMAT_AT, 4, self->is_big);
    if (self->encoding != PCM && self->encoding != IEEE_FLOAT)
        return tu_fail("WAV encoding 0x%X is not supported, only PCM and float", self->encoding);
    const size_t size = self->channels ? frame_size / (size_t)self->channels : 0;
    if (size == 0 || size > 8 || size * (size_t)self->channels != frame_size || bits > 8 * size ||
        (self->encoding == IEEE_FLOAT && size != 4 && size != 8))
        return tu_fail("a WAV frame of %zu bytes cannot be %" PRId64 " samples of %zu bits",
                       frame_size, self->channels, bits);
    self->sample_size = size;
    return true;
}

/* Integer samples fill their bytes from the top, and only those of one byte are unsigned. */
static inline float sample_at(const unsigned char *at, size_t size, bool is_big, bool is_float)
{
    const uint64_t bits = tu_load_number(at, size, is_big);
    if (!is_float && size == 1)
        return (float)(at[0] - 128) * 0x1p-7F;
    if (!is_float)
        return (float)(int64_t)(bits << (64 - 8 * size)) * 0x1p-63F;
    const union {
        uint64_t bits;
        float single;
        double wide;
    } sample = {bits};
    return size == sizeof(float) ? sample.single : (float)sample.wide;
}

/* Samples of f64 are rounded, but a finite one must not become Inf. */
static bool check_range(const sound *self, tu_bytes data, const tu_tensor *samples)
{
    const uint64_t exponent = 0x7FFULL << 52;
    for (int64_t i = 0; i < samples->count; i++) {
        if (isinf(((const float *)samples->data)[i]) &&
            (tu_load_number(data.data + 8 * i, 8, self->is_big) & exponent) != exponent)
            return tu_fail("WAV is read as f32, for which sample %" PRId64 " is too large", i);
    }
    return true;
}

static tu_tensor *read_samples(const sound *self, tu_bytes data)
{
    const size_t size = self->sample_size;
    const size_t frame_size = size * (size_t)self->channels;
    if (frame_size == 0)
        return tu_fail_null("the WAV data comes before its format");
    if (data.size % frame_size != 0)
        return tu_fail_null("the WAV data is cut short inside a frame");
    const tu_shape shape = {self->channels > 1 ? 2 : 1,
                            {(int64_t)(data.size / frame_size), self->channels}};
    tu_tensor *samples = tu_tensor_new(TU_F32, &shape);
    if (!samples)
        return NULL;
    float *out = samples->data;
    if (size == 2 && !self->is_big) { /* The usual case, with constants for the compiler. */
        for (size_t i = 0; i < data.size / 2; i++)
            out[i] = sample_at(data.data + 2 * i, 2, false, false);
    } else {
        for (size_t i = 0; i < data.size / size; i++)
            out[i] = sample_at(data.data + size * i, size, self->is_big, self->encoding != PCM);
    }
    if (self->encoding == IEEE_FLOAT && size == sizeof(double) && !check_range(self, data, samples))
        return NULL;
    return samples;
}

static uint64_t data_size(const sound *self, uint64_t claimed, size_t start)
{
    const size_t left = self->file.size - start;
    const uint64_t riff_size = tu_load_number(self->file.data + 4, 4, self->is_big);
    if (claimed == UINT32_MAX && self->long_sizes) {
        const uint64_t size = tu_load_number(self->long_sizes + 8, 8, false);
        const bool is_whole =
            tu_load_number(self->long_sizes, 8, false) + CHUNK_HEADER == self->file.size;
        return size == 0 && !is_whole ? left : size;
    }
    /* Some writers go on past 4 GiB, and let the sizes wrap around. */
    if (left > UINT32_MAX && (uint32_t)left == claimed)
        return left;
    if (claimed == 0 && riff_size + CHUNK_HEADER != self->file.size)
        return left;
    const bool is_placeholder = llabs((int64_t)claimed - INT32_MAX) < UNKNOWN_SIZE_MARGIN ||
                                UINT32_MAX - claimed < UNKNOWN_SIZE_MARGIN;
    return is_placeholder && riff_size + CHUNK_HEADER != self->file.size ? left : claimed;
}

static tu_tensor *read_chunks(sound *self)
{
    const tu_bytes file = self->file;
    for (size_t at = RIFF_HEADER; at + CHUNK_HEADER <= file.size;) {
        const unsigned char *id = file.data + at;
        const bool is_data = memcmp(id, "data", 4) == 0;
        const uint64_t claimed = tu_load_number(id + 4, 4, self->is_big);
        at += CHUNK_HEADER;
        const tu_bytes chunk = {file.data + at, is_data ? data_size(self, claimed, at) : claimed};
        if (chunk.size > file.size - at)
            break;
        if (is_data)
            return read_samples(self, chunk);
        if (memcmp(id, "fmt ", 4) == 0 && !read_format(self, chunk))
            return NULL;
        if (memcmp(id, "ds64", 4) == 0 && chunk.size >= 16)
            self->long_sizes = chunk.data;
        at += chunk.size + chunk.size % 2;
    }
    return tu_fail_null("the WAV file is cut short");
}

static bool check_alone(const sound *self)
{
    const tu_bytes file = self->file;
    const uint64_t size = self->long_sizes ? tu_load_number(self->long_sizes, 8, false)
                                           : tu_load_number(file.data + 4, 4, self->is_big);
    if (size >= file.size - CHUNK_HEADER)
        return true;
    /* Not all writers pad an odd size. */
    for (size_t end = CHUNK_HEADER + size; end <= CHUNK_HEADER + size + size % 2; end++) {
        if (matches((tu_bytes){file.data + end, file.size - end}))
            return tu_fail("another WAV follows the first; give each as a file of its own");
    }
    return true;
}

static tu_record *decode(const tu_tensor *bytes)
{
    sound self = {.file = tu_tensor_bytes(bytes)};
    self.is_big = tu_starts_with(self.file, "RIFX", 4);
    tu_record *record = tu_record_new();
    if (!record || !tu_record_add(record, "x", read_chunks(&self)) || !check_alone(&self) ||
        !tu_record_add(record, "rate", tu_tensor_from(TU_I64, TU_SCALAR, &self.rate)))
        return NULL;
    return record;
}

static bool describe(const tu_record *record, const tu_tensor *samples, sound *self)
{
    const tu_dtype dtype = samples->dtype;
    const tu_shape *shape = &samples->shape;
    if (dtype != TU_U8 && dtype != TU_I16 && dtype != TU_I32 && dtype != TU_F32 && dtype != TU_F64)
        return tu_fail("WAV holds u8, i16, i32, f32 or f64, not %s; use tcast %s",
                       tu_dtype_name(dtype), tu_is_inexact(dtype) ? "f32" : "i16");
    self->encoding = tu_is_float(dtype) ? IEEE_FLOAT : PCM;
    self->sample_size = samples->item_size;
    self->channels = shape->rank == 2 ? shape->dim[1] : shape->rank == 1;
    if (self->channels == 0 || self->channels > UINT16_MAX / (int64_t)self->sample_size)
        return tu_fail("WAV holds T or T,C with the channels last, not %s", TU_SHAPE_TEXT(shape));
    if (tu_tensor_size(samples) > UINT32_MAX - UNKNOWN_SIZE_MARGIN)
        return tu_fail("WAV holds less than 4 GiB; use .npz");
    const tu_tensor *rate = tu_record_get(record, "rate");
    if (!rate)
        return tu_fail("WAV needs a field 'rate'; add one, as with tmath 'rate = 16000'");
    const double value = rate->count == 1 ? tu_real_at(rate, 0) : 0;
    if (!(value >= 1 && value <= INT32_MAX) || value != floor(value))
        return tu_fail("WAV needs 'rate' to be one whole number above 0");
    self->rate = (int64_t)value;
    return true;
}

static void add_chunks(tu_text *chunks, const sound *self, size_t size)
{
    const uint64_t frame_size = (uint64_t)self->channels * self->sample_size;
    const bool is_float = self->encoding == IEEE_FLOAT;
    tu_text_add(chunks, "WAVEfmt ", 8);
    tu_add_number(chunks, PLAIN_FORMAT_SIZE + 2U * is_float, 4);
    tu_add_number(chunks, self->encoding, 2);
    tu_add_number(chunks, (uint64_t)self->channels, 2);
    tu_add_number(chunks, (uint64_t)self->rate, 4);
    tu_add_number(chunks, (uint64_t)self->rate * frame_size, 4);
    tu_add_number(chunks, frame_size, 2);
    tu_add_number(chunks, 8 * self->sample_size, 2);
    if (is_float) { /* Any encoding but PCM has an extension, here empty, and a count of frames. */
        tu_add_number(chunks, 0, 2);
        tu_text_add(chunks, "fact\4\0\0\0", CHUNK_HEADER);
        tu_add_number(chunks, size / frame_size, 4);
    }
    tu_text_add(chunks, "data", 4);
    tu_add_number(chunks, size, 4);
}

/* The rate is not the sound, even if the last stage computed it. */
static const tu_tensor *find_samples(const tu_record *record)
{
    const tu_record *copy = tu_record_copy(record);
    if (!copy)
        return NULL;
    tu_field *rate = tu_record_field(copy, "rate");
    if (rate)
        rate->is_result = false;
    return tu_record_result(copy);
}

static bool write_record(tu_output *output, const tu_record *record)
{
    const tu_tensor *samples = find_samples(record);
    sound self = {0};
    tu_text *chunks = samples && describe(record, samples, &self) ? tu_text_new() : NULL;
    if (!chunks)
        return false;
    const size_t size = tu_tensor_size(samples);
    add_chunks(chunks, &self, size);
    const uint32_t riff_size = (uint32_t)(chunks->length + size + size % 2);
    return tu_output_write(output, "RIFF", 4) && tu_output_write(output, &riff_size, 4) &&
           tu_output_text(output, chunks) && tu_output_tensor(output, samples) &&
           tu_output_write(output, "", size % 2);
}

const tu_format tu_wav_format = {
    .names = "wav",
    .matches = matches,
    .decode = decode,
    .write = write_record,
};
