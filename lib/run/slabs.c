#include "run/slabs.h"

#include <string.h>

enum { LEAST_LARGE = 8 << 20 };

/* One call of tu_slab_cutter_feed. */
typedef struct {
    tu_slab_cutter *cutter;
    const tu_hooks *hooks;
    const tu_call *call;
    tu_record *arrival;
    tu_range held; /* The arrival's elements. Its rows need not be those of the slabs. */
} feeding;

static bool is_large_shape(const tu_tensor *model, const tu_shape *shape)
{
    return shape->rank > 0 && model->dtype != TU_TEXT &&
           tu_shape_product(shape, 0, shape->rank) * (int64_t)model->item_size >= LEAST_LARGE;
}

bool tu_is_large(const tu_record *record)
{
    if (!record->is_bare)
        return false;
    const tu_tensor *tensor = record->fields.items[0].tensor;
    return tu_is_slab(&record->slab) || is_large_shape(tensor, &tensor->shape);
}

void tu_slab_cutter_clear(tu_slab_cutter *cutter)
{
    tu_release(cutter->previous);
    tu_release(cutter->filling);
    *cutter = (tu_slab_cutter){0};
}

static bool is_cut(const tu_slab_cutter *cutter)
{
    return cutter->plan.rows_per_slab > 0;
}

static bool is_finished(const tu_slab_cutter *cutter)
{
    return cutter->slab.output.begin == cutter->plan.output_rows;
}

static tu_range elements_of(const tu_slab *slab, tu_range rows)
{
    const int64_t row = tu_shape_product(&slab->whole, slab->leading.rank, slab->whole.rank);
    return (tu_range){rows.begin * row, rows.end * row};
}

static bool choose_next_slab(const feeding *f)
{
    const tu_slab_plan *plan = &f->cutter->plan;
    tu_slab *slab = &f->cutter->slab;
    slab->output.begin = slab->output.end;
    slab->output.end = plan->output_rows;
    if (is_cut(f->cutter))
        slab->output.end = tu_min(slab->output.begin + plan->rows_per_slab, plan->output_rows);
    slab->input = slab->output;
    return !f->hooks || !is_cut(f->cutter) || is_finished(f->cutter) || !f->hooks->rows_needed ||
           f->hooks->rows_needed(f->call, slab);
}

/* Slabs at the ends lack some of their overlap, so one from the middle is measured. */
static bool measure_room(const feeding *f)
{
    const tu_slab_plan *plan = &f->cutter->plan;
    tu_slab middle = f->cutter->slab;
    if (!is_cut(f->cutter) || !f->hooks || !f->hooks->rows_needed)
        return true;
    middle.output.begin = (plan->output_rows - plan->rows_per_slab) / 2;
    middle.output.end = middle.output.begin + plan->rows_per_slab;
    if (!f->hooks->rows_needed(f->call, &middle))
        return false;
    const tu_range elements = elements_of(&middle, middle.input);
    f->cutter->room = elements.end - elements.begin;
    return true;
}

static bool start(const feeding *f)
{
    tu_slab_cutter *cutter = f->cutter;
    const tu_tensor *first = f->arrival->fields.items[0].tensor;
    tu_tensor whole = {.dtype = first->dtype,
                       .item_size = first->item_size,
                       .shape = tu_record_whole_shape(f->arrival, first)};
    whole.count = tu_shape_product(&whole.shape, 0, whole.shape.rank);
    tu_slab_cutter_clear(cutter);
    cutter->plan.leading_axes = 1;
    if (f->hooks && f->hooks->plan_slabs && is_large_shape(&whole, &whole.shape) &&
        !f->hooks->plan_slabs(f->call, &whole, &cutter->plan))
        return false;
    if (!is_cut(cutter) || cutter->plan.rows_per_slab >= cutter->plan.output_rows)
        cutter->plan = (tu_slab_plan){whole.shape.dim[0], 0, 1};
    cutter->slab = (tu_slab){.whole = whole.shape, .leading = whole.shape};
    cutter->slab.leading.rank = cutter->plan.leading_axes;
    return measure_room(f) && choose_next_slab(f);
}

/* Continues the slab being filled from a tensor that starts with these elements. It may be the
 * same tensor. */
static void fill_from(tu_slab_cutter *cutter, const tu_tensor *source, tu_range held)
{
    const tu_range needed = elements_of(&cutter->slab, cutter->slab.input);
    const int64_t end = tu_min(needed.end, held.end);
    const size_t size = source->item_size;
    if (end <= cutter->filled_end)
        return;
    memmove((char *)cutter->filling->data + (size_t)(cutter->filled_end - needed.begin) * size,
            (const char *)source->data + (size_t)(cutter->filled_end - held.begin) * size,
            (size_t)(end - cutter->filled_end) * size);
    cutter->filled_end = end;
}

