#include "op/filter/sweep.h"

static bool has_two_passes(tu_local_kind kind)
{
    return kind == TU_LOCAL_OPEN || kind == TU_LOCAL_CLOSE || kind == TU_LOCAL_TOPHAT;
}

/* Tiles convert their own input, so there is no copy of a slab in the working type. */
static void count_copies(const tu_tensor *x, tu_local_kind kind, tu_halo *halo)
{
    const bool is_linear = tu_local_is_linear(kind);
    const bool may_spread_nans =
        tu_is_float(x->dtype) && (kind == TU_LOCAL_MEDIAN || kind == TU_LOCAL_PERCENTILE);
    if (x->dtype != TU_I8 || !is_linear)
        halo->input_size = (int64_t)x->item_size * (has_two_passes(kind) ? 2 : 1);
    if (kind == TU_LOCAL_TOPHAT || may_spread_nans)
        halo->output_size += halo->working_size / 2;
}

bool tu_local_halo(const tu_tensor *x, const tu_local_filter *filter, tu_halo *halo)
{
    tu_footprint footprint;
    if (!tu_footprint_of(filter, &x->shape, &footprint))
        return false;
    *halo = tu_local_is_linear(filter->kind)
                ? tu_halo_of(x, tu_compute_dtype(x->dtype), tu_result_dtype(x->dtype))
                : tu_halo_of(x, x->dtype, x->dtype);
    halo->border = filter->border;
    count_copies(x, filter->kind, halo);
    /* Separable passes repeat no work for a thin slab. */
    if (tu_local_is_linear(filter->kind))
        halo->most_readings *= 2;
    for (int i = 0; i < filter->axes.count; i++) {
        tu_window_axis *axis = &halo->axes[filter->axes.axis[i]];
        axis->before = axis->after = tu_footprint_reach(&footprint, i + 3 - filter->axes.count) *
                                     (has_two_passes(filter->kind) ? 2 : 1);
        axis->window = axis->before + 1 + axis->after;
    }
    return true;
}

/* A thin slab stays in the cache until it is written. One that must be gathered from several planes
 * is left as it is. */
static int64_t thin_rows(const tu_halo *halo, const tu_local_filter *filter, int cut)
{
    const tu_shape shape = tu_halo_outputs(halo);
    for (int axis = 0; axis < cut; axis++) {
        if (halo->axes[axis].window > 1)
            return shape.dim[cut];
    }
    const int64_t row_size = tu_shape_product(&shape, cut + 1, shape.rank) * halo->working_size;
    const int64_t overlap = halo->axes[cut].window - 1;
    const int64_t deep = tu_local_is_linear(filter->kind) ? overlap * 2 / 3 : overlap * 4;
    return tu_round_up(tu_max(tu_ceil_div(TU_SLAB_SIZE, row_size), deep), TU_ROWS_WEIGHED);
}

bool tu_local_cuts(const tu_tensor *x, const tu_local_filter *filter, tu_cuts *cuts)
{
    tu_halo halo;
    if (!tu_local_halo(x, filter, &halo))
        return false;
    *cuts = tu_plan_halo(&halo).cuts;
    if (cuts->rows > 0)
        cuts->rows = tu_min(cuts->rows, thin_rows(&halo, filter, cuts->leading.rank - 1));
    return true;
}

static tu_tensor *filter_tile(const void *filter, tu_tensor *input, const tu_slab *place)
{
    return tu_filter_locally(input, filter, place);
}

tu_tensor *tu_filter_large(tu_tensor *x, const tu_local_filter *filter)
{
    tu_halo halo;
    if (!tu_local_halo(x, filter, &halo))
        return NULL;
    const tu_shape tile = tu_plan_halo(&halo).tile;
    return tile.rank > 0 ? tu_compute_in_tiles(x, &halo, &tile, filter_tile, filter)
                         : tu_filter_locally(tu_settled(x), filter, NULL);
}
