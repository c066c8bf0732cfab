/* The sorting kernels for one size of KEY. Floats are read as their bits. */

static bool TYPED(encode)(const void *floats, void *keys, int64_t count)
{
    KEY has_lost = 0;
    for (int64_t i = 0; i < count; i++) {
        const KEY bits = ((const KEY *)floats)[i];
        const KEY size = bits & SIZE_BITS;
        const KEY key = bits < 0 ? -size : size;
        ((KEY *)keys)[i] = size > INFINITE ? SIZE_BITS : key;
        has_lost |= (size > INFINITE) | (bits == ~SIZE_BITS);
    }
    return has_lost;
}

static void TYPED(decode)(void *keys, int64_t count)
{
    KEY *at = keys;
    for (int64_t i = 0; i < count; i++)
        at[i] = at[i] < 0 ? -at[i] | ~SIZE_BITS : at[i];
}

static void TYPED(restore)(const void *original, void *sorted, int64_t count)
{
    const KEY *from = original;
    KEY *to = sorted;
    int64_t next_zero = 0;
    int64_t next_nan = count;
    for (int64_t i = 0; i < count; i++) {
        next_zero += to[i] < 0;
        next_nan -= to[i] == SIZE_BITS;
    }
    for (int64_t i = 0; i < count; i++) {
        if ((from[i] & SIZE_BITS) == 0)
            to[next_zero++] = from[i];
        else if ((from[i] & SIZE_BITS) > INFINITE)
            to[next_nan++] = from[i];
    }
}

/* Orders each item whose number has `bit` as `side` has it with the one `distance` after it. */
TU_INLINE void TYPED(exchange)(VECTOR *items, int64_t length, int64_t bit, int64_t side,
                               int64_t distance)
{
    for (int64_t i = side; i + distance < length; i = (((i | bit) + 1) & ~bit) | side) {
        const VECTOR a = items[i];
        const VECTOR b = items[i + distance];
        const VECTOR change = (a ^ b) & (a > b);
        items[i] = a ^ change;
        items[i + distance] = b ^ change;
    }
}

/* Batcher's merge exchange (Knuth, volume 3, 5.2.2) compares the same places whatever they hold,
 * so each lane can be a row of its own. */
static void TYPED(sort_lanes)(VECTOR *items, int64_t length)
{
    int64_t top = 1;
    while (2 * top < length)
        top *= 2;
    for (int64_t bit = top; bit > 0; bit /= 2) {
        TYPED(exchange)(items, length, bit, 0, bit);
        for (int64_t reach = top; reach > bit; reach /= 2)
            TYPED(exchange)(items, length, bit, bit, reach - bit);
    }
}

/* Lanes beyond the last row repeat it. */
static void TYPED(sort_rows)(void *keys, int64_t rows, int64_t length, void *scratch)
{
    KEY *items = scratch;
    for (int64_t first = 0; first < rows; first += LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            const KEY *row = (const KEY *)keys + tu_min(first + lane, rows - 1) * length;
            for (int64_t i = 0; i < length; i++)
                items[i * LANES + lane] = row[i];
        }
        TYPED(sort_lanes)(scratch, length);
        for (int lane = 0; lane < tu_min(LANES, rows - first); lane++) {
            KEY *row = (KEY *)keys + (first + lane) * length;
            for (int64_t i = 0; i < length; i++)
                row[i] = items[i * LANES + lane];
        }
    }
}

static const tu_sort_functions TYPED(functions) = {TYPED(encode), TYPED(decode), TYPED(restore),
                                                   TYPED(sort_rows), LANES};

#undef KEY
#undef VECTOR
#undef LANES
#undef SIZE_BITS
#undef INFINITE
#undef TYPED
