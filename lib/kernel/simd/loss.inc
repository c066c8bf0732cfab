/* The loss kernels for one type: REAL is the scalar, VECTOR its vector of LANES, and TYPED(name)
 * adds the type's suffix to a name. */

typedef struct {
    VECTOR value;
    VECTOR dx;
    VECTOR dt;
} TYPED(sloped);

/* A product in which a factor of 0 wins over Inf and NaN. */
TU_INLINE VECTOR TYPED(times)(VECTOR factor, VECTOR value)
{
    return TYPED(select)(factor == 0, factor, factor * value);
}

/* NaN stays. */
TU_INLINE VECTOR TYPED(confine)(VECTOR x, REAL low, REAL high)
{
    const VECTOR raised = TYPED(select)(x < low, TYPED(splat)(low), x);
    return TYPED(select)(raised > high, TYPED(splat)(high), raised);
}

TU_INLINE TYPED(sloped) TYPED(absolute)(VECTOR error)
{
    const VECTOR one = TYPED(splat)(1);
    const VECTOR sign = TYPED(select)(error > 0, one, TYPED(select)(error < 0, -one, error));
    return (TYPED(sloped)){sign * error, sign, -sign};
}

TU_INLINE TYPED(sloped) TYPED(huber)(VECTOR error, REAL delta)
{
    const VECTOR slope = TYPED(confine)(error, -delta, delta);
    return (TYPED(sloped)){slope * (error - slope / 2), slope, -slope};
}

TU_INLINE TYPED(sloped) TYPED(bce)(VECTOR x, VECTOR t, REAL eps)
{
    const VECTOR p = TYPED(confine)(x, eps, 1 - eps);
    const VECTOR log_yes = TYPED(log)(p);
    const VECTOR log_no = TYPED(log1p)(-p);
    const VECTOR slope = TYPED(times)(1 - t, 1 / (1 - p)) - TYPED(times)(t, 1 / p);
    return (TYPED(sloped)){0 - TYPED(times)(t, log_yes) - TYPED(times)(1 - t, log_no),
                           TYPED(select)((x < p) | (x > p), TYPED(splat)(0), slope),
                           log_no - log_yes};
}

/* Also gives sigmoid(x) and sigmoid(-x), neither as a difference from 1. */
TU_INLINE TYPED(sloped) TYPED(sigmoid_ce)(VECTOR x, VECTOR t, VECTOR *yes, VECTOR *no)
{
    const VECTOR size = TYPED(select)(x < 0, -x, x);
    const VECTOR odds = TYPED(exp)(-size);
    const VECTOR likely = 1 / (1 + odds);
    *yes = TYPED(select)(x < 0, odds * likely, likely);
    *no = TYPED(select)(x < 0, likely, odds * likely);
    const VECTOR miss = TYPED(select)(x < 0, t, 1 - t);
    return (TYPED(sloped)){TYPED(times)(miss, size) + TYPED(log1p)(odds), (1 - t) * *yes - t * *no,
                           -x};
}

TU_INLINE VECTOR TYPED(power)(VECTOR base, REAL exponent)
{
    if (exponent == 2)
        return base * base;
    return exponent == 0 ? TYPED(splat)(1) : TYPED(exp)(exponent * TYPED(log)(base));
}

TU_INLINE TYPED(sloped) TYPED(focal)(VECTOR x, VECTOR t, REAL alpha, REAL gamma)
{
    VECTOR yes;
    VECTOR no;
    const TYPED(sloped) ce = TYPED(sigmoid_ce)(x, t, &yes, &no);
    const VECTOR miss = t * no + (1 - t) * yes;
    const VECTOR focus = TYPED(power)(miss, gamma);
    const VECTOR per_miss = TYPED(select)(miss == 0, miss, gamma * focus * (ce.value / miss));
    const REAL tilt = alpha < 0 ? 0 : 2 * alpha - 1;
    const VECTOR weight = alpha < 0 ? TYPED(splat)(1) : 1 - alpha + tilt * t;
    return (TYPED(sloped)){
        weight * focus * ce.value,
        weight * (focus * ce.dx + TYPED(times)((1 - 2 * t) * yes * no, per_miss)),
        tilt * focus * ce.value + weight * (TYPED(times)(focus, ce.dt) + (no - yes) * per_miss)};
}

