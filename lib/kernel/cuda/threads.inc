/* What one thread of each kernel does, for the type REAL. TYPED gives a name its suffix. Like
 * indices.h, it is plain C. `lanes` is the tiling's, as a constant. */

typedef struct __attribute__((aligned(16))) {
    REAL lane[4];
} TYPED(quad);

typedef struct __attribute__((aligned(2 * sizeof(REAL)))) {
    REAL re;
    REAL im;
} TYPED(complex);

TU_ANY_DEVICE TYPED(quad)
    TYPED(load)(const void *data, int64_t offset, int64_t stride, uint32_t lanes)
{
    const REAL *first = (const REAL *)data + offset;
    if (lanes == 4 && stride == 1)
        return *(const TYPED(quad) *)first;
    TYPED(quad) values = {{0}};
    TU_UNROLLED
    for (uint32_t lane = 0; lane < lanes; lane++)
        values.lane[lane] = first[lane * stride];
    return values;
}

TU_ANY_DEVICE void TYPED(store)(void *data, int64_t offset, int64_t stride, uint32_t lanes,
                                TYPED(quad) values)
{
    REAL *first = (REAL *)data + offset;
    if (lanes == 4 && stride == 1) {
        *(TYPED(quad) *)first = values;
        return;
    }
    TU_UNROLLED
    for (uint32_t lane = 0; lane < lanes; lane++)
        first[lane * stride] = values.lane[lane];
}

TU_ANY_DEVICE void TYPED(spread)(const tu_cuda_tiling *tiling, uint32_t thread, uint32_t lanes)
{
    uint32_t in_tiles = 0;
    const int64_t source = source_of(tiling, thread * lanes, &in_tiles);
    TYPED(quad) values = {{0}};
    if (source >= 0)
        values = TYPED(load)(tiling->array.data, source, tiling->array.channel_stride, lanes);
    TYPED(store)(tiling->tiles, in_tiles, 1, lanes, values);
}

TU_ANY_DEVICE REAL TYPED(bias_of)(const tu_cuda_sums *sums, const tu_cuda_array *array,
                                  const cell *where)
{
    const REAL *bias = (const REAL *)sums->bias;
    return bias ? bias[where->group * array->channels.value + where->channel] : 0;
}

/* Returns whether the sums are finite. */
TU_ANY_DEVICE bool TYPED(collect)(const tu_cuda_sums *sums, uint32_t thread, uint32_t lanes)
{
    const tu_cuda_tiling *tiling = &sums->tiling;
    cell where = cell_numbered(&tiling->array, thread * lanes);
    const int64_t offset = offset_of(&tiling->array, &where);
    const copies d = copies_of(tiling, 0, where.at[0]);
    const copies h = copies_of(tiling, 1, where.at[1]);
    const copies w = copies_of(tiling, 2, where.at[2]);
    const uint32_t first = where.batch * tiling->batch_stride + where.group * tiling->group_stride +
                           where.channel + d.offset + h.offset + w.offset;
    TYPED(quad) sum = {{0}};
    for (uint32_t i = 0; i < d.count; i++) {
        for (uint32_t j = 0; j < h.count; j++) {
            for (uint32_t k = 0; k < w.count; k++) {
                const uint32_t at = first + i * d.step + j * h.step + k * w.step;
                const TYPED(quad) term = TYPED(load)(tiling->tiles, at, 1, lanes);
                TU_UNROLLED
                for (uint32_t lane = 0; lane < lanes; lane++)
                    sum.lane[lane] += term.lane[lane];
            }
        }
    }
    bool is_finite = true;
    TU_UNROLLED
    for (uint32_t lane = 0; lane < lanes; lane++, where.channel++) {
        is_finite &= isfinite(sum.lane[lane]) != 0;
        sum.lane[lane] =
            sum.lane[lane] * (REAL)sums->scale + TYPED(bias_of)(sums, &tiling->array, &where);
    }
    TYPED(store)(tiling->array.data, offset, tiling->array.channel_stride, lanes, sum);
    return is_finite;
}

