#include "format/sound/read.h"

#include <inttypes.h>
#include <math.h>

#include "format/sound/file.h"
#include "format/sound/md5.h"
#include "format/sound/ogg.h"
#include "format/sound/wav.h"
#include "io/bytes.h"

enum { ID3_HEADER = 10, USUAL_SAMPLES_PER_BYTE = 16 };

/* `samples` is a vector, which may be longer than the sound. */
static tu_record *sound_of(const tu_tensor *samples, int64_t count, int64_t channels, int64_t rate)
{
    const tu_shape shape = {channels > 1 ? 2 : 1, {count / channels, channels}};
    tu_record *record = samples ? tu_record_new() : NULL;
    if (!record ||
        !tu_record_add(record, "x",
                       tu_tensor_over(samples->buffer, samples->data, samples->dtype,
                                      samples->item_size, &shape)) ||
        !tu_record_add(record, "rate", tu_tensor_from(TU_I64, TU_SCALAR, &rate)))
        return NULL;
    return record;
}

/* Replaces a vector of f32, to which the caller has a reference, by a longer one. */
static bool grow(tu_tensor **samples, int64_t length)
{
    TU_SCOPE;
    tu_tensor *longer = tu_tensor_new(TU_F32, TU_SHAPE(length));
    if (!longer)
        return false;
    if (*samples)
        memcpy(longer->data, (*samples)->data, tu_tensor_size(*samples));
    tu_release(*samples);
    *samples = tu_retain(longer);
    return true;
}

/* The header's length may be false, or missing as in a pipe, so room is made as samples come. None
 * is asked for beyond that length, where a tag may follow. */
static tu_tensor *decompress(tu_sound_file *file, const SF_INFO *info, size_t size, int64_t *count)
{
    tu_tensor *samples = NULL;
    int64_t frames = (int64_t)size * USUAL_SAMPLES_PER_BYTE / info->channels + 1;
    bool ok = true;
    for (bool has_more = true; has_more; frames *= 2) {
        ok = grow(&samples, tu_clamp(info->frames, 0, frames) * info->channels) &&
             tu_sound_file_read(file, samples, count);
        has_more = ok && *count == samples->count && frames < info->frames;
    }
    return samples && tu_adopt(samples) && ok ? samples : NULL;
}

static tu_record *read_compressed(const char *name, tu_bytes bytes)
{
    SF_INFO info = {0};
    tu_sound_file *file = tu_sound_file_open(name, bytes, &info);
    int64_t count = 0;
    const tu_tensor *samples = file ? decompress(file, &info, bytes.size, &count) : NULL;
    if (!samples)
        return NULL;
    if (info.frames != SF_COUNT_MAX && count / info.channels < info.frames)
        return tu_fail_null("the %s file is cut short", name);
    return sound_of(samples, count, info.channels, info.samplerate);
}

/* libsndfile has no integers of more than 32 bits. */
static void scale_wide(const tu_wav *wav, size_t size, tu_tensor *samples)
{
    for (int64_t i = 0; i < samples->count; i++) {
        const uint64_t bits =
            tu_load_number(wav->samples.data + size * (size_t)i, size, wav->is_big);
        ((double *)samples->data)[i] = (double)(int64_t)(bits << (64 - 8 * size)) * 0x1p-63;
    }
}

/* For samples of this size; 0 if libsndfile has none. */
static int subtype_of(unsigned encoding, size_t size)
{
    static const int subtypes[][9] = {
        [TU_WAV_PCM] = {0, SF_FORMAT_PCM_U8, SF_FORMAT_PCM_16, SF_FORMAT_PCM_24, SF_FORMAT_PCM_32},
        [TU_WAV_FLOAT] = {[4] = SF_FORMAT_FLOAT, [8] = SF_FORMAT_DOUBLE},
        [TU_WAV_ALAW] = {0, SF_FORMAT_ALAW},
        [TU_WAV_ULAW] = {0, SF_FORMAT_ULAW},
    };
    return subtypes[encoding][size];
}

static tu_record *read_plain(const tu_wav *wav)
{
    const size_t size = wav->channels ? wav->frame_size / (size_t)wav->channels : 0;
    if (size == 0 || size > 8 || size * (size_t)wav->channels != wav->frame_size ||
        wav->bits > 8 * size || (wav->encoding != TU_WAV_PCM && !subtype_of(wav->encoding, size)))
        return tu_fail_null("a WAV frame of %zu bytes cannot be %" PRId64 " samples of %zu bits",
                            wav->frame_size, wav->channels, wav->bits);
    if (wav->samples.size % wav->frame_size != 0)
        return tu_fail_null("the WAV data is cut short inside a frame");
    const int subtype = subtype_of(wav->encoding, size);
    const bool fits_f32 = size < sizeof(float) || subtype == SF_FORMAT_FLOAT;
    tu_tensor *samples =
        tu_tensor_new(fits_f32 ? TU_F32 : TU_F64, TU_SHAPE((int64_t)(wav->samples.size / size)));
    if (!samples)
        return NULL;
    if (subtype) {
        SF_INFO info = {.samplerate = 1,
                        .channels = 1,
                        .format = SF_FORMAT_RAW | subtype |
                                  (wav->is_big ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE)};
        tu_sound_file *file = tu_sound_file_open("WAV", wav->samples, &info);
        if (!file || !tu_sound_file_read(file, samples, &(int64_t){0}))
            return NULL;
    } else {
        scale_wide(wav, size, samples);
    }
    return sound_of(samples, samples->count, wav->channels, wav->rate);
}