TU_INLINE TYPED(sloped) TYPED(term)(tu_loss_term term, VECTOR x, VECTOR t)
{
    const VECTOR error = x - t;
    VECTOR yes;
    VECTOR no;
    switch (term.kind) {
    case TU_TERM_PRODUCT:
        return (TYPED(sloped)){TYPED(times)(t, x), t, x};
    case TU_TERM_SQUARED:
        return (TYPED(sloped)){error * error, 2 * error, -2 * error};
    case TU_TERM_ABSOLUTE:
        return TYPED(absolute)(error);
    case TU_TERM_HUBER:
        return TYPED(huber)(error, (REAL)term.delta);
    case TU_TERM_BCE:
        return TYPED(bce)(x, t, (REAL)term.eps);
    case TU_TERM_SIGMOID_CE:
        return TYPED(sigmoid_ce)(x, t, &yes, &no);
    default:
        return TYPED(focal)(x, t, (REAL)term.alpha, (REAL)term.gamma);
    }
}

/* One vector's worth from `at`, or what is left of `count`. */
TU_INLINE VECTOR TYPED(take)(const REAL *from, int64_t at, int64_t count)
{
    return at + LANES <= count ? TYPED(load)(from + at) : TYPED(load_first)(from + at, count - at);
}

TU_INLINE void TYPED(put)(REAL *to, int64_t at, int64_t count, VECTOR value)
{
    if (at + LANES <= count)
        TYPED(store)(to + at, value);
    else
        TYPED(store_first)(to + at, value, count - at);
}

static void TYPED(terms)(const tu_loss_term *given, const void *x, const void *t, void *out,
                         int64_t count)
{
    const tu_loss_term term = *given;
    for (int64_t i = 0; i < count; i += LANES) {
        const TYPED(sloped) y =
            TYPED(term)(term, TYPED(take)(x, i, count), TYPED(take)(t, i, count));
        TYPED(put)(out, i, count, y.value);
    }
}

static void TYPED(gradients)(const tu_loss_term *given, const void *x, const void *t,
                             const void *dy, void *dx, void *dt, int64_t count)
{
    const tu_loss_term term = *given;
    for (int64_t i = 0; i < count; i += LANES) {
        const TYPED(sloped) y =
            TYPED(term)(term, TYPED(take)(x, i, count), TYPED(take)(t, i, count));
        const VECTOR scale = TYPED(take)(dy, i, count);
        TYPED(put)(dx, i, count, TYPED(times)(scale, y.dx));
        TYPED(put)(dt, i, count, TYPED(times)(scale, y.dt));
    }
}

/* In double precision, with enough separate sums to fill the vector unit. */
static double TYPED(sum)(const void *data, int64_t count)
{
    enum { SUMS = 16 };
    const REAL *values = data;
    double total = 0;
    int64_t i = 0;
    if (count >= 2 * SUMS) {
        double sums[SUMS] = {0};
        for (; i + SUMS <= count; i += SUMS) {
            for (int k = 0; k < SUMS; k++)
                sums[k] += values[i + k];
        }
        for (int k = 0; k < SUMS; k++)
            total += sums[k];
    }
    for (; i < count; i++)
        total += values[i];
    return total;
}

TU_INLINE REAL TYPED(greatest)(const REAL *values, int64_t count)
{
    REAL top = values[0];
    int64_t i = 0;
    if (count >= 2 * LANES) {
        VECTOR tops = TYPED(splat)(top);
        for (; i + LANES <= count; i += LANES)
            tops = TYPED(select)(TYPED(load)(values + i) > tops, TYPED(load)(values + i), tops);
        for (int lane = 0; lane < LANES; lane++)
            top = tops[lane] > top ? tops[lane] : top;
    }
    for (; i < count; i++)
        top = values[i] > top ? values[i] : top;
    return top;
}

/* Sets the powers to exp(logit - the row's top). Rows run on as one, so short ones fill vectors. */
static void TYPED(exponentiate)(const tu_softmax_rows *rows)
{
    const int64_t classes = rows->classes;
    const int64_t count = rows->rows * classes;
    const REAL *logits = rows->logits;
    REAL *powers = rows->powers;
    for (int64_t row = 0; row < rows->rows; row++) {
        const REAL top = TYPED(greatest)(logits + row * classes, classes);
        ((REAL *)rows->tops)[row] = top;
        for (int64_t i = row * classes; i < (row + 1) * classes; i++)
            powers[i] = logits[i] - top;
    }
    for (int64_t i = 0; i < count; i += LANES)
        TYPED(put)(powers, i, count, TYPED(exp)(TYPED(take)(powers, i, count)));
}

