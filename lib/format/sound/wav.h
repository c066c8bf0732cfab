/* Where the samples of a WAV file lie: RIFF, its big-endian form RIFX, and RF64 or BW64.
 *
 * libsndfile would take a file that is cut short for a shorter sound, and one from a pipe, whose
 * sizes were never filled in, for an empty one. */
#ifndef TU_FORMAT_SOUND_WAV_H
#define TU_FORMAT_SOUND_WAV_H

#include "core/tensor.h"

enum { TU_WAV_PCM = 1, TU_WAV_FLOAT = 3, TU_WAV_ALAW = 6, TU_WAV_ULAW = 7 };

typedef struct {
    tu_bytes samples;
    bool is_big;
    unsigned encoding;
    int64_t channels;
    int64_t rate;
    size_t frame_size;
    size_t bits;
} tu_wav;

bool tu_wav_matches(tu_bytes head);

/* Fails if the file is cut short, or another follows it. */
bool tu_wav_locate(tu_bytes file, tu_wav *wav);

#endif
