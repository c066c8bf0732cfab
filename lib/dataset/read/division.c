/* Classes are shared out by iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011), the
 * rarest first. Since each part's size is fixed, that leaves the commonest with the errors, which
 * swaps between the parts then mend. */
#include "dataset/read/division.h"

#include <math.h>
#include <stdlib.h>

#include "core/hash.h"

enum { SWAPS_PER_SAMPLE = 8, FEWEST_SWAPS = 1 << 14 };

/* Shares such as .1 are not exact. */
static const double SLACK = 1e-9;

typedef struct {
    int64_t size;
    uint64_t lots; /* The sum of its samples' lots, which orders classes of one size. */
    tu_entrant **members;
    double *lacks; /* How many of it each part still wants. */
} stratum;

typedef struct {
    const tu_division *division;
    tu_entrant **order; /* By lot. */
    int64_t *sizes;     /* What each part must get, */
    int64_t *taken;     /* and what it has. */
    int64_t placed;
    stratum *strata;
} sharing;

static int compare_lots(const void *a, const void *b)
{
    const tu_entrant *first = *(tu_entrant *const *)a;
    const tu_entrant *second = *(tu_entrant *const *)b;
    if (first->lot != second->lot)
        return first->lot < second->lot ? -1 : 1;
    return (first > second) - (first < second);
}

static int compare_strata(const void *a, const void *b)
{
    const stratum *first = *(stratum *const *)a;
    const stratum *second = *(stratum *const *)b;
    if (first->size != second->size)
        return first->size < second->size ? -1 : 1;
    return (first->lots > second->lots) - (first->lots < second->lots);
}

/* By the largest remainders. */
static void find_sizes(const tu_division *division, int64_t *sizes)
{
    const double count = (double)division->count;
    int64_t left = division->count;
    for (int part = 0; part < division->parts; part++) {
        sizes[part] = (int64_t)(division->shares[part] * count);
        left -= sizes[part];
    }
    for (; left > 0; left--) {
        int best = 0;
        for (int part = 1; part < division->parts; part++) {
            if (division->shares[part] * count - (double)sizes[part] >
                division->shares[best] * count - (double)sizes[best] + SLACK)
                best = part;
        }
        sizes[best]++;
    }
}

static stratum *stratum_at(const sharing *self, int64_t position)
{
    return &self->strata[self->division->labels[position]];
}

static bool list_members(sharing *self)
{
    const tu_division *division = self->division;
    size_t total = 0;
    for (int64_t i = 0; i < division->count; i++) {
        const tu_entrant *one = self->order[i];
        for (int64_t at = one->classes.begin; at < one->classes.end; at++, total++) {
            stratum_at(self, at)->size++;
            stratum_at(self, at)->lots += one->lot;
        }
    }
    tu_entrant **members = tu_alloc(total, sizeof(tu_entrant *));
    double *lacks = tu_alloc((size_t)(division->classes * division->parts), sizeof *lacks);
    if (!members || !lacks)
        return false;
    for (stratum *class = self->strata; class < self->strata + division->classes; class ++) {
        members += class->size;
        class->members = members;
        class->lacks = lacks;
        for (int part = 0; part < division->parts; part++)
            *lacks++ = division->shares[part] * (double)class->size;
    }
    for (int64_t i = division->count; i-- > 0;) {
        for (int64_t at = self->order[i]->classes.begin; at < self->order[i]->classes.end; at++)
            *--stratum_at(self, at)->members = self->order[i];
    }
    return true;
}

/* Whole samples that a part lacks come first. A fraction goes to the part that is furthest behind
 * overall, so that roundings cancel; but a class's only sample goes to the largest. */
static double claim(const sharing *self, const stratum *class, int part)
{
    const double lack = class->lacks[part];
    const double behind =
        self->division->shares[part] * (double)(self->placed + 1) - (double)self->taken[part];
    const bool is_fraction = class->size > 1 && lack > SLACK && lack < 1 - SLACK;
    return is_fraction ? .5 + .4 * behind / (1 + fabs(behind)) : lack;
}

