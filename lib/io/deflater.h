/* Packs one gzip member on all threads. Its bytes depend only on the data, and on any flushes. */
#ifndef TU_IO_DEFLATER_H
#define TU_IO_DEFLATER_H

#include "core/scope.h"
#include "core/util.h"

/* A counted object. */
typedef struct tu_deflater tu_deflater;

/* `send` is given the packed bytes, in order. */
tu_deflater *tu_deflater_new(bool (*send)(void *context, tu_bytes packed), void *context);

bool tu_deflater_add(tu_deflater *deflater, tu_bytes bytes);

/* Sends all that has been added, and at the end the checksum. */
bool tu_deflater_flush(tu_deflater *deflater, bool is_end);

#endif
