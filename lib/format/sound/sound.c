/* The formats of sound, and how they are written. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/sound.h"
#include "format/registry.h"
#include "format/sound/file.h"
#include "format/sound/ogg.h"
#include "format/sound/read.h"
#include "format/sound/wav.h"
#include "io/bytes.h"

enum {
    BLOCK = 4 * TU_MOST_CHANNELS,
    HEADER_ROOM = 1 << 16,
    LOUDEST_LOSSY = 4,
    SHORTEST_WAVE = 16,
    LOW_BYTE = 0xFF,
};

typedef struct {
    const char *name;
    int container;
    int subtype; /* 0 for that which holds the tensor's type. */
} encoding;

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

static bool find_rate(const encoding *to, const tu_record *record, int *rate)
{
    const tu_tensor *given = tu_record_get(record, "rate");
    if (!given)
        return tu_fail("%s needs a field 'rate', which a stage drops if it loses track of time; "
                       "add one, as with tmath 'rate = 16000'",
                       to->name);
    if (given->count != 1 || given->dtype == TU_TEXT)
        return tu_fail("%s needs 'rate' to be one number; tbatch --split takes a batch apart",
                       to->name);
    const double value = tu_real_at(given, 0);
    if (!(value >= 1 && value <= INT32_MAX) || value != floor(value))
        return tu_fail("%s needs 'rate' to be a whole number above 0, not %s; use tmath 'rate = "
                       "round(rate)'",
                       to->name, tu_number_at(given, 0).text);
    *rate = (int)value;
    return true;
}

static bool find_channels(const encoding *to, const tu_shape *shape, int *channels)
{
    const int64_t count = shape->rank == 2 ? shape->dim[1] : shape->rank == 1;
    const int64_t most = to->container == SF_FORMAT_FLAC  ? 8
                         : to->container == SF_FORMAT_OGG ? 255
                                                          : TU_MOST_CHANNELS;
    if (count == 0 || count > most || tu_time_axis(shape, NULL) != 0)
        return tu_fail("%s holds T or T,C with up to %" PRId64 " channels last, not %s", to->name,
                       most, TU_SHAPE_TEXT(shape));
    if (to->container == SF_FORMAT_OGG && shape->dim[0] == 0)
        return tu_fail("%s needs at least one sample", to->name);
    *channels = (int)count;
    return true;
}

static bool has_low_bits(const tu_tensor *samples)
{
    int32_t all = 0;
    for (int64_t i = 0; i < samples->count; i++)
        all |= ((const int32_t *)samples->data)[i];
    return all & LOW_BYTE;
}

/* The encoders make noise of what is far out of range. */
static bool check_loudness(const encoding *to, const tu_tensor *samples)
{
    for (int64_t i = 0; i < samples->count; i++) {
        const double value = samples->dtype == TU_F32 ? (double)((const float *)samples->data)[i]
                                                      : ((const double *)samples->data)[i];
        if (!(fabs(value) <= LOUDEST_LOSSY))
            return tu_fail("%s holds floats from -1 to 1, not %g; scale them with tmath", to->name,
                           value);
    }
    return true;
}

/* A wave that was rescaled as a picture is has lost its lower half to 0. A full wave that is
 * clipped lies at 255 about as often. */
static bool is_half_a_wave(const tu_tensor *samples)
{
    int64_t counts[UINT8_MAX + 1] = {0};
    for (int64_t i = 0; i < samples->count; i++)
        counts[((const uint8_t *)samples->data)[i]]++;
    return samples->count >= SHORTEST_WAVE && counts[0] > samples->count / 3 &&
           counts[0] > 2 * counts[UINT8_MAX] && counts[0] + counts[UINT8_MAX] < samples->count;
}

