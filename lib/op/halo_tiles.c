/* The parts of op/halo.h that move elements. */
#include "core/spool.h"
#include "op/halo.h"

/* `part` is inside the tensor on the axes before `axis`; `held` is where `to` then lies. */
static bool copy_around(const tu_tensor *tensor, tu_section part, tu_section held, int axis,
                        tu_tensor *to)
{
    if (axis == part.rank) {
        TU_SCOPE;
        const tu_tensor *elements = tu_read_section(tensor, &part);
        if (elements)
            tu_section_copy(to->data, &held, elements->data, &part, to->item_size);
        return elements;
    }
    const tu_range wanted = part.along[axis];
    const tu_range all = held.along[axis];
    const int64_t size = tensor->shape.dim[axis];
    for (int64_t at = tu_floor_div(wanted.begin, size) * size; at < wanted.end; at += size) {
        held.along[axis] = (tu_range){all.begin - at, all.end - at};
        part.along[axis] = (tu_range){tu_max(wanted.begin - at, 0), tu_min(wanted.end - at, size)};
        if (!copy_around(tensor, part, held, axis + 1, to))
            return false;
    }
    return true;
}

tu_tensor *tu_read_around(const tu_tensor *tensor, const tu_section *section)
{
    if (!tensor)
        return NULL;
    const tu_section all = tu_section_all(&tensor->shape);
    const tu_section inside = tu_section_meet(section, &all);
    if (tu_section_count(&inside) == tu_section_count(section))
        return tu_read_section(tensor, section);
    const tu_shape shape = tu_section_shape(section);
    tu_tensor *result = tu_tensor_like(tensor, &shape);
    /* A little at a time, or there would be two copies of nearly all. */
    const tu_cuts cuts = tu_cuts_of(&shape, TU_LEAST_CUT / (int64_t)tensor->item_size, 0);
    for (int64_t index = 0; result && index < tu_cuts_count(&cuts); index++) {
        const tu_section leading = tu_cuts_slab(&cuts, index);
        tu_section part = tu_section_within(&leading, &shape);
        for (int axis = 0; axis < part.rank; axis++) {
            part.along[axis].begin += section->along[axis].begin;
            part.along[axis].end += section->along[axis].begin;
        }
        if (!copy_around(tensor, part, *section, 0, result))
            return NULL;
    }
    return result;
}

typedef struct {
    const tu_tensor *x;
    const tu_halo *halo;
    tu_tile_maker *make;
    const void *context;
    tu_spool *spool;
    tu_shape shape; /* Of the result, which the first tile completes. */
    tu_dtype dtype;
} tiling;

static bool write_tile(const tiling *self, const tu_tensor *tile, const tu_section *outputs)
{
    const tu_section place = tu_section_within(outputs, &self->shape);
    int axis = place.rank - 1;
    while (axis > 0 && tile->shape.dim[axis] == self->shape.dim[axis])
        axis--;
    tu_cuts runs = {tile->shape, tile->shape.dim[axis]};
    runs.leading.rank = axis + 1;
    const size_t size = tu_tensor_size(tile) / (size_t)tu_cuts_count(&runs);
    for (int64_t index = 0; index < tu_cuts_count(&runs); index++) {
        const tu_section own = tu_cuts_slab(&runs, index);
        tu_section run = place;
        for (int earlier = 0; earlier < axis; earlier++)
            run.along[earlier].begin += own.along[earlier].begin;
        const int64_t first = tu_section_span(&run, &self->shape).begin;
        const tu_bytes bytes = {(const unsigned char *)tile->data + (size_t)index * size, size};
        if (!tu_spool_write(self->spool, first * (int64_t)tile->item_size, bytes))
            return false;
    }
    return true;
}

static bool compute_tile(tiling *self, const tu_section *outputs)
{
    TU_SCOPE;
    const tu_slab place = {self->x->shape, tu_halo_input(self->halo, outputs), *outputs};
    tu_tensor *input = tu_read_around(self->x, &place.input);
    const tu_tensor *tile = input ? tu_settled(self->make(self->context, input, &place)) : NULL;
    if (!tile)
        return false;
    self->dtype = tile->dtype;
    for (; self->shape.rank < tile->shape.rank; self->shape.rank++)
        self->shape.dim[self->shape.rank] = tile->shape.dim[self->shape.rank];
    return write_tile(self, tile, outputs);
}

/* Goes through the tiles along this axis and the later ones. */
static bool compute_tiles(tiling *self, const tu_shape *tile, tu_section outputs, int axis)
{
    if (axis == tile->rank)
        return compute_tile(self, &outputs);
    const int64_t size = self->shape.dim[axis];
    for (int64_t begin = 0; begin < size; begin += tile->dim[axis]) {
        outputs.along[axis] = (tu_range){begin, tu_min(begin + tile->dim[axis], size)};
        if (!compute_tiles(self, tile, outputs, axis + 1))
            return false;
    }
    return true;
}

tu_tensor *tu_compute_in_tiles(tu_tensor *x, const tu_halo *halo, const tu_shape *tile,
                               tu_tile_maker *make, const void *context)
{
    TU_SCOPE;
    x = tu_unresident(tu_is_stored(x) ? tu_seekable(x) : tu_settled(x));
    tiling self = {x, halo, make, context, x ? tu_spool_new() : NULL, tu_halo_outputs(halo)};
    if (!self.spool || !compute_tiles(&self, tile, (tu_section){.rank = tile->rank}, 0))
        return NULL;
    tu_buffer *map = tu_spool_map(self.spool);
    return map ? tu_escape(tu_stored_in_buffer(map, map->data, self.dtype, &self.shape)) : NULL;
}
