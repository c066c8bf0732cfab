/* Numbers become keys whose unsigned order is theirs. Each pass counts the next digit of the keys
 * that begin as a wanted one does. Once those are few, a last pass gathers them to be sorted. */
#include "op/array/select.h"

#include <string.h>

#include "core/stored.h"
#include "core/threads.h"
#include "op/array/along.h"
#include "op/cast.h"
#include "op/ranked.h"

enum {
    BLOCK = 1024,
    ELEMENTS_PER_TASK = 1 << 19,
    SLAB_ELEMENTS = 1 << 22,
    MOST_DIGIT_BITS = 16,
    LEAST_DIGIT_BITS = 4,
    MOST_GATHERED = 1 << 20,
    GATHERED_SHARE = 16,
};

#define TOP_BIT ((uint64_t)1 << 63)

struct tu_selection {
    const tu_tensor *x;
    tu_dtype dtype;     /* That keys are made of. They start at the top bit. */
    int known_bits;     /* At the start of each wanted key. */
    int digit_bits;     /* That the pass counts. */
    uint64_t *prefixes; /* The distinct values of the known bits, in rising order. */
    int64_t prefix_count;
    bool *is_wanted; /* By a key's first digit; NULL in the first pass. */
    int first_bits;
    atomic_llong *counts; /* For each prefix and digit. */
    int64_t *gathered;    /* Not NULL in a pass that gathers. */
    atomic_llong gathered_count;
    const tu_tensor *slab;
};

/* Floats are read as their bits. Returns how many are not NaN. */
static inline __attribute__((always_inline)) int float_keys(const void *values, int count,
                                                            bool is_wide, uint64_t *keys)
{
    const uint64_t infinity = is_wide ? (uint64_t)0x7FF << 52 : (uint64_t)0xFF << 55;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        const uint64_t bits =
            is_wide ? ((const uint64_t *)values)[i] : (uint64_t)((const uint32_t *)values)[i] << 32;
        const uint64_t size = bits & ~TOP_BIT;
        keys[kept] = bits & TOP_BIT ? TOP_BIT - size : TOP_BIT + size;
        kept += size <= infinity;
    }
    return kept;
}

#define MAKE_KEYS(type)                                                                            \
    for (int i = 0; i < count; i++)                                                                \
    keys[i] = (uint64_t)((const type *)values)[i] << (64 - 8 * sizeof(type)) ^ sign

static int make_keys(const tu_tensor *x, int64_t first, int count, uint64_t *keys)
{
    const void *values = (const char *)x->data + (size_t)first * x->item_size;
    if (tu_is_float(x->dtype))
        return x->dtype == TU_F64 ? float_keys(values, count, true, keys)
                                  : float_keys(values, count, false, keys);
    const uint64_t sign = tu_is_signed_integer(x->dtype) ? TOP_BIT : 0;
    if (x->item_size == 1)
        MAKE_KEYS(uint8_t);
    else if (x->item_size == 2)
        MAKE_KEYS(uint16_t);
    else if (x->item_size == 4)
        MAKE_KEYS(uint32_t);
    else
        MAKE_KEYS(uint64_t);
    return count;
}

static long double value_of(uint64_t key, tu_dtype dtype)
{
    const int spare_bits = 64 - 8 * (int)tu_dtype_size(dtype);
    if (!tu_is_float(dtype))
        return (long double)(key >> spare_bits) -
               (long double)(tu_is_signed_integer(dtype) ? TOP_BIT >> spare_bits : 0);
    const uint64_t bits = key < TOP_BIT ? (TOP_BIT - key) | TOP_BIT : key - TOP_BIT;
    double wide = 0;
    float narrow = 0;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &(uint32_t){(uint32_t)(bits >> 32)}, sizeof narrow);
    return dtype == TU_F64 ? wide : narrow;
}

/* -1 if the key has none of the prefixes. */
static int64_t prefix_of(const tu_selection *self, uint64_t key)
{
    const uint64_t prefix = key & ~(UINT64_MAX >> self->known_bits);
    int64_t first = 0;
    for (int64_t count = self->prefix_count; count > 1; count -= count / 2)
        first += self->prefixes[first + count / 2] <= prefix ? count / 2 : 0;
    return self->prefixes[first] == prefix ? first : -1;
}

static int keep_likely_keys(const tu_selection *self, uint64_t *keys, int count)
{
    const bool *is_wanted = self->is_wanted;
    const int shift = 64 - self->first_bits;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        keys[kept] = keys[i];
        kept += is_wanted[keys[i] >> shift];
    }
    return kept;
}

static void count_keys(const tu_selection *self, const uint64_t *keys, int count, uint32_t *counts)
{
    const int shift = 64 - self->digit_bits;
    for (int i = 0; self->known_bits == 0 && i < count; i++)
        counts[keys[i] >> shift]++;
    for (int i = 0; self->known_bits > 0 && i < count; i++) {
        const int64_t prefix = prefix_of(self, keys[i]);
        if (prefix >= 0)
            counts[(uint64_t)prefix << self->digit_bits | keys[i] << self->known_bits >> shift]++;
    }
}

static void gather_keys(tu_selection *self, uint64_t *keys, int count)
{
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (prefix_of(self, keys[i]) >= 0)
            keys[kept++] = keys[i] ^ TOP_BIT;
    }
    memcpy(self->gathered + atomic_fetch_add(&self->gathered_count, kept), keys,
           (size_t)kept * sizeof *keys);
}