static int neediest_part(const sharing *self, const stratum *class)
{
    int best = -1;
    for (int part = 0; part < self->division->parts; part++) {
        if (self->taken[part] < self->sizes[part] &&
            (best < 0 || claim(self, class, part) > claim(self, class, best) + SLACK))
            best = part;
    }
    return best;
}

/* What it costs that a part has too few or too many of a class. Mere rounding is free. */
static double error_of(const stratum *class, int part)
{
    const double lack = class->lacks[part];
    return fabs(lack) < 1 - SLACK ? 0 : lack * lack / (double)class->size;
}

/* Takes a sample out of its part's account, or with -1 puts it in. Gives the change in cost. */
static double book(const sharing *self, const tu_entrant *one, double amount)
{
    double change = 0;
    for (int64_t at = one->classes.begin; at < one->classes.end; at++) {
        const stratum *class = stratum_at(self, at);
        change -= error_of(class, one->part);
        class->lacks[one->part] += amount;
        change += error_of(class, one->part);
    }
    return change;
}

static double swap(const sharing *self, tu_entrant *a, tu_entrant *b)
{
    double change = book(self, a, 1);
    change += book(self, b, 1);
    const int part = a->part;
    a->part = b->part;
    b->part = part;
    change += book(self, a, -1);
    return change + book(self, b, -1);
}

static void mend(const sharing *self)
{
    const uint64_t count = (uint64_t)self->division->count;
    for (uint64_t i = 0; count > 0 && i < SWAPS_PER_SAMPLE * count + FEWEST_SWAPS; i++) {
        tu_entrant *a = self->order[i % count];
        tu_entrant *b = self->order[tu_hash_number(a->lot, i) % count];
        if (a->part != b->part && swap(self, a, b) > -SLACK)
            swap(self, a, b);
    }
}

static bool stratify(sharing *self)
{
    const size_t count = (size_t)self->division->classes;
    stratum **rarest = tu_alloc(count, sizeof(stratum *));
    self->strata = tu_alloc(count, sizeof *self->strata);
    if (!rarest || !self->strata || !list_members(self))
        return false;
    for (size_t i = 0; i < count; i++)
        rarest[i] = &self->strata[i];
    qsort(rarest, count, sizeof(stratum *), compare_strata);
    for (size_t i = 0; i < count; i++) {
        for (int64_t k = 0; k < rarest[i]->size; k++) {
            tu_entrant *one = rarest[i]->members[k];
            if (one->part >= 0)
                continue;
            one->part = neediest_part(self, rarest[i]);
            self->taken[one->part]++;
            self->placed++;
            book(self, one, -1);
        }
    }
    return true;
}

bool tu_divide(const tu_division *division)
{
    TU_SCOPE;
    sharing self = {division, tu_alloc((size_t)division->count, sizeof(tu_entrant *)),
                    tu_alloc((size_t)division->parts, sizeof(int64_t)),
                    tu_alloc((size_t)division->parts, sizeof(int64_t))};
    if (!self.order || !self.sizes || !self.taken)
        return false;
    for (int64_t i = 0; i < division->count; i++) {
        self.order[i] = &division->entrants[i];
        self.order[i]->part = -1;
    }
    qsort(self.order, (size_t)division->count, sizeof(tu_entrant *), compare_lots);
    find_sizes(division, self.sizes);
    if (division->classes > 0 && !stratify(&self))
        return false;
    for (int64_t i = 0, part = 0; i < division->count; i++) {
        if (self.order[i]->part >= 0)
            continue;
        while (self.taken[part] == self.sizes[part])
            part++;
        self.order[i]->part = (int)part;
        self.taken[part]++;
    }
    if (division->classes > 0)
        mend(&self);
    return true;
}
