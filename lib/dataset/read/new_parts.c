#include "dataset/read/new_parts.h"

#include <math.h>
#include <string.h>

#include "core/log.h"
#include "dataset/read/division.h"

enum { SEVERAL_PARTS = -1, NOT_KEPT = -1 };

typedef struct {
    uint64_t name; /* Hashes: of its name, and of that with its old part. */
    uint64_t twin_name;
    tu_range classes;
    int part;
} candidate;

struct tu_new_parts {
    tu_classes *names;
    double shares[TU_MOST_PARTS];
    bool is_kept[TU_MOST_PARTS];
    TU_ARRAY(candidate) candidates;
    tu_dict *old_parts; /* By a name's hash: a hash of its old part, or SEVERAL_PARTS. */
    tu_classes *classes;
    TU_ARRAY(int64_t) labels;
    bool has_labels;
    tu_classes *old_names;
};

static bool parse_part(tu_new_parts *self, const char *word)
{
    const size_t index = self->names->list.count;
    const char *sign = strrchr(word, '=');
    const char *name = tu_copy_string(word, sign ? (size_t)(sign - word) : 0);
    if (!name)
        return false;
    if (index == TU_MOST_PARTS)
        return tu_fail_usage("the limit is %d parts", TU_MOST_PARTS);
    double *share = &self->shares[index];
    self->is_kept[index] = sign && strcmp(sign + 1, "keep") == 0;
    if (!sign || !tu_is_part_name(name) ||
        !(self->is_kept[index] || (tu_parse_real(sign + 1, share) && *share >= 0)))
        return tu_fail_usage("--parts takes plain names with their shares, as in train=.8,val=.2, "
                             "not '%s'",
                             word);
    if (tu_classes_find(self->names, name) >= 0)
        return tu_fail_usage("--parts has %s twice", name);
    return tu_classes_intern(self->names, name) >= 0;
}

/* Thirds may be written .33, and shares in per cent. */
static bool normalise(tu_new_parts *self)
{
    double sum = 0;
    for (size_t i = 0; i < self->names->list.count; i++)
        sum += self->shares[i];
    if (!(fabs(sum - 1) < .011 || fabs(sum - 100) < 1.1))
        return tu_fail_usage("the shares of --parts add up to %g, not to 1", sum);
    for (size_t i = 0; i < self->names->list.count; i++)
        self->shares[i] /= sum;
    return true;
}

tu_new_parts *tu_new_parts_parse(const char *text)
{
    tu_new_parts *self = tu_alloc(1, sizeof *self);
    tu_words words;
    if (!self || !tu_split(text, ',', &words))
        return NULL;
    self->names = tu_classes_new();
    self->old_parts = tu_dict_new();
    self->classes = tu_classes_new();
    self->old_names = tu_classes_new();
    bool ok = self->names && self->old_names && self->old_parts && self->classes &&
              tu_array_scoped(&self->candidates) && tu_array_scoped(&self->labels);
    for (size_t i = 0; ok && i < words.count; i++)
        ok = parse_part(self, words.items[i]);
    return ok && normalise(self) ? self : NULL;
}

const tu_classes *tu_new_part_names(const tu_new_parts *self)
{
    return self->names;
}

/* Pictures without any class are shared out as one more. */
static bool add_labels(tu_new_parts *self, const tu_classes *classes)
{
    self->has_labels |= classes->list.count > 0;
    for (size_t i = 0; i == 0 || i < classes->list.count; i++) {
        const int64_t label = tu_classes_intern(
            self->classes, classes->list.count > 0 ? classes->list.items[i].name : "\xFF");
        if (label < 0 || !tu_array_push(&self->labels, label))
            return false;
    }
    return true;
}

