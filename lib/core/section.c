#include "core/section.h"

#include "core/loop.h"

tu_section tu_section_all(const tu_shape *shape)
{
    return tu_section_within(&(tu_section){0}, shape);
}

tu_section tu_section_within(const tu_section *leading, const tu_shape *shape)
{
    tu_section section = *leading;
    for (; section.rank < shape->rank; section.rank++)
        section.along[section.rank] = (tu_range){0, shape->dim[section.rank]};
    return section;
}

tu_shape tu_section_shape(const tu_section *section)
{
    tu_shape shape = {.rank = section->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] = tu_range_length(section->along[axis]);
    return shape;
}

int64_t tu_section_count(const tu_section *section)
{
    const tu_shape shape = tu_section_shape(section);
    return tu_shape_product(&shape, 0, shape.rank);
}

tu_range tu_section_span(const tu_section *section, const tu_shape *whole)
{
    int64_t first = 0;
    int64_t last = 0;
    for (int axis = 0; axis < section->rank; axis++) {
        first = first * whole->dim[axis] + section->along[axis].begin;
        last = last * whole->dim[axis] + section->along[axis].end - 1;
    }
    return (tu_range){first, last + 1};
}

bool tu_section_is_contiguous(const tu_section *section, const tu_shape *whole)
{
    return tu_range_length(tu_section_span(section, whole)) == tu_section_count(section);
}

tu_section tu_section_meet(const tu_section *a, const tu_section *b)
{
    tu_section both = {.rank = a->rank};
    for (int axis = 0; axis < both.rank; axis++) {
        const int64_t begin = tu_max(a->along[axis].begin, b->along[axis].begin);
        const int64_t end = tu_min(a->along[axis].end, b->along[axis].end);
        both.along[axis] = (tu_range){begin, tu_max(begin, end)};
    }
    return both;
}

static void add_part(tu_loop *loop, const void *data, const tu_section *held,
                     const tu_section *part, size_t item_size)
{
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(&(tu_tensor){.item_size = item_size, .shape = tu_section_shape(held)},
                      strides);
    char *first = (char *)data;
    for (int axis = 0; axis < held->rank; axis++)
        first += (part->along[axis].begin - held->along[axis].begin) * strides[axis];
    tu_loop_add_strided(loop, first, strides);
}

void tu_section_copy(void *to, const tu_section *held_to, const void *from,
                     const tu_section *held_from, size_t item_size)
{
    const tu_section both = tu_section_meet(held_to, held_from);
    if (tu_section_count(&both) == 0)
        return;
    tu_loop loop = {.shape = tu_section_shape(&both)};
    add_part(&loop, to, held_to, &both, item_size);
    add_part(&loop, from, held_from, &both, item_size);
    tu_loop_copy(&loop, item_size);
}

tu_cuts tu_cuts_of(const tu_shape *shape, int64_t most, int kept_axes)
{
    const int free_axes = shape->rank - kept_axes;
    if (free_axes <= 0)
        return (tu_cuts){0};
    tu_cuts cuts = {.leading = *shape};
    cuts.leading.rank = 1;
    while (cuts.leading.rank < free_axes &&
           tu_shape_product(shape, cuts.leading.rank, shape->rank) > most)
        cuts.leading.rank++;
    cuts.rows = tu_max(1, most / tu_shape_product(shape, cuts.leading.rank, shape->rank));
    return cuts;
}

static int64_t cut_length(const tu_cuts *cuts)
{
    return cuts->leading.dim[cuts->leading.rank - 1];
}

static int64_t slabs_per_run(const tu_cuts *cuts)
{
    return tu_ceil_div(cut_length(cuts), cuts->rows);
}

int64_t tu_cuts_count(const tu_cuts *cuts)
{
    return cuts->rows == 0
               ? 1
               : tu_shape_product(&cuts->leading, 0, cuts->leading.rank - 1) * slabs_per_run(cuts);
}

tu_section tu_cuts_slab(const tu_cuts *cuts, int64_t index)
{
    if (cuts->rows == 0)
        return (tu_section){0};
    tu_section slab = {.rank = cuts->leading.rank};
    const int64_t begin = index % slabs_per_run(cuts) * cuts->rows;
    slab.along[slab.rank - 1] = (tu_range){begin, tu_min(begin + cuts->rows, cut_length(cuts))};
    index /= slabs_per_run(cuts);
    for (int axis = slab.rank - 2; axis >= 0; index /= cuts->leading.dim[axis--]) {
        const int64_t position = index % cuts->leading.dim[axis];
        slab.along[axis] = (tu_range){position, position + 1};
    }
    return slab;
}

int64_t tu_cuts_find(const tu_cuts *cuts, int64_t position)
{
    if (cuts->rows == 0)
        return 0;
    return position / cut_length(cuts) * slabs_per_run(cuts) +
           position % cut_length(cuts) / cuts->rows;
}

tu_slab_place tu_place_in_whole(const tu_slab *slab, const tu_shape *made)
{
    tu_slab_place place = {*made, 0};
    if (!slab || made->rank < slab->output.rank)
        return place;
    for (int axis = 0; axis < slab->output.rank; axis++) {
        if (made->dim[axis] != tu_range_length(slab->output.along[axis]))
            return (tu_slab_place){*made, 0};
        place.whole.dim[axis] = slab->whole.dim[axis];
    }
    place.first = tu_section_span(&slab->output, &place.whole).begin *
                  tu_shape_product(made, slab->output.rank, made->rank);
    return place;
}
