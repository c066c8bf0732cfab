/* Tensors that a file holds in chunks: equal boxes on a grid, each packed by itself. */
#ifndef TU_FORMAT_VOLUME_CHUNKS_H
#define TU_FORMAT_VOLUME_CHUNKS_H

#include "core/stored.h"
#include "core/threads.h"

enum { TU_LARGEST_CHUNK = 1 << 30 };

/* Fills a whole chunk in C order; at an edge, the part outside the tensor may be left. `place` is
 * its position on the grid. It runs on any thread, in a scope of its own. */
typedef bool tu_chunk_decoder(void *state, const int64_t *place, void *to);

/* A stored tensor that decodes only the chunks that are read, and each once if it is read in order.
 * It retains the state, a counted object. A chunk that is empty or too large is refused. */
tu_tensor *tu_stored_in_chunks(tu_dtype dtype, const tu_shape *shape, const tu_shape *chunk,
                               tu_chunk_decoder *decode, void *state);

/* The chunks that a section touches, as a section of the grid. */
tu_section tu_chunks_touched(const tu_section *section, const tu_shape *chunk);

/* The place of the one with this number among those, and all of its elements. */
tu_section tu_chunk_among(const tu_section *touched, int64_t number, const tu_shape *chunk,
                          int64_t place[TU_MAX_RANK]);

/* As tu_parallel_for, with no more chunks at once than memory should hold. */
bool tu_work_on_chunks(int64_t count, int64_t chunk_size, tu_task *task, void *context);

/* Writing */

/* A shape for chunks in which this tensor can be written as it streams, and cropped cheaply. */
tu_shape tu_choose_chunk(const tu_tensor *tensor);

/* One chunk's elements, with zeros where the tensor has none. */
typedef struct {
    int64_t place[TU_MAX_RANK];
    tu_section covered; /* The part that the tensor has, in the array's positions. */
    tu_tensor *elements;
} tu_chunk;

typedef bool tu_chunk_encoder(void *context, const tu_chunk *chunk);

/* Passes on each chunk of an array that a tensor touches, on all threads and in no order. `start`
 * is where the tensor begins in that array, or NULL for 0. */
bool tu_each_chunk(tu_tensor *tensor, const tu_shape *chunk, const int64_t *start,
                   tu_chunk_encoder *encode, void *context);

#endif
