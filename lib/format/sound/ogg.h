/* The pages of an Ogg file (RFC 3533). libsndfile passes over those that are damaged or missing,
 * and gives each file that it writes a random serial number. */
#ifndef TU_FORMAT_SOUND_OGG_H
#define TU_FORMAT_SOUND_OGG_H

#include "core/tensor.h"

/* Fails unless they make one whole stream. */
bool tu_ogg_check(tu_bytes file);

/* Gives the pages of a whole file a serial number that depends only on what they hold. */
void tu_ogg_settle_serial(unsigned char *file, size_t size);

#endif
