/* The rules for one type, REAL. Each is written for one number, and the compiler vectorises the
 * loop that RULE puts around it. */

#define K(term) ((REAL)k->term)

/* Defines a kernel; its body follows, moves the state on and gives the new w. */
#define RULE(name, slot_count)                                                                     \
    TU_INLINE REAL NAME(name##_one)(const tu_optim_terms *k, REAL w, REAL g, REAL *state);         \
    static void NAME(name)(const tu_optim_terms *terms, const tu_optim_span *span)                 \
    {                                                                                              \
        NAME(run)                                                                                  \
        (*terms, span->count, span->w, span->gradient, span->slots[0], span->slots[1],             \
         span->slots[2], slot_count, NAME(name##_one));                                            \
    }                                                                                              \
    TU_INLINE REAL NAME(name##_one)(const tu_optim_terms *k, REAL w, REAL g,                       \
                                    REAL *state __attribute__((unused)))

TU_INLINE void NAME(run)(tu_optim_terms terms, int64_t count, REAL *restrict w,
                         const REAL *restrict gradient, REAL *restrict a, REAL *restrict b,
                         REAL *restrict c, int slots,
                         REAL (*rule)(const tu_optim_terms *, REAL, REAL, REAL *))
{
    const tu_optim_terms *k = &terms;
    for (int64_t i = 0; i < count; i++) {
        REAL state[] = {slots > 0 ? a[i] : 0, slots > 1 ? b[i] : 0, slots > 2 ? c[i] : 0};
        w[i] = rule(k, w[i], K(clip) * gradient[i] + K(decay) * w[i], state);
        if (slots > 0)
            a[i] = state[0];
        if (slots > 1)
            b[i] = state[1];
        if (slots > 2)
            c[i] = state[2];
    }
}

TU_INLINE REAL NAME(larger)(REAL a, REAL b)
{
    return a > b ? a : b;
}

/* Moves the first moment on, and gives the direction. */
TU_INLINE REAL NAME(follow)(const tu_optim_terms *k, REAL g, REAL *m)
{
    *m = K(m_keep) * *m + K(m_take) * g;
    return K(m_share) * *m + K(g_share) * g;
}

TU_INLINE REAL NAME(follow_square)(const tu_optim_terms *k, REAL g, REAL *v)
{
    *v = K(v_keep) * *v + K(v_take) * g * g;
    return *v;
}

TU_INLINE REAL NAME(adam_direction)(const tu_optim_terms *k, REAL g, REAL *state)
{
    return NAME(follow)(k, g, &state[0]) / (sqrt(NAME(follow_square)(k, g, &state[1])) + K(eps));
}

RULE(descent, 0)
{
    return w - K(rate) * g;
}

RULE(momentum, 1)
{
    return w - K(rate) * NAME(follow)(k, g, &state[0]);
}

RULE(adam, 2)
{
    return K(shrink) * w - K(rate) * NAME(adam_direction)(k, g, state);
}

RULE(amsgrad, 3)
{
    state[2] = NAME(larger)(state[2], NAME(follow_square)(k, g, &state[1]));
    return w - K(rate) * NAME(follow)(k, g, &state[0]) / (sqrt(state[2]) + K(eps));
}

RULE(optimistic, 3)
{
    const REAL previous = state[2];
    state[2] = NAME(adam_direction)(k, g, state);
    return w - K(rate) * (2 * state[2] - previous);
}

RULE(adamax, 2)
{
    state[1] = NAME(larger)(K(v_keep) * state[1], fabs(g) + K(inner_eps));
    return w - K(rate) * NAME(follow)(k, g, &state[0]) / (state[1] + K(eps));
}

RULE(rms, 1)
{
    return w - K(rate) * g / (sqrt(NAME(follow_square)(k, g, &state[0])) + K(eps));
}

/* `before` and `after` are the accumulator's powers; the rate is 1 / lr. */
TU_INLINE REAL NAME(regularise)(const tu_optim_terms *k, REAL w, REAL g, REAL *linear, REAL before,
                                REAL after)
{
    *linear += g - (after - before) * K(rate) * w;
    const REAL moved = (copysign(K(l1), *linear) - *linear) / (after * K(rate) + 2 * K(l2));
    return fabs(*linear) <= K(l1) ? 0 : moved;
}

RULE(ftrl, 2)
{
    const REAL before = sqrt(state[0]);
    state[0] += g * g;
    return NAME(regularise)(k, w, g, &state[1], before, sqrt(state[0]));
}

/* Raises whole vectors, so the values need room to fill the last. */
static void NAME(raise)(REAL *values, int64_t count, REAL power)
{
    for (REAL *at = values; at < values + count; at += TU_VECTOR_BYTES / sizeof(REAL))
        NAME(store)(at, power == 0 ? NAME(splat)(1) : NAME(exp)(power * NAME(log)(NAME(load)(at))));
}

static void NAME(ftrl_block)(tu_optim_terms terms, int64_t count, REAL *restrict w,
                             const REAL *restrict gradient, REAL *restrict sum,
                             REAL *restrict linear)
{
    const tu_optim_terms *k = &terms;
    REAL g[POWER_BLOCK];
    REAL before[POWER_BLOCK] = {0};
    REAL after[POWER_BLOCK] = {0};
    for (int64_t i = 0; i < count; i++) {
        g[i] = K(clip) * gradient[i] + K(decay) * w[i];
        before[i] = sum[i];
        after[i] = sum[i] += g[i] * g[i];
    }
    NAME(raise)(before, count, K(power));
    NAME(raise)(after, count, K(power));
    for (int64_t i = 0; i < count; i++)
        w[i] = NAME(regularise)(k, w[i], g[i], &linear[i], before[i], after[i]);
}

static void NAME(ftrl_power)(const tu_optim_terms *terms, const tu_optim_span *span)
{
    for (int64_t i = 0; i < span->count; i += POWER_BLOCK) {
        const int64_t count = tu_min(POWER_BLOCK, span->count - i);
        NAME(ftrl_block)
        (*terms, count, (REAL *)span->w + i, (const REAL *)span->gradient + i,
         (REAL *)span->slots[0] + i, (REAL *)span->slots[1] + i);
    }
}

TU_INLINE REAL NAME(signed_step)(const tu_optim_terms *k, REAL w, REAL g, REAL m)
{
    const REAL along = copysign((REAL)1, g) * m;
    const REAL unless_agreeing = along < 0 ? K(opposing) : 1;
    return w - K(rate) * g * (along > 0 ? K(agreeing) : unless_agreeing);
}

RULE(sign, 1)
{
    return NAME(signed_step)(k, w, g, NAME(follow)(k, g, &state[0]));
}

RULE(sign_max, 1)
{
    state[0] = NAME(larger)(K(m_keep) * state[0] + (REAL)1e-7, fabs(g));
    return NAME(signed_step)(k, w, g, state[0]);
}

TU_INLINE double NAME(direction_square)(const tu_optim_terms *k, const tu_optim_span *span,
                                        int64_t i)
{
    const REAL g = K(clip) * ((const REAL *)span->gradient)[i] + K(decay) * ((REAL *)span->w)[i];
    const double direction = K(m_share) * ((REAL *)span->slots[0])[i] + K(g_share) * g;
    return direction * direction;
}

static double NAME(direction_squares)(const tu_optim_terms *terms, const tu_optim_span *span)
{
    double lanes[SUM_LANES] = {0};
    int64_t i = 0;
    for (; i + SUM_LANES <= span->count; i += SUM_LANES) {
        for (int lane = 0; lane < SUM_LANES; lane++)
            lanes[lane] += NAME(direction_square)(terms, span, i + lane);
    }
    for (; i < span->count; i++)
        lanes[0] += NAME(direction_square)(terms, span, i);
    return add_lanes(lanes);
}

static double NAME(squares)(const void *values, int64_t count)
{
    const REAL *x = values;
    double lanes[SUM_LANES] = {0};
    int64_t i = 0;
    for (; i + SUM_LANES <= count; i += SUM_LANES) {
        TU_UNROLL
        for (int lane = 0; lane < SUM_LANES; lane++)
            lanes[lane] += (double)x[i + lane] * x[i + lane];
    }
    for (; i < count; i++)
        lanes[0] += (double)x[i] * x[i];
    return add_lanes(lanes);
}

static bool NAME(are_finite)(const void *values, int64_t count)
{
    MASK outside = 0;
    for (int64_t i = 0; i < count; i++)
        outside |= !(fabs(((const REAL *)values)[i]) <= REAL_MAX);
    return !outside;
}

#undef K
#undef RULE
#undef REAL
#undef REAL_MAX
#undef MASK
#undef NAME