static bool visit_range(void *context, tu_range range)
{
    tu_selection *self = context;
    const int64_t total = self->gathered ? 1 : self->prefix_count << self->digit_bits;
    uint32_t *counts = tu_alloc((size_t)total, sizeof *counts);
    if (!counts)
        return false;
    uint64_t keys[BLOCK] = {0};
    for (int64_t first = range.begin; first < range.end; first += BLOCK) {
        int count = make_keys(self->slab, first, (int)tu_min(BLOCK, range.end - first), keys);
        if (self->is_wanted)
            count = keep_likely_keys(self, keys, count);
        if (self->gathered)
            gather_keys(self, keys, count);
        else
            count_keys(self, keys, count, counts);
    }
    for (int64_t i = 0; i < total; i++) {
        if (counts[i] > 0)
            atomic_fetch_add(&self->counts[i], counts[i]);
    }
    return true;
}

static bool visit_slab(void *context, tu_tensor *slab, const tu_section *section)
{
    (void)section;
    tu_selection *self = context;
    self->slab = tu_convert(slab, self->dtype);
    return self->slab && tu_parallel_ranges(slab->count, ELEMENTS_PER_TASK, visit_range, self);
}

static bool make_pass(tu_selection *self)
{
    const tu_cuts cuts = tu_cuts_of(&self->x->shape, SLAB_ELEMENTS, 0);
    return tu_each_slab(self->x, &cuts, visit_slab, self);
}

static int bits_of(int64_t number)
{
    return 63 - __builtin_clzll((uint64_t)number);
}

static int unknown_bits(const tu_selection *self)
{
    return 8 * (int)tu_dtype_size(self->dtype) - self->known_bits;
}

/* The counts stay far fewer than the keys. */
static bool count_next_digit(tu_selection *self)
{
    const int64_t bits =
        tu_min(bits_of(self->x->count) - 3, MOST_DIGIT_BITS) - bits_of(self->prefix_count);
    self->digit_bits = (int)tu_min(tu_max(bits, LEAST_DIGIT_BITS), unknown_bits(self));
    self->counts = tu_alloc((size_t)self->prefix_count << self->digit_bits, sizeof *self->counts);
    return self->counts && make_pass(self);
}

tu_selection *tu_selection_start(const tu_tensor *x, int64_t *numbers)
{
    tu_selection *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->x = x;
    self->dtype = x->dtype == TU_BOOL     ? TU_U8
                  : tu_is_float(x->dtype) ? tu_compute_dtype(x->dtype)
                                          : x->dtype;
    self->prefix_count = 1;
    if (!count_next_digit(self))
        return NULL;
    self->first_bits = self->digit_bits;
    *numbers = 0;
    for (int64_t i = 0; i < (int64_t)1 << self->digit_bits; i++)
        *numbers += self->counts[i];
    return self;
}

/* Adds a digit to the prefixes. The wanted ranks rise, and count only keys with one of the
 * prefixes: before, and again afterwards. Returns how many such keys are left. */
static int64_t narrow_down(tu_selection *self, tu_ranked *wanted, int64_t count, uint64_t *keys)
{
    const int shift = 64 - self->known_bits - self->digit_bits;
    const uint64_t digits = (uint64_t)1 << self->digit_bits;
    uint64_t passed = 0;
    uint64_t left = 0;
    self->prefix_count = 0;
    for (uint64_t bucket = 0, next = 0; next < (uint64_t)count; bucket++) {
        const uint64_t size = (uint64_t)self->counts[bucket];
        if (wanted[next].key < passed + size) {
            const uint64_t prefix = keys[next] | bucket % digits << shift;
            self->prefixes[self->prefix_count++] = prefix;
            for (; next < (uint64_t)count && wanted[next].key < passed + size; next++) {
                wanted[next].key -= passed - left;
                keys[next] = prefix;
            }
            left += size;
        }
        passed += size;
    }
    self->known_bits += self->digit_bits;
    return (int64_t)left;
}

static bool sort_the_rest(tu_selection *self, int64_t left, const tu_ranked *wanted, int64_t count,
                          uint64_t *keys)
{
    tu_tensor *rest = tu_tensor_new(TU_I64, TU_SHAPE(left));
    self->gathered = rest ? rest->data : NULL;
    const tu_tensor *sorted = rest && make_pass(self) ? tu_sort(rest, 0) : NULL;
    for (int64_t i = 0; sorted && i < count; i++)
        keys[i] = tu_lowest_first(((const int64_t *)sorted->data)[wanted[i].key]);
    return sorted;
}

static bool find_keys(tu_selection *self, tu_ranked *wanted, int64_t count, uint64_t *keys)
{
    for (;;) {
        const int64_t left = narrow_down(self, wanted, count, keys);
        if (unknown_bits(self) == 0)
            return true;
        for (int64_t i = 0; i < count; i++)
            self->is_wanted[keys[i] >> (64 - self->first_bits)] = true;
        if (left <= tu_min(tu_max(self->x->count / GATHERED_SHARE, 4 * count), MOST_GATHERED))
            return sort_the_rest(self, left, wanted, count, keys);
        if (!count_next_digit(self))
            return false;
    }
}

bool tu_select(tu_selection *self, const int64_t *ranks, int64_t count, long double *values)
{
    tu_ranked *wanted = tu_alloc((size_t)count, sizeof *wanted);
    uint64_t *keys = tu_alloc((size_t)count, sizeof *keys);
    self->prefixes = tu_alloc((size_t)count, sizeof *self->prefixes);
    self->is_wanted = tu_alloc((size_t)1 << self->first_bits, sizeof *self->is_wanted);
    if (!wanted || !keys || !self->prefixes || !self->is_wanted)
        return false;
    for (int64_t i = 0; i < count; i++)
        wanted[i] = (tu_ranked){(uint64_t)ranks[i], i};
    if (!tu_sort_ranked(wanted, count) || !find_keys(self, wanted, count, keys))
        return false;
    for (int64_t i = 0; i < count; i++)
        values[wanted[i].row] = value_of(keys[i], self->dtype);
    return true;
}
