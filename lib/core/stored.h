/* Stored tensors: those that are read only as far as they are needed, from a file, from a pipe, or
 * from a stage that computes them slab by slab. So they may be larger than memory.
 *
 * They are deferred (core/deferred.h), numeric, and have no data: take no view of one. One thread
 * reads them, outside any parallel loop. Functions here also take plain tensors. */
#ifndef TU_CORE_STORED_H
#define TU_CORE_STORED_H

#include "core/deferred.h"
#include "core/section.h"

enum {
    TU_SLAB_SIZE = 2 << 20,  /* What is worked on at a time, in bytes. */
    TU_LEAST_CUT = 8 << 20,  /* A smaller tensor is not worth cutting. */
    TU_MOST_HELD = 64 << 20, /* A larger one stays out of memory where that is possible. */
};

extern const tu_deferral tu_stored;

static inline bool tu_is_stored(const tu_tensor *tensor)
{
    return tensor && tensor->buffer->deferral == &tu_stored;
}

bool tu_record_has_stored(const tu_record *record);

/* Settles a record's stored fields. Large ones may be spared, and with them a small x, which may
 * yet be cropped: tools look into other small fields without asking. */
bool tu_settle_stored(tu_record *record, bool spares_large);

/* Reading */

/* A section's elements, in its shape. A contiguous one of a plain tensor is a view. */
tu_tensor *tu_read_section(const tu_tensor *tensor, const tu_section *section);

/* Whether it can be read only once, each section beginning after the last has ended. */
bool tu_is_read_once(const tu_tensor *tensor);

/* One that can be read in any order, and after its input has gone on: itself, or a copy in memory
 * or in a temporary file. Like those below, it gives NULL for NULL. */
tu_tensor *tu_seekable(tu_tensor *tensor);

/* One that is to be read once, which lets a file be decoded ahead on all threads. */
tu_tensor *tu_read_ahead(tu_tensor *tensor);

/* A stored tensor for a mapped one, whose pages then leave memory once they have been read. Others
 * are given back. */
tu_tensor *tu_unresident(tu_tensor *tensor);

/* Passes on each slab in order, in a scope of its own. Without cuts (NULL), they are those that
 * cost the least. An empty tensor has none. */
typedef bool tu_slab_taker(void *context, tu_tensor *slab, const tu_section *section);
bool tu_each_slab(const tu_tensor *tensor, const tu_cuts *cuts, tu_slab_taker *take, void *context);

/* Has this thread's reading tell how far it is, from 0 to 1; NULL ends that. */
void tu_watch_reading(void (*show)(void *context, double fraction), void *context);

/* Making. A state is a counted object, which the tensor retains; NULL fails with the earlier
 * error. Each callback runs in a scope of its own, and may give its elements in any shape. */

typedef tu_tensor *tu_section_reader(void *state, const tu_section *section);

tu_tensor *tu_stored_new(tu_dtype dtype, const tu_shape *shape, tu_section_reader *read,
                         void *state, bool is_read_once);

/* For elements that lie in C order. It gives a run of them that has the first one wanted, and sets
 * `first` to where that run begins. */
typedef tu_tensor *tu_run_reader(void *state, tu_range wanted, int64_t *first);

tu_tensor *tu_stored_from_runs(tu_dtype dtype, const tu_shape *shape, tu_run_reader *read,
                               void *state, bool is_read_once);

/* Elements in a buffer, which need not be aligned. */
tu_tensor *tu_stored_in_buffer(tu_buffer *buffer, const void *data, tu_dtype dtype,
                               const tu_shape *shape);

/* One to be read once, whose slabs are made when they are needed. The first is made now, and tells
 * the type and the axes after the leading ones. */
tu_tensor *tu_stored_from_slabs(const tu_cuts *cuts, tu_section_reader *make, void *state);

/* The tensor with each element changed into one of this type. The state may be NULL. */
typedef tu_tensor *tu_element_map(void *state, tu_tensor *elements);
tu_tensor *tu_stored_map(tu_tensor *tensor, tu_dtype dtype, tu_element_map *change, void *state);

#endif