bool tu_new_parts_add(tu_new_parts *self, const tu_key_pieces *key, const tu_classes *classes)
{
    const char *twin_name = tu_name_with_part(key->name, tu_old_place(key));
    const int64_t same = tu_classes_find(self->names, key->part);
    const int64_t first_label = (int64_t)self->labels.count;
    if (!twin_name || (classes && !add_labels(self, classes)) ||
        (*key->part && tu_classes_intern(self->old_names, key->part) < 0))
        return false;
    const candidate one = {tu_hash_string(0, key->name),
                           tu_hash_string(0, twin_name),
                           {first_label, (int64_t)self->labels.count},
                           same >= 0 && self->is_kept[same] ? (int)same : NOT_KEPT};
    const int64_t old_part = (int64_t)(tu_hash_string(0, tu_old_place(key)) >> 1);
    const int64_t *earlier = tu_dict_find(self->old_parts, &one.name, sizeof one.name);
    return tu_array_push(&self->candidates, one) &&
           (one.part != NOT_KEPT ||
            tu_dict_put(self->old_parts, &one.name, sizeof one.name,
                        earlier && *earlier != old_part ? SEVERAL_PARTS : old_part));
}

static bool has_twin_elsewhere(const tu_new_parts *self, const candidate *one)
{
    return (one->part == NOT_KEPT || !self->is_kept[one->part]) &&
           *tu_dict_find(self->old_parts, &one->name, sizeof one->name) == SEVERAL_PARTS;
}

static bool fail_to_keep(const tu_new_parts *self, const char *name)
{
    for (size_t i = 0; i < self->old_names->list.count; i++) {
        const char *old = self->old_names->list.items[i].name;
        if (tu_role_of_part(old) != TU_NO_PART && tu_role_of_part(old) == tu_role_of_part(name))
            return tu_fail_usage("there is no part %s to keep, but there is %s", name, old);
    }
    return tu_fail_usage("there is no part %s to keep", name);
}

static bool report_sizes(const tu_new_parts *self)
{
    size_t sizes[TU_MOST_PARTS] = {0};
    for (size_t i = 0; i < self->candidates.count; i++)
        sizes[self->candidates.items[i].part]++;
    for (size_t i = 0; i < self->names->list.count; i++) {
        const char *name = self->names->list.items[i].name;
        if (sizes[i] == 0 && self->is_kept[i])
            return fail_to_keep(self, name);
        if (sizes[i] == 0 && self->shares[i] > 0)
            tu_warn("%s gets none of the %zu samples", name, self->candidates.count);
        tu_explain("%s has %zu samples", name, sizes[i]);
    }
    return true;
}

/* A lot goes by the name that the sample will have, so a divided dataset is divided alike. */
bool tu_new_parts_settle(tu_new_parts *self, uint64_t seed)
{
    TU_SCOPE;
    if (self->labels.count > 0 && !self->has_labels)
        return tu_fail_usage("--stratify needs labels, but no sample has any");
    tu_division division = {self->shares, (int)self->names->list.count,
                            tu_alloc(self->candidates.count, sizeof(tu_entrant)),
                            .labels = self->labels.items,
                            .classes = (int64_t)self->classes->list.count};
    for (size_t i = 0; division.entrants && i < self->candidates.count; i++) {
        const candidate *one = &self->candidates.items[i];
        const uint64_t name = has_twin_elsewhere(self, one) ? one->twin_name : one->name;
        if (one->part == NOT_KEPT)
            division.entrants[division.count++] =
                (tu_entrant){tu_hash_number(tu_hash_number(0, seed), name), one->classes};
    }
    if (!division.entrants || !tu_divide(&division))
        return false;
    for (size_t i = 0, next = 0; i < self->candidates.count; i++) {
        if (self->candidates.items[i].part == NOT_KEPT)
            self->candidates.items[i].part = division.entrants[next++].part;
    }
    return report_sizes(self);
}

bool tu_new_part_at(const tu_new_parts *self, size_t position, int *part, bool *has_twin)
{
    if (position >= self->candidates.count)
        return tu_fail_fatal("the dataset has grown while it was being divided");
    *part = self->candidates.items[position].part;
    *has_twin = has_twin_elsewhere(self, &self->candidates.items[position]);
    return true;
}