static bool check_type(const encoding *to, const tu_tensor *samples)
{
    const tu_dtype dtype = samples->dtype;
    const bool takes_floats =
        to->container == SF_FORMAT_OGG || (to->container == SF_FORMAT_WAV && !to->subtype);
    if (dtype == TU_F32 || dtype == TU_F64) {
        if (!takes_floats)
            return tu_fail("%s holds integers, not %s; use tcast %s --rescale", to->name,
                           tu_dtype_name(dtype), to->subtype == SF_FORMAT_PCM_24 ? "i32" : "i16");
        return to->container != SF_FORMAT_OGG || check_loudness(to, samples);
    }
    if (dtype != TU_U8 && dtype != TU_I16 && dtype != TU_I32)
        return tu_fail("%s holds u8, i16%s, not %s; use tcast %s", to->name,
                       takes_floats ? ", i32, f32 or f64" : " or i32", tu_dtype_name(dtype),
                       tu_is_inexact(dtype) && takes_floats ? "f32"
                       : dtype == TU_I64                    ? "i16"
                                                            : "i16 --rescale");
    if (dtype == TU_U8 && is_half_a_wave(samples))
        return tu_fail("silence in u8 is 128, but this wave is cut off at 0; set 'rate' before "
                       "tcast --rescale");
    return to->container != SF_FORMAT_FLAC || to->subtype || dtype != TU_I32 ||
           !has_low_bits(samples) ||
           tu_fail("FLAC holds 24 bits, and these samples have 32; --format flac24 rounds them");
}

static int format_of(const encoding *to, const tu_tensor *samples)
{
    static const int in_wav[] = {[TU_U8] = SF_FORMAT_PCM_U8,
                                 [TU_I16] = SF_FORMAT_PCM_16,
                                 [TU_I32] = SF_FORMAT_PCM_32,
                                 [TU_F32] = SF_FORMAT_FLOAT,
                                 [TU_F64] = SF_FORMAT_DOUBLE};
    static const int in_flac[] = {
        [TU_U8] = SF_FORMAT_PCM_S8, [TU_I16] = SF_FORMAT_PCM_16, [TU_I32] = SF_FORMAT_PCM_24};
    const bool is_wav = to->container == SF_FORMAT_WAV;
    const size_t size =
        to->subtype == SF_FORMAT_PCM_24 ? 3 * (size_t)samples->count : tu_tensor_size(samples);
    return (is_wav && size > UINT32_MAX - HEADER_ROOM ? SF_FORMAT_RF64 : to->container) |
           (to->subtype ? to->subtype : (is_wav ? in_wav : in_flac)[samples->dtype]);
}

/* Fills 32 bits from the top. */
static void widen(const tu_tensor *samples, int64_t first, int64_t count, int32_t *out)
{
    if (samples->dtype == TU_U8) {
        for (int64_t i = 0; i < count; i++)
            out[i] = (((const uint8_t *)samples->data)[first + i] - 128) * (1 << 24);
    } else if (samples->dtype == TU_I16) {
        for (int64_t i = 0; i < count; i++)
            out[i] = ((const int16_t *)samples->data)[first + i] * (1 << 16);
    } else {
        memcpy(out, (const int32_t *)samples->data + first, (size_t)count * sizeof *out);
    }
}

/* libsndfile cuts the low byte off without rounding, and its G.711 turns the least value over. */
static void prepare(int subtype, int32_t *samples, int64_t count)
{
    const int32_t half = LOW_BYTE / 2 + 1;
    for (int64_t i = 0; subtype == SF_FORMAT_PCM_24 && i < count; i++)
        samples[i] = (int32_t)tu_min(samples[i], INT32_MAX - half) + half;
    for (int64_t i = 0; (subtype == SF_FORMAT_ULAW || subtype == SF_FORMAT_ALAW) && i < count; i++)
        samples[i] = (int32_t)tu_max(samples[i], -INT32_MAX);
}

/* In blocks, as Vorbis puts all that it is given at once on the stack. */
static bool write_samples(tu_sound_file *file, const SF_INFO *info, const tu_tensor *samples)
{
    const int64_t block = BLOCK - BLOCK % info->channels;
    bool ok = true;
    for (int64_t first = 0; ok && first < samples->count; first += block) {
        const int64_t count = tu_min(block, samples->count - first);
        if (tu_is_float(samples->dtype)) {
            ok = tu_sound_file_write(
                file, samples->dtype,
                (const char *)samples->data + (size_t)first * samples->item_size, count);
        } else {
            int32_t wide[BLOCK];
            widen(samples, first, count, wide);
            prepare(info->format & SF_FORMAT_SUBMASK, wide, count);
            ok = tu_sound_file_write(file, TU_I32, wide, count);
        }
    }
    return ok;
}

