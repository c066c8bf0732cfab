/* Nameless files in TMPDIR, for what must be kept and does not fit in memory. */
#ifndef TU_CORE_SPOOL_H
#define TU_CORE_SPOOL_H

#include "core/buffer.h"
#include "core/util.h"

/* A counted object. */
typedef struct tu_spool tu_spool;

tu_spool *tu_spool_new(void);

bool tu_spool_append(tu_spool *spool, tu_bytes bytes);

/* All that has been appended or written. */
tu_buffer *tu_spool_map(const tu_spool *spool);

/* For a library that writes the file itself. */
int tu_spool_descriptor(const tu_spool *spool);

/* Any thread may call these. */
bool tu_spool_write(const tu_spool *spool, int64_t offset, tu_bytes bytes);
bool tu_spool_read(const tu_spool *spool, int64_t offset, void *to, size_t size);

#endif