static double TYPED(row_entropy)(const tu_softmax_rows *rows, int64_t row)
{
    const int64_t classes = rows->classes;
    const REAL *logits = (const REAL *)rows->logits + row * classes;
    REAL *parts = (REAL *)rows->powers + row * classes;
    const REAL top = ((const REAL *)rows->tops)[row];
    const double log_sum = log(TYPED(sum)(parts, classes));
    double loss = 0;
    if (rows->labels) {
        loss = (top - logits[rows->labels[row]]) + log_sum;
    } else {
        const REAL *target = (const REAL *)rows->probabilities + row * classes;
        for (int64_t k = 0; k < classes; k++)
            parts[k] = target[k] == 0 ? 0 : target[k] * (top - logits[k] + (REAL)log_sum);
        loss = TYPED(sum)(parts, classes);
    }
    if (rows->smoothing == 0)
        return loss;
    const double uniform = top - TYPED(sum)(logits, classes) / (double)classes + log_sum;
    return (1 - rows->smoothing) * loss + rows->smoothing * uniform;
}

static void TYPED(cross_entropy)(const tu_softmax_rows *rows, void *out)
{
    TYPED(exponentiate)(rows);
    for (int64_t row = 0; row < rows->rows; row++) {
        const bool is_ignored = rows->labels && rows->labels[row] < 0;
        ((REAL *)out)[row] = is_ignored ? 0 : (REAL)TYPED(row_entropy)(rows, row);
    }
}

static void TYPED(row_gradients)(const tu_softmax_rows *rows, int64_t row, REAL dy, REAL *dt)
{
    const int64_t classes = rows->classes;
    REAL *dx = (REAL *)rows->powers + row * classes;
    const REAL *target = rows->labels ? NULL : (const REAL *)rows->probabilities + row * classes;
    const double sum = TYPED(sum)(dx, classes);
    const double kept = 1 - rows->smoothing;
    const double mass = target ? kept * TYPED(sum)(target, classes) + rows->smoothing : 1;
    const REAL per_power = (REAL)(dy * mass / sum);
    const REAL per_target = (REAL)(dy * kept);
    const REAL spread = (REAL)(dy * rows->smoothing / (double)classes);
    for (int64_t k = 0; k < classes; k++)
        dx[k] = dx[k] * per_power - spread;
    if (!target) {
        dx[rows->labels[row]] -= per_target;
        return;
    }
    for (int64_t k = 0; k < classes; k++)
        dx[k] -= per_target * target[k];
    if (!dt)
        return;
    const REAL *logits = (const REAL *)rows->logits + row * classes;
    const REAL top = ((const REAL *)rows->tops)[row];
    const REAL log_sum = (REAL)log(sum);
    for (int64_t k = 0; k < classes; k++)
        dt[k] = per_target * (top - logits[k] + log_sum);
}

static void TYPED(cross_entropy_gradients)(const tu_softmax_rows *rows, const void *dy, void *dt)
{
    const size_t row_size = (size_t)rows->classes * sizeof(REAL);
    TYPED(exponentiate)(rows);
    for (int64_t row = 0; row < rows->rows; row++) {
        const REAL scale = ((const REAL *)dy)[row];
        REAL *dt_row = dt ? (REAL *)dt + row * rows->classes : NULL;
        if (scale != 0 && !(rows->labels && rows->labels[row] < 0)) {
            TYPED(row_gradients)(rows, row, scale, dt_row);
            continue;
        }
        memset((REAL *)rows->powers + row * rows->classes, 0, row_size);
        if (dt_row)
            memset(dt_row, 0, row_size);
    }
}

static const tu_loss_functions TYPED(functions) = {TYPED(terms), TYPED(gradients), TYPED(sum),
                                                   TYPED(cross_entropy),
                                                   TYPED(cross_entropy_gradients)};

#undef REAL
#undef VECTOR
#undef LANES
#undef TYPED
