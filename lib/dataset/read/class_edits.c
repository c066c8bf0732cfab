#include "dataset/read/class_edits.h"

#include <ctype.h>
#include <string.h>

#include "io/unicode.h"

enum { MOST_NAMES_SHOWN = 12 };

struct tu_class_edits {
    tu_classes *olds;
    TU_ARRAY(const char *) news; /* NULL for one that is dropped. */
    tu_classes *met;
};

/* The name at `*at`, which moves on to the first of the `ends` that is not protected. */
static const char *take_name(const char **at, const char *ends)
{
    tu_text *name = tu_text_new();
    for (; name && **at && !strchr(ends, **at); ++*at) {
        *at += **at == '\\' && (*at)[1] && strchr(",=\\", (*at)[1]);
        tu_text_add(name, *at, 1);
    }
    return name ? tu_text_string(name) : NULL;
}

static bool add_edit(tu_class_edits *self, const char *old, const char *new)
{
    if (tu_is_edited(self, old))
        return tu_fail_usage("the class '%s' is renamed or dropped twice", old);
    return tu_classes_intern(self->olds, old) >= 0 && tu_array_push(&self->news, new);
}

static bool parse_renames(tu_class_edits *self, const char *text)
{
    const char *at = text;
    do {
        const char *old = take_name(&at, ",=");
        const char *new = "";
        if (*at == '=') {
            at++;
            new = take_name(&at, ",=");
        }
        if (!old || !new)
            return false;
        if (!*new || *at == '=' || !tu_is_utf8(tu_string_bytes(new)))
            return tu_fail_usage("--rename-class takes OLD=NEW,..., with \\, and \\= for those "
                                 "signs in a name, not '%s'",
                                 text);
        if (!add_edit(self, old, new))
            return false;
    } while (*at++);
    return true;
}

static bool parse_drops(tu_class_edits *self, const char *at)
{
    do {
        const char *name = take_name(&at, ",");
        if (!name || !add_edit(self, name, NULL))
            return false;
    } while (*at++);
    return true;
}

tu_class_edits *tu_class_edits_parse(const tu_words *renames, const tu_words *drops)
{
    tu_class_edits *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (tu_class_edits){tu_classes_new(), .met = tu_classes_new()};
    bool ok = self->olds && self->met && tu_array_scoped(&self->news);
    for (size_t i = 0; ok && i < renames->count; i++)
        ok = parse_renames(self, renames->items[i]);
    for (size_t i = 0; ok && i < drops->count; i++)
        ok = parse_drops(self, drops->items[i]);
    return ok ? self : NULL;
}

bool tu_drops_classes(const tu_class_edits *self)
{
    return self->news.count > 0 && !self->news.items[self->news.count - 1];
}

bool tu_is_edited(const tu_class_edits *self, const char *name)
{
    return tu_classes_find(self->olds, name) >= 0;
}

const char *tu_edited_name(const tu_class_edits *self, const char *name)
{
    const int64_t index = tu_classes_find(self->olds, name);
    return index < 0 ? name : self->news.items[index];
}

const tu_classes *tu_with_edited_classes(const tu_class_edits *self, const tu_classes *fixed)
{
    tu_classes *all = tu_classes_new();
    if (!all || !tu_classes_merge(all, fixed, NULL))
        return NULL;
    for (size_t i = 0; i < self->news.count; i++) {
        const char *new = self->news.items[i];
        if ((!new || tu_classes_find(fixed, new) >= 0) &&
            tu_classes_intern(all, self->olds->list.items[i].name) < 0)
            return NULL;
    }
    return all;
}

bool tu_class_edits_meet(tu_class_edits *self, const tu_classes *classes)
{
    return classes && tu_classes_merge(self->met, classes, NULL);
}

/* How many letters two names share at their start and their end, in any case. */
static size_t likeness(const char *a, const char *b)
{
    const size_t lengths[] = {strlen(a), strlen(b)};
    const size_t most = lengths[0] < lengths[1] ? lengths[0] : lengths[1];
    size_t start = 0;
    size_t end = 0;
    while (start < most && tolower((unsigned char)a[start]) == tolower((unsigned char)b[start]))
        start++;
    while (start + end < most && tolower((unsigned char)a[lengths[0] - 1 - end]) ==
                                     tolower((unsigned char)b[lengths[1] - 1 - end]))
        end++;
    return start + end;
}

