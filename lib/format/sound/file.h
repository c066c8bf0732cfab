/* libsndfile, loaded on first use, at work on a file in memory. */
#ifndef TU_FORMAT_SOUND_FILE_H
#define TU_FORMAT_SOUND_FILE_H

#include <sndfile.h>

#include "core/tensor.h"
#include "core/text.h"

/* A counted object. */
typedef struct tu_sound_file tu_sound_file;

/* `info` is as for sf_open. `name` is the format's, for messages. */
tu_sound_file *tu_sound_file_open(const char *name, tu_bytes bytes, SF_INFO *info);
tu_sound_file *tu_sound_file_create(const char *name, SF_INFO *info);

/* Fills a tensor of f32 or f64 from the element `*count` on, and adds how many there were. */
bool tu_sound_file_read(tu_sound_file *file, tu_tensor *samples, int64_t *count);

/* Whole frames of f32, of f64, or of i32 whose top bits are kept. */
bool tu_sound_file_write(tu_sound_file *file, tu_dtype dtype, const void *samples, int64_t count);

/* Ends the writing, and gives the bytes. */
tu_text *tu_sound_file_finish(tu_sound_file *file);

#endif