/* The terms of a cell's sum at one tap or pixel, over the channels or the batch. */
TU_ANY_DEVICE double TYPED(terms)(const tu_cuda_sums *sums, const cell *target,
                                  const uint32_t other[TU_CUDA_AXES])
{
    const tu_cuda_role role = sums->target;
    cell cells[TU_CUDA_ARRAYS] = {*target, *target, *target};
    bool is_padding = false;
    for (int axis = 0; axis < TU_CUDA_AXES; axis++) {
        int64_t at[TU_CUDA_ARRAYS];
        if (!join(sums, axis, target->at[axis], other[axis], at))
            return 0;
        is_padding |= at[TU_CUDA_X] < 0;
        for (int i = 0; i < TU_CUDA_ARRAYS; i++)
            cells[i].at[axis] = (uint32_t)at[i];
    }
    const tu_cuda_array *x = &sums->arrays[TU_CUDA_X];
    const tu_cuda_array *y = &sums->arrays[TU_CUDA_Y];
    const tu_divisor counts[] = {y->channels, x->channels, x->batch};
    double sum = 0;
    for (uint32_t n = 0; n < counts[role].value; n++) {
        const uint32_t in = role == TU_CUDA_Y   ? n
                            : role == TU_CUDA_X ? target->channel
                                                : target->batch;
        cells[TU_CUDA_X].batch = cells[TU_CUDA_Y].batch =
            role == TU_CUDA_FILTER ? n : target->batch;
        cells[TU_CUDA_X].channel = cells[TU_CUDA_FILTER].batch = in;
        cells[TU_CUDA_Y].channel = cells[TU_CUDA_FILTER].channel =
            role == TU_CUDA_X ? n : target->channel;
        double term = is_padding ? 0 : 1;
        for (int i = 0; i < TU_CUDA_ARRAYS; i++) {
            if (i != (int)role && !(i == TU_CUDA_X && is_padding))
                term *=
                    ((const REAL *)sums->arrays[i].data)[offset_of(&sums->arrays[i], &cells[i])];
        }
        sum += term;
    }
    return sum;
}

TU_ANY_DEVICE void TYPED(mend)(const tu_cuda_sums *sums, uint32_t thread)
{
    const tu_cuda_array *array = &sums->arrays[sums->target];
    const cell where = cell_numbered(array, thread);
    REAL *value = (REAL *)array->data + offset_of(array, &where);
    if (isfinite(*value))
        return;
    const tu_cuda_axis *axes =
        sums->arrays[sums->target == TU_CUDA_FILTER ? TU_CUDA_Y : TU_CUDA_FILTER].axes;
    const uint32_t count = axes[0].count.value * axes[1].count.value * axes[2].count.value;
    double sum = TYPED(bias_of)(sums, array, &where);
    for (uint32_t i = 0; i < count && !isnan(sum); i++) {
        uint32_t other[TU_CUDA_AXES] = {i};
        other[2] = take_digit(&other[0], axes[2].count);
        other[1] = take_digit(&other[0], axes[1].count);
        sum += TYPED(terms)(sums, &where, other);
    }
    *value = (REAL)sum;
}

TU_ANY_DEVICE TYPED(complex) *
    TYPED(matrix)(const tu_cuda_matrices *all, uint32_t frequency, uint32_t group)
{
    return (TYPED(complex) *)all->data + frequency * all->frequency_stride +
           group * all->group_stride;
}

/* One element of the product. */
TU_ANY_DEVICE void TYPED(multiply)(const tu_cuda_product *p, uint32_t thread)
{
    const uint32_t column = take_digit(&thread, p->columns);
    const uint32_t group = take_digit(&thread, p->groups);
    const uint32_t row = take_digit(&thread, p->rows);
    const TYPED(complex) *left = TYPED(matrix)(&p->left, thread, group) + row * p->left.row_stride;
    const TYPED(complex) *right =
        TYPED(matrix)(&p->right, thread, group) + column * p->right.column_stride;
    TYPED(complex) sum = {0, 0};
    for (uint32_t k = 0; k < p->depth; k++) {
        TYPED(complex) a = left[k * p->left.column_stride];
        TYPED(complex) b = right[k * p->right.row_stride];
        a.im = p->left.is_adjoint ? -a.im : a.im;
        b.im = p->right.is_adjoint ? -b.im : b.im;
        sum.re += a.re * b.re - a.im * b.im;
        sum.im += a.re * b.im + a.im * b.re;
    }
    TYPED(matrix)(&p->result, thread, group)[row * p->result.row_stride + column] = sum;
}
