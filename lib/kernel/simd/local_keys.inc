/* The kernels for keys of one size. */

TU_INLINE VECTOR TYPED(choose)(VECTOR mask, VECTOR yes, VECTOR no)
{
    return no ^ (mask & (yes ^ no));
}

TU_INLINE VECTOR TYPED(lesser)(VECTOR a, VECTOR b)
{
#if defined NATIVE && (BITS < 64 || TU_VECTOR_BYTES == 64)
    return (VECTOR)NATIVE(min_epu, a, b);
#else
    return TYPED(choose)((VECTOR)(a > b), b, a);
#endif
}

TU_INLINE VECTOR TYPED(greater)(VECTOR a, VECTOR b)
{
#if defined NATIVE && (BITS < 64 || TU_VECTOR_BYTES == 64)
    return (VECTOR)NATIVE(max_epu, a, b);
#else
    return TYPED(choose)((VECTOR)(a > b), a, b);
#endif
}

TU_INLINE bool TYPED(any)(VECTOR lanes)
{
    uint64_t all = 0;
    for (int i = 0; i < F64_LANES; i++)
        all |= ((vu64)lanes)[i];
    return all != 0;
}

#define FOLD TYPED(least)
#define COMBINE TYPED(lesser)
#include "kernel/simd/local_fold.inc"

#define FOLD TYPED(greatest)
#define COMBINE TYPED(greater)
#include "kernel/simd/local_fold.inc"

/* Keys */

TU_INLINE VECTOR TYPED(nans_of)(tu_key_coding coding, VECTOR bits)
{
    return (VECTOR)((bits & (ITEM)~coding.sign) > (ITEM)coding.infinity);
}

/* A negative float has all of its bits turned, and any other number only its sign. Every NaN comes
 * back as the usual one. */
TU_INLINE VECTOR TYPED(recoded)(tu_key_coding coding, bool is_back, VECTOR from, VECTOR *nans)
{
    const ITEM sign = (ITEM)coding.sign;
    if (BITS == 8 || coding.infinity == 0)
        return from ^ sign;
    const VECTOR is_negative = (VECTOR)((from & sign) == (ITEM)(is_back ? 0 : sign));
    const VECTOR to = from ^ (is_negative | sign);
    const VECTOR is_nan = TYPED(nans_of)(coding, is_back ? to : from);
    const uint64_t nan_key = coding.is_nan_least ? 0 : UINT64_MAX;
    const uint64_t nan = is_back ? coding.infinity | coding.infinity >> 1 : nan_key;
    *nans |= is_nan;
    return TYPED(choose)(is_nan, TYPED(splat)((ITEM)nan), to);
}

TU_INLINE bool TYPED(recode)(tu_key_coding coding, bool is_back, const ITEM *in, ITEM *out,
                             int64_t count)
{
    VECTOR nans = {0};
    if (count < LANES) {
        const VECTOR few = TYPED(load_first)(in, count);
        TYPED(store_first)(out, TYPED(recoded)(coding, is_back, few, &nans), count);
        return TYPED(any)(nans);
    }
    const VECTOR last = TYPED(recoded)(coding, is_back, TYPED(load)(in + count - LANES), &nans);
    for (int64_t at = 0; at + LANES < count; at += LANES)
        TYPED(store)(out + at, TYPED(recoded)(coding, is_back, TYPED(load)(in + at), &nans));
    TYPED(store)(out + count - LANES, last);
    return TYPED(any)(nans);
}

static bool TYPED(encode)(const tu_key_coding *coding, const void *in, void *out, int64_t count)
{
    return TYPED(recode)(*coding, false, in, out, count);
}

static void TYPED(decode)(const tu_key_coding *coding, const void *in, void *out, int64_t count)
{
    TYPED(recode)(*coding, true, in, out, count);
}

/* Networks */

TU_INLINE void TYPED(order)(VECTOR *low, VECTOR *high)
{
    const VECTOR least = TYPED(lesser)(*low, *high);
    *high = TYPED(greater)(*low, *high);
    *low = least;
}

/* Of 3 or 5. The compiler leaves out whatever leads only to results that are not used. */
TU_INLINE void TYPED(sort)(VECTOR *items, int count)
{
    static const tu_comparator of_three[] = {{0, 1}, {1, 2}, {0, 1}};
    static const tu_comparator of_five[] = {{0, 1}, {3, 4}, {2, 4}, {2, 3}, {0, 3},
                                            {0, 2}, {1, 4}, {1, 3}, {1, 2}};
    const tu_comparator *pairs = count == 3 ? of_three : of_five;
    TU_UNROLL
    for (int i = 0; i < 3 * (count - 2); i++)
        TYPED(order)(&items[pairs[i].low], &items[pairs[i].high]);
}

