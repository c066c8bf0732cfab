/* A tensor is read in bands, each of which fills its chunks. */
#include <string.h>

#include "format/volume/chunks.h"

enum {
    CHUNK_SIZE = 1 << 20,
    BAND_SIZE = 16 << 20,
    LARGEST_BAND = 48 << 20, /* Where that spares a stream the spool. */
    MOST_AXES_IN_CHUNK = 3,
    FEW_CHANNELS = 4,
};

/* The longest side is halved until the chunk is small. A band must fit in memory, so a chunk is
 * only as deep as a slab of that size. */
tu_shape tu_choose_chunk(const tu_tensor *tensor)
{
    const tu_shape *shape = &tensor->shape;
    const int64_t size = (int64_t)tensor->item_size;
    tu_shape chunk = *shape;
    const int channels = shape->rank > 2 && shape->dim[shape->rank - 1] <= FEW_CHANNELS;
    for (int axis = 0; axis < chunk.rank; axis++) {
        if (tensor->count == 0 || axis < chunk.rank - MOST_AXES_IN_CHUNK - channels)
            chunk.dim[axis] = 1;
    }
    const tu_cuts band = tensor->count ? tu_cuts_of(shape, LARGEST_BAND / size, 0) : (tu_cuts){0};
    for (int axis = 0; axis < band.leading.rank; axis++) {
        const int64_t most = axis + 1 < band.leading.rank ? 1 : band.rows;
        if (chunk.dim[axis] > most)
            chunk.dim[axis] = (int64_t)1 << (63 - __builtin_clzll((uint64_t)most));
    }
    while (tu_shape_product(&chunk, 0, chunk.rank) * size > tu_max(CHUNK_SIZE, size)) {
        int longest = 0;
        for (int axis = 1; axis < chunk.rank; axis++)
            longest = chunk.dim[axis] > chunk.dim[longest] ? axis : longest;
        chunk.dim[longest] = (int64_t)1 << (63 - __builtin_clzll((uint64_t)chunk.dim[longest] - 1));
    }
    return chunk;
}

typedef struct {
    const tu_shape *chunk;
    tu_chunk_encoder *encode;
    void *context;
    tu_section touched;
    tu_section held; /* In the array's positions. */
    const tu_tensor *elements;
} band;

static bool encode_chunk(void *context, int64_t index)
{
    const band *self = context;
    tu_chunk chunk = {.elements = tu_tensor_like(self->elements, self->chunk)};
    if (!chunk.elements)
        return false;
    const tu_section whole = tu_chunk_among(&self->touched, index, self->chunk, chunk.place);
    chunk.covered = tu_section_meet(&whole, &self->held);
    if (tu_section_count(&chunk.covered) < chunk.elements->count)
        memset(chunk.elements->data, 0, tu_tensor_size(chunk.elements));
    tu_section_copy(chunk.elements->data, &whole, self->elements->data, &self->held,
                    self->elements->item_size);
    return self->encode(self->context, &chunk);
}

static tu_section shifted(tu_section section, const int64_t *start, int64_t sign)
{
    for (int axis = 0; start && axis < section.rank; axis++) {
        section.along[axis].begin += sign * start[axis];
        section.along[axis].end += sign * start[axis];
    }
    return section;
}

/* The chunks of one slab of the grid, and what the tensor has of them. */
static void place_band(band *self, const tu_section *covered, const tu_cuts *cuts, int64_t index)
{
    const tu_section grid = tu_chunks_touched(covered, self->chunk);
    const tu_section slab = tu_cuts_slab(cuts, index);
    self->touched = grid;
    self->held = *covered;
    for (int axis = 0; axis < slab.rank; axis++) {
        const int64_t first = grid.along[axis].begin;
        const tu_range own = {first + slab.along[axis].begin, first + slab.along[axis].end};
        self->touched.along[axis] = own;
        self->held.along[axis] =
            (tu_range){own.begin * self->chunk->dim[axis], own.end * self->chunk->dim[axis]};
    }
    self->held = tu_section_meet(&self->held, covered);
}

static bool are_contiguous(const tu_cuts *bands, const tu_shape *chunk, const tu_shape *shape)
{
    for (int axis = 0; axis + 1 < bands->leading.rank; axis++) {
        if (tu_min(chunk->dim[axis], shape->dim[axis]) > 1)
            return false;
    }
    return true;
}

/* The smallest that a stream gives in order, unless those are too large. */
static tu_cuts cut_bands(const tu_tensor *tensor, const tu_shape *chunk, const tu_shape *grid)
{
    const int64_t size = tu_shape_product(chunk, 0, chunk->rank) * (int64_t)tensor->item_size;
    const tu_cuts usual = tu_cuts_of(grid, tu_max(BAND_SIZE / size, 1), 0);
    for (int kept = 0; kept < grid->rank; kept++) {
        const tu_cuts bands = tu_cuts_of(grid, tu_max(BAND_SIZE / size, 1), kept);
        if (tu_shape_product(grid, grid->rank - kept, grid->rank) > 2 * LARGEST_BAND / size)
            break;
        if (are_contiguous(&bands, chunk, &tensor->shape))
            return bands;
    }
    return usual;
}

bool tu_each_chunk(tu_tensor *tensor, const tu_shape *chunk, const int64_t *start,
                   tu_chunk_encoder *encode, void *context)
{
    TU_SCOPE;
    if (!tensor || tensor->count == 0)
        return tensor;
    const tu_section covered = shifted(tu_section_all(&tensor->shape), start, 1);
    const tu_section touched = tu_chunks_touched(&covered, chunk);
    const tu_shape grid = tu_section_shape(&touched);
    const int64_t size = tu_shape_product(chunk, 0, chunk->rank) * (int64_t)tensor->item_size;
    const tu_cuts bands = cut_bands(tensor, chunk, &grid);
    tensor =
        tu_unresident(are_contiguous(&bands, chunk, &tensor->shape) ? tensor : tu_seekable(tensor));
    for (int64_t index = 0; index < tu_cuts_count(&bands); index++) {
        TU_SCOPE;
        band self = {chunk, encode, context};
        place_band(&self, &covered, &bands, index);
        const tu_section own = shifted(self.held, start, -1);
        self.elements = tu_read_section(tensor, &own);
        if (!self.elements ||
            !tu_work_on_chunks(tu_section_count(&self.touched), size, encode_chunk, &self))
            return false;
    }
    return true;
}