tu_record *tu_wav_decode(const tu_tensor *bytes)
{
    tu_wav wav;
    if (!tu_wav_locate(tu_tensor_bytes(bytes), &wav))
        return NULL;
    if (wav.encoding == TU_WAV_PCM || wav.encoding == TU_WAV_FLOAT || wav.encoding == TU_WAV_ALAW ||
        wav.encoding == TU_WAV_ULAW)
        return read_plain(&wav);
    return tu_fail_null("WAV encoding 0x%X is not supported, only PCM, float and G.711; sox or "
                        "ffmpeg converts it",
                        wav.encoding);
}

/* Some programs put an ID3 tag first. Its size is in digits of 7 bits. */
static size_t tag_size(tu_bytes file)
{
    if (file.size < ID3_HEADER || !tu_starts_with(file, "ID3", 3) || file.data[3] > 4)
        return 0;
    size_t size = 0;
    for (size_t i = ID3_HEADER - 4; i < ID3_HEADER; i++)
        size = size << 7 | file.data[i];
    return ID3_HEADER + size;
}

/* The magic number, and the header of the block of stream information. */
static bool starts_flac(tu_bytes bytes)
{
    return tu_starts_with(bytes, "fLaC\0\0\0\x22", 8) ||
           tu_starts_with(bytes, "fLaC\x80\0\0\x22", 8);
}

bool tu_flac_matches(tu_bytes head)
{
    return starts_flac(head) || tag_size(head) > 0;
}

static bool has_another_flac(tu_bytes file)
{
    for (const unsigned char *at = file.data, *end = at + file.size;
         (at = memmem(at + 1, (size_t)(end - at - 1), "fLaC", 4));) {
        if (starts_flac((tu_bytes){at, (size_t)(end - at)}))
            return true;
    }
    return false;
}

/* libsndfile puts silence in the place of a lost frame, and does not look at this checksum. It is
 * of the samples as little-endian integers, or 0 where the writer could not go back to fill it in.
 */
static bool check_md5(tu_bytes file, const tu_tensor *samples)
{
    enum { DEPTH_AT = 20, MD5_AT = 26, BLOCK = 1024 };
    static const unsigned char unknown[TU_MD5_SIZE];
    if (memcmp(file.data + MD5_AT, unknown, TU_MD5_SIZE) == 0)
        return true;
    const unsigned bits = (unsigned)(tu_load_number(file.data + DEPTH_AT, 2, true) >> 4 & 31) + 1;
    const size_t size = (bits + 7) / 8;
    const float scale = ldexpf(1, (int)bits - 1);
    tu_md5 md5 = tu_md5_start();
    for (int64_t first = 0; first < samples->count; first += BLOCK) {
        const size_t count = (size_t)tu_min(BLOCK, samples->count - first);
        unsigned char block[BLOCK * sizeof(int32_t) + sizeof(int64_t)];
        for (size_t i = 0; i < count; i++) {
            const int64_t sample = (int64_t)(((const float *)samples->data + first)[i] * scale);
            memcpy(block + i * size, &sample, sizeof sample);
        }
        tu_md5_add(&md5, block, count * size);
    }
    return memcmp(file.data + MD5_AT, tu_md5_finish(&md5), TU_MD5_SIZE) == 0 ||
           tu_fail("the FLAC file is damaged: its MD5 checksum is wrong; flac -d -F saves what is "
                   "there");
}

tu_record *tu_flac_decode(const tu_tensor *bytes)
{
    tu_bytes file = tu_tensor_bytes(bytes);
    file = tu_bytes_from(file, (size_t)tu_min((int64_t)tag_size(file), (int64_t)file.size));
    if (!starts_flac(file))
        return tu_fail_null("no FLAC follows the ID3 tag; sox or ffmpeg converts MP3");
    if (has_another_flac(file))
        return tu_fail_null("another FLAC follows the first; give each as a file of its own");
    tu_record *sound = read_compressed("FLAC", file);
    return sound && check_md5(file, tu_record_get(sound, "x")) ? sound : NULL;
}

bool tu_ogg_matches(tu_bytes head)
{
    return tu_starts_with(head, "OggS\0", 5);
}

tu_record *tu_ogg_decode(const tu_tensor *bytes)
{
    const tu_bytes file = tu_tensor_bytes(bytes);
    return tu_ogg_check(file) ? read_compressed("Ogg", file) : NULL;
}
