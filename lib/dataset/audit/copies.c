/* Groups of pictures that are copies of each other, and what they mean for the parts and labels.
 *
 * Groups grow in rounds, as in Boruvka's method. Each picture looks for one copy outside its own
 * group, and if it finds one, looks again in the next round. The groups that still grow at least
 * halve in number each time, so n equal frames take n log n comparisons, and never all pairs. */
#include <stdlib.h>

#include "core/interrupt.h"
#include "core/threads.h"
#include "dataset/audit/neighbours.h"
#include "dataset/audit/state.h"

typedef struct {
    const tu_audit *audit;
    tu_neighbourhood *neighbourhood;
    int64_t *groups;  /* For each thumbnail, an earlier one of its group, or itself. */
    int64_t *seekers; /* The thumbnails that look for a copy in this round, */
    int64_t *copies;  /* and what each found. */
} grouping;

static bool seek(void *context, tu_range range)
{
    const grouping *self = context;
    const tu_thumbnail *thumbnails = self->audit->thumbnails.items;
    for (int64_t i = range.begin; i < range.end; i++) {
        tu_neighbour near[TU_MOST_NEIGHBOURS];
        const int count = tu_find_neighbours(self->neighbourhood, self->seekers[i], near);
        self->copies[i] = TU_NOTHING;
        for (int k = 0; k < count && self->copies[i] < 0; k++) {
            if (tu_look_alike(&thumbnails[self->seekers[i]], &thumbnails[near[k].index],
                              near[k].pose, self->audit->tolerance))
                self->copies[i] = near[k].index;
        }
    }
    return true;
}

static int64_t first_of_group(int64_t *groups, int64_t member)
{
    while (groups[member] != member)
        member = groups[member] = groups[groups[member]];
    return member;
}

/* Joins what the round has found, and gives the number of seekers in the next. */
static int64_t join(const grouping *self, int64_t seeker_count)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < seeker_count; i++) {
        if (self->copies[i] < 0)
            continue;
        const int64_t a = first_of_group(self->groups, self->seekers[i]);
        const int64_t b = first_of_group(self->groups, self->copies[i]);
        self->groups[tu_max(a, b)] = tu_min(a, b);
        self->seekers[kept++] = self->seekers[i];
    }
    for (size_t i = 0; i < self->audit->thumbnails.count; i++)
        self->groups[i] = self->groups[self->groups[i]];
    return kept;
}

/* Sets, for each thumbnail, the first of its group. */
static bool group_thumbnails(const tu_audit *audit, int64_t *groups)
{
    TU_SCOPE;
    int64_t count = (int64_t)audit->thumbnails.count;
    if (count == 0)
        return true;
    grouping self = {audit, tu_neighbourhood_new(audit->thumbnails.items, count), groups,
                     tu_alloc((size_t)count, sizeof(int64_t)),
                     tu_alloc((size_t)count, sizeof(int64_t))};
    if (!self.neighbourhood || !self.seekers || !self.copies)
        return false;
    for (int64_t i = 0; i < count; i++)
        groups[i] = self.seekers[i] = i;
    for (; count > 0; count = join(&self, count)) {
        tu_neighbourhood_group(self.neighbourhood, groups);
        if (!tu_interrupt_check() || !tu_parallel_ranges(count, 32, seek, &self))
            return false;
    }
    return true;
}

/* Samples are sorted by these, so that those which share the first few follow each other. */
enum { GROUP, PART, ORIGINAL, SAMPLE, LABEL, TRAITS };

typedef struct {
    int64_t of[TRAITS];
} member;

static int compare_members(const void *a, const void *b)
{
    const int64_t *first = ((const member *)a)->of;
    const int64_t *second = ((const member *)b)->of;
    int trait = 0;
    while (trait < SAMPLE && first[trait] == second[trait])
        trait++;
    return (first[trait] > second[trait]) - (first[trait] < second[trait]);
}

/* A group goes by its first sample. */
static member *sort_members(const tu_audit *audit)
{
    member *members = tu_alloc(audit->samples.count, sizeof *members);
    int64_t *groups = tu_alloc(audit->thumbnails.count + 1, sizeof *groups);
    int64_t *owners = tu_alloc(audit->thumbnails.count + 1, sizeof *owners);
    if (!members || !groups || !owners || !group_thumbnails(audit, groups))
        return NULL;
    for (size_t i = 0; i < audit->samples.count; i++) {
        const tu_audit_sample *sample = &audit->samples.items[i];
        if (sample->thumbnail >= 0)
            owners[sample->thumbnail] = sample->original;
        members[i] =
            (member){{sample->thumbnail < 0 ? sample->original : owners[groups[sample->thumbnail]],
                      sample->part, sample->original, (int64_t)i, sample->label}};
    }
    qsort(members, audit->samples.count, sizeof *members, compare_members);
    return members;
}

/* Those that lack the trait do not count. */
static bool differ_in(const member *members, tu_range run, int trait)
{
    int64_t seen = TU_NOTHING;
    for (int64_t i = run.begin; i < run.end; i++) {
        const int64_t own = members[i].of[trait];
        if (own >= 0 && seen >= 0 && own != seen)
            return true;
        seen = own >= 0 ? own : seen;
    }
    return false;
}

static bool share_up_to(const member *a, const member *b, int trait)
{
    while (trait >= 0 && a->of[trait] == b->of[trait])
        trait--;
    return trait < 0;
}

/* Remarks on each run of samples that share all traits up to one, but differ in another. */
static bool remark_on_runs(tu_audit *audit, const member *members, tu_remark_kind kind, int shared,
                           int differing)
{
    const int64_t count = (int64_t)audit->samples.count;
    for (tu_range run = {0}; run.begin < count; run.begin = run.end) {
        while (run.end < count && share_up_to(&members[run.begin], &members[run.end], shared))
            run.end++;
        if (!differ_in(members, run, differing))
            continue;
        const size_t first_mention = audit->mentions.count;
        for (int64_t i = run.begin; i < run.end; i++) {
            if (!tu_audit_mention(audit, members[i].of[SAMPLE]))
                return false;
        }
        tu_remark remark = TU_BARE_REMARK;
        remark.is_exact = !differ_in(members, run, ORIGINAL);
        if (!tu_audit_remark(audit, kind, first_mention, remark))
            return false;
    }
    return true;
}

bool tu_audit_find_copies(tu_audit *audit)
{
    if (audit->samples.count == 0)
        return true;
    TU_SCOPE;
    const member *members = sort_members(audit);
    return members && remark_on_runs(audit, members, TU_DUPLICATE, ORIGINAL, SAMPLE) &&
           remark_on_runs(audit, members, TU_NEAR_DUPLICATE, PART, ORIGINAL) &&
           remark_on_runs(audit, members, TU_CONFLICT, GROUP, LABEL) &&
           remark_on_runs(audit, members, TU_LEAK, GROUP, PART);
}