/* libsndfile leaves a gap where it would note a float WAV's peaks. SciPy warns of the gap's name,
 * and sox of a format chunk without the size of its extension, for which the gap has room. */
static void mend_float_header(tu_text *file)
{
    enum { FORMAT_SIZE_AT = 16, FACT_AT = 36, GAP_AT = 48, GAP_SIZE_AT = 52, GAP_END = 56 };
    if (file->length < GAP_END + 2 || memcmp(file->data + GAP_AT, "PAD ", 4) != 0)
        return;
    const uint32_t gap[] = {
        0x4B4E554A, /* JUNK */
        (uint32_t)tu_load_number((unsigned char *)file->data + GAP_SIZE_AT, 4, false) - 2};
    memcpy(file->data + GAP_AT, gap, sizeof gap);
    memmove(file->data + FACT_AT + 2, file->data + FACT_AT, GAP_END - FACT_AT);
    memset(file->data + FACT_AT, 0, 2);
    file->data[FORMAT_SIZE_AT] += 2;
}

static bool write_sound(tu_output *output, const tu_record *record, const encoding *to)
{
    const tu_tensor *samples = find_samples(record);
    SF_INFO info = {0};
    if (!samples || !check_type(to, samples) ||
        !find_channels(to, &samples->shape, &info.channels) ||
        !find_rate(to, record, &info.samplerate))
        return false;
    info.format = format_of(to, samples);
    tu_sound_file *file = tu_sound_file_create(to->name, &info);
    tu_text *bytes =
        file && write_samples(file, &info, samples) ? tu_sound_file_finish(file) : NULL;
    if (!bytes)
        return false;
    if (to->container == SF_FORMAT_OGG)
        tu_ogg_settle_serial((unsigned char *)bytes->data, bytes->length);
    else if (tu_is_float(samples->dtype))
        mend_float_header(bytes);
    return tu_output_text(output, bytes);
}

#define WRITER(function, name, container, subtype)                                                 \
    static bool function(tu_output *output, const tu_record *record)                               \
    {                                                                                              \
        return write_sound(output, record, &(encoding){name, container, subtype});                 \
    }

WRITER(write_wav, "WAV", SF_FORMAT_WAV, 0)
WRITER(write_wav24, "24-bit WAV", SF_FORMAT_WAV, SF_FORMAT_PCM_24)
WRITER(write_ulaw, "G.711", SF_FORMAT_WAV, SF_FORMAT_ULAW)
WRITER(write_alaw, "G.711", SF_FORMAT_WAV, SF_FORMAT_ALAW)
WRITER(write_flac, "FLAC", SF_FORMAT_FLAC, 0)
WRITER(write_flac24, "FLAC", SF_FORMAT_FLAC, SF_FORMAT_PCM_24)
WRITER(write_vorbis, "Ogg", SF_FORMAT_OGG, SF_FORMAT_VORBIS)
WRITER(write_opus, "Opus", SF_FORMAT_OGG, SF_FORMAT_OPUS)

const tu_format tu_wav_format = {"wav", tu_wav_matches, tu_wav_decode, .write = write_wav};
const tu_format tu_flac_format = {"flac", tu_flac_matches, tu_flac_decode, .write = write_flac};
const tu_format tu_ogg_format = {"ogg|oga", tu_ogg_matches, tu_ogg_decode, .write = write_vorbis};
const tu_format tu_opus_format = {"opus", .write = write_opus};
const tu_format tu_wav24_format = {"wav24", .write = write_wav24};
const tu_format tu_flac24_format = {"flac24", .write = write_flac24};
const tu_format tu_ulaw_format = {"wav-ulaw", .write = write_ulaw};
const tu_format tu_alaw_format = {"wav-alaw", .write = write_alaw};

bool tu_is_sound_format(const tu_format *format)
{
    static const tu_format *const all[] = {TU_SOUND_FORMATS};
    for (size_t i = 0; i < TU_COUNT(all); i++) {
        if (all[i] == format)
            return true;
    }
    return false;
}