/* In a square whose rows and columns are sorted, the median is that of three: the median of the
 * rising diagonal, the greatest of the diagonal before it, and the least of that after it. */
TU_INLINE VECTOR TYPED(median_of_sorted)(VECTOR square[5][5], int side)
{
    VECTOR diagonal[5];
    TU_UNROLL
    for (int row = 0; row < side; row++)
        diagonal[row] = square[row][side - 1 - row];
    TYPED(sort)(diagonal, side);
    if (side == 3)
        return diagonal[1];
    VECTOR three[3] = {square[0][3], diagonal[2], square[4][1]};
    TU_UNROLL
    for (int row = 1; row < 4; row++) {
        three[0] = TYPED(greater)(three[0], square[row][3 - row]);
        three[2] = TYPED(lesser)(three[2], square[row][5 - row]);
    }
    TYPED(sort)(three, 3);
    return three[1];
}

/* Each column is sorted once, for all the squares that have it. */
TU_INLINE void TYPED(medians)(const ITEM *in, int side, int64_t pitch, int64_t step, ITEM *out,
                              int64_t count, ITEM *sorted)
{
    const int64_t room = (count + (side - 1) * step) / LANES * LANES + 2 * LANES;
    for (int64_t at = 0; at < room; at += LANES) {
        VECTOR column[5];
        TU_UNROLL
        for (int row = 0; row < side; row++)
            column[row] = TYPED(load)(in + row * pitch + at);
        TYPED(sort)(column, side);
        TU_UNROLL
        for (int row = 0; row < side; row++)
            TYPED(store)(sorted + row * room + at, column[row]);
    }
    for (int64_t at = 0; at < count; at += LANES) {
        VECTOR square[5][5];
        TU_UNROLL
        for (int row = 0; row < side; row++) {
            const ITEM *from = sorted + row * room + at;
            TU_OPAQUE(from);
            TU_UNROLL
            for (int column = 0; column < side; column++)
                square[row][column] = TYPED(load)(from + column * step);
            TYPED(sort)(square[row], side);
        }
        TYPED(store)(out + at, TYPED(median_of_sorted)(square, side));
    }
}

static void TYPED(square_median)(const void *in, int side, int64_t pitch, int64_t step, void *out,
                                 int64_t count, void *scratch)
{
    if (side == 3)
        TYPED(medians)(in, 3, pitch, step, out, count, scratch);
    else
        TYPED(medians)(in, 5, pitch, step, out, count, scratch);
}

static void TYPED(select)(const tu_selection *network, const void *in, void *out, int64_t count,
                          void *scratch)
{
    enum { WIRE = ABREAST * TU_VECTOR_BYTES };
    const tu_selection own = *network;
    VECTOR(*wires)[ABREAST] = scratch;
    for (int64_t at = 0; at < count; at += ABREAST * LANES) {
        for (int64_t wire = 0; wire < own.wire_count; wire++) {
            const ITEM *from = (const ITEM *)in + at + own.offsets[wire];
            TU_UNROLL
            for (int v = 0; v < ABREAST; v++)
                wires[wire][v] = TYPED(load)(from + v * LANES);
        }
        for (int64_t i = 0; i < own.comparator_count; i++) {
            VECTOR *low = wires[own.comparators[i].low];
            VECTOR *high = wires[own.comparators[i].high];
            TU_UNROLL
            for (int v = 0; v < ABREAST; v++)
                TYPED(order)(low + v, high + v);
        }
        memcpy((ITEM *)out + at, wires[own.result], WIRE);
    }
}

static bool TYPED(subtract)(bool is_signed, const void *a, void *b, int64_t count)
{
    const ITEM *restrict from = a;
    ITEM *restrict to = b;
    ITEM overflows = 0;
    ITEM borrows = 0;
    for (int64_t i = 0; i < count; i++) {
        const ITEM difference = (ITEM)(from[i] - to[i]);
        overflows |= (ITEM)((from[i] ^ to[i]) & (from[i] ^ difference));
        borrows |= from[i] < to[i];
        to[i] = difference;
    }
    return !(is_signed ? overflows >> (BITS - 1) : borrows);
}

static const tu_local_keys TYPED(keys) = {TYPED(encode),   TYPED(decode),        TYPED(least),
                                          TYPED(greatest), TYPED(square_median), TYPED(select),
                                          TYPED(subtract)};

#undef ITEM
#undef SUFFIX
#undef BITS