static const char *likely_meant(const tu_classes *classes, const char *name)
{
    const char *best = NULL;
    size_t most = strlen(name) / 2;
    for (size_t i = 0; i < classes->list.count; i++) {
        const size_t shared = likeness(name, classes->list.items[i].name);
        best = shared > most ? classes->list.items[i].name : best;
        most = shared > most ? shared : most;
    }
    return best;
}

static bool fail_unknown(const tu_classes *classes, const char *name)
{
    const size_t count = classes->list.count;
    const char *meant = likely_meant(classes, name);
    if (count == 0)
        return tu_fail_usage("there is no class '%s', nor any other; --classes names them", name);
    if (meant)
        return tu_fail_usage("there is no class '%s', but there is '%s'%s", name, meant,
                             strpbrk(meant, ",=") ? "; write \\, and \\= for those signs" : "");
    tu_text *list = tu_text_new();
    for (size_t i = 0; list && i < count && i < MOST_NAMES_SHOWN; i++)
        tu_text_printf(list, "%s'%.40s'", i ? ", " : "", classes->list.items[i].name);
    if (list && count > MOST_NAMES_SHOWN)
        tu_text_printf(list, " and %zu more, which tinfo --total lists", count - MOST_NAMES_SHOWN);
    return list && tu_text_string(list) &&
           tu_fail_usage("there is no class '%s'; there are %s", name, list->data);
}

bool tu_class_edits_check(const tu_class_edits *self)
{
    for (size_t i = 0; i < self->olds->list.count; i++) {
        if (tu_classes_find(self->met, self->olds->list.items[i].name) < 0)
            return fail_unknown(self->met, self->olds->list.items[i].name);
    }
    return true;
}

static void destroy_plan(void *object)
{
    const tu_class_plan *plan = object;
    tu_release(plan->before);
    tu_release(plan->after);
}

static bool find_leaders(const tu_class_edits *self, tu_class_plan *plan)
{
    const tu_classes *before = plan->before;
    tu_dict *firsts = tu_dict_new();
    for (int64_t i = 0; firsts && i < (int64_t)before->list.count; i++) {
        const char *old = before->list.items[i].name;
        const char *new = tu_edited_name(self, old);
        int64_t leader = new ? i : -1;
        if (new &&tu_is_edited(self, old)) {
            const int64_t holder = tu_is_edited(self, new) ? -1 : tu_classes_find(before, new);
            const int64_t *first = tu_dict_find(firsts, new, strlen(new));
            leader = holder >= 0 ? holder : first ? *first : i;
            if (!tu_dict_put(firsts, new, strlen(new), leader))
                return false;
        }
        plan->classes[i].leader = leader;
        plan->classes[i].place = plan->classes[i].next = -1;
    }
    return firsts;
}

static bool list_leaders(const tu_class_edits *self, tu_class_plan *plan)
{
    const tu_classes *before = plan->before;
    plan->after->has_ids = before->has_ids;
    for (int64_t i = 0; i < (int64_t)before->list.count; i++) {
        const tu_class *class = &before->list.items[i];
        if (plan->classes[i].leader != i)
            continue;
        plan->classes[i].place = (int64_t)plan->after->list.count;
        if (!tu_classes_add(plan->after, tu_edited_name(self, class->name),
                            before->has_ids ? class->id : TU_NO_CLASS_ID))
            return false;
    }
    return true;
}

tu_class_plan *tu_plan_classes(const tu_class_edits *self, tu_classes *before)
{
    const size_t count = before ? before->list.count : 0;
    tu_class_plan *plan =
        before ? tu_object_new(sizeof *plan + count * sizeof *plan->classes, destroy_plan) : NULL;
    if (!plan)
        return NULL;
    plan->before = tu_retain(before);
    plan->after = tu_retain(tu_classes_new());
    if (!plan->after || !find_leaders(self, plan) || !list_leaders(self, plan))
        return NULL;
    for (int64_t i = (int64_t)count; i-- > 0;) {
        const int64_t leader = plan->classes[i].leader;
        if (leader >= 0 && leader != i) {
            plan->classes[i].place = plan->classes[leader].place;
            plan->classes[i].next = plan->classes[leader].next;
            plan->classes[leader].next = i;
        }
        plan->renumbers |= plan->classes[i].place != i;
    }
    return plan;
}