/* The overlap moves to the front of the last slab's own memory, if nothing else still reads it. */
static bool start_filling(tu_slab_cutter *cutter, const tu_tensor *arrival, tu_range needed)
{
    tu_tensor *previous = cutter->previous;
    const int64_t count = needed.end - needed.begin;
    const bool reuses = previous && previous->count >= count && tu_tensor_is_reusable(previous);
    cutter->filling = tu_retain(
        reuses ? previous : tu_tensor_like(arrival, TU_SHAPE(tu_max(count, cutter->room))));
    cutter->filled_end = needed.begin;
    if (cutter->filling && previous)
        fill_from(cutter, previous, cutter->kept);
    tu_release(previous);
    cutter->previous = NULL;
    return cutter->filling;
}

/* Gives the next slab's input, or NULL if it has to wait for more to arrive. */
static bool collect_input(const feeding *f, tu_tensor **input)
{
    tu_slab_cutter *cutter = f->cutter;
    const tu_slab *slab = &cutter->slab;
    const tu_range needed = elements_of(slab, slab->input);
    const tu_tensor *arrival = f->arrival->fields.items[0].tensor;
    tu_shape shape = tu_shape_fold(&slab->whole, slab->leading.rank);
    shape.dim[0] = slab->input.end - slab->input.begin;
    *input = NULL;
    if (needed.begin >= f->held.end)
        return true;
    if (!cutter->filling && needed.begin >= f->held.begin && needed.end <= f->held.end) {
        *input = tu_tensor_view(arrival, needed.begin - f->held.begin, &shape);
        return *input;
    }
    if (!cutter->filling && !start_filling(cutter, arrival, needed))
        return false;
    fill_from(cutter, arrival, f->held);
    if (cutter->filled_end < needed.end)
        return true;
    *input = tu_tensor_view(cutter->filling, 0, &shape);
    return *input;
}

static tu_slab_place output_place(const tu_slab_plan *plan, const tu_slab *slab)
{
    return (tu_slab_place){plan->leading_axes > 1 ? slab->leading : *TU_SHAPE(plan->output_rows),
                           slab->output.begin};
}

/* Gives the next slab as a record that alone holds its input, or NULL if there is none yet. */
static bool cut_slab(const feeding *f, tu_record **record)
{
    TU_SCOPE;
    tu_slab_cutter *cutter = f->cutter;
    const tu_slab slab = cutter->slab;
    tu_tensor *input = NULL;
    *record = NULL;
    if (!collect_input(f, &input))
        return false;
    if (!input)
        return true;
    *record = tu_escape(tu_record_bare(input));
    if (!*record || !choose_next_slab(f))
        return false;
    (*record)->from = f->arrival->from;
    if (is_cut(cutter))
        (*record)->slab = output_place(&cutter->plan, &slab);
    const bool overlaps = !is_finished(cutter) && cutter->slab.input.begin < slab.input.end;
    tu_release(cutter->previous);
    cutter->previous = overlaps ? tu_retain(cutter->filling ? cutter->filling : input) : NULL;
    cutter->kept = elements_of(&slab, slab.input);
    tu_release(cutter->filling);
    cutter->filling = NULL;
    /* Letting go of a spent arrival now lets the later stages reuse its memory. */
    return (!is_finished(cutter) && elements_of(&slab, cutter->slab.input).begin < f->held.end) ||
           tu_record_clear(f->arrival);
}

static void evict_rows(const feeding *f, tu_range rows)
{
    const tu_tensor *arrival = f->arrival->fields.items[0].tensor;
    const tu_range spent = elements_of(&f->cutter->slab, rows);
    const int64_t begin = tu_max(spent.begin, f->held.begin);
    if (spent.end > begin)
        tu_buffer_evict(arrival->buffer,
                        (const char *)arrival->data +
                            (size_t)(begin - f->held.begin) * arrival->item_size,
                        (size_t)(spent.end - begin) * arrival->item_size);
}

bool tu_slab_cutter_feed(tu_slab_cutter *cutter, const tu_hooks *hooks, const tu_call *call,
                         tu_record *arrival, tu_slab_taker *take, void *context)
{
    const tu_tensor *tensor = arrival->fields.items[0].tensor;
    const int64_t first =
        arrival->slab.first_row * tu_shape_product(&tensor->shape, 1, tensor->shape.rank);
    const feeding f = {cutter, hooks, call, arrival, {first, first + tensor->count}};
    if (first == 0 && !start(&f))
        return tu_record_blame(arrival);
    while (!is_finished(cutter) && arrival->is_bare) {
        TU_SCOPE;
        const tu_slab slab = cutter->slab;
        tu_call slab_call = *call;
        slab_call.slab = is_cut(cutter) ? &slab : NULL;
        tu_record *record = NULL;
        if (!cut_slab(&f, &record))
            return tu_record_blame(arrival);
        if (!record)
            break;
        if (!take(context, &slab_call, record))
            return false;
        if (arrival->is_bare)
            evict_rows(&f, (tu_range){slab.input.begin, cutter->slab.input.begin});
    }
    return true;
}
