#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "call/axis_fields.h"
#include "core/sparse_fields.h"
#include "format/metadata.h"
#include "op/tile/place.h"
#include "run/pipeline.h"
#include "tool/partner.h"
#include "tool/registry.h"

typedef struct step step;

/* The call's state is the step. */
typedef bool step_function(const tu_call *call, step *self, tu_record *record);

struct step {
    step_function *run;
    tu_words names;
    const char **new_names; /* For --rename. */
    const char *name;       /* For --get, and for --add if it has one. */
    const char *path;
    tu_partner *partner;
    tu_record *match;  /* The partner's record for the last position, which may come again, */
    int64_t positions; /* and how many positions there have been. */
};

typedef struct {
    step *steps;
    size_t step_count;
    int64_t records;
} tfield;

static const tu_option options[] = {
    {"keep", TU_OPTION_ORDERED, 0, "A,B",
     "Keep only these fields, in this order; key brings its subkey, and the place of a tile. Globs "
     "work."},
    {"drop", TU_OPTION_ORDERED, 0, "A,B", "Remove these fields. Globs work."},
    {"rename", TU_OPTION_ORDERED, 0, "OLD=NEW",
     "Rename a field in its place. Commas join pairs that are renamed at once."},
    {"get", TU_OPTION_ORDERED, 0, "NAME", "Make this field a bare tensor, without the others."},
    {"add", TU_OPTION_ORDERED, 0, "[NAME=]FILE",
     "Set NAME to the main field of FILE's matching record; without a NAME, add all its fields."},
    {0},
};

static const tu_example examples[] = {
    {"Keep two fields of each sample", "tread detection | tfield --keep key,labels --format json"},
    {"Put two pictures in one record",
     "tfield --rename x=cat --add camera=photos/camera.png \\\n    photos/cat.png -o both.npz"},
    {"Take one out again", "tfield --get camera both.npz -o camera.npy"},
    {"Swap two names", "tfield --rename cat=camera,camera=cat both.npz -o swapped.npz"},
    {0},
};

static bool keep(const tu_call *call, step *self, tu_record *record)
{
    (void)call;
    tu_words names;
    const tu_record *old =
        tu_select_with_sparse(record, &self->names, &names) ? tu_record_move(record) : NULL;
    for (size_t i = 0; old && i < names.count; i++) {
        if (!tu_record_add(record, names.items[i], tu_record_get(old, names.items[i])))
            return false;
    }
    record->is_bare = old && old->is_bare;
    /* Without it, the rows of one key would draw alike and find each other's partners. */
    tu_tensor *subkey = old && tu_record_get(record, "key") ? tu_record_get(old, "subkey") : NULL;
    return old && (!subkey || tu_record_set(record, "subkey", subkey)) &&
           tu_keep_tile_fields(old, record);
}

/* The record is made anew, since removing many fields one by one is quadratic. */
static bool drop_matches(tu_record *record, const char *glob)
{
    const tu_record *old = tu_record_move(record);
    for (size_t i = 0; old && i < old->fields.count; i++) {
        const tu_field *field = &old->fields.items[i];
        if (fnmatch(glob, field->name, 0) != 0 &&
            !tu_record_add(record, field->name, field->tensor))
            return false;
    }
    record->is_bare = old && old->is_bare && record->fields.count == 1;
    return old;
}

static bool drop(const tu_call *call, step *self, tu_record *record)
{
    (void)call;
    for (size_t p = 0; p < self->names.count; p++) {
        const char *pattern = self->names.items[p];
        const bool is_sparse = tu_has_sparse(record, pattern);
        tu_words parts;
        if (!tu_match_sparse(record, pattern, &parts))
            return false;
        for (size_t i = 0; i < parts.count; i++) {
            if (!tu_record_remove(record, parts.items[i]))
                return false;
        }
        if (is_sparse && parts.count > 0)
            continue;
        const bool is_name = tu_record_get(record, pattern) || !strpbrk(pattern, "*?[");
        if (is_name ? !tu_record_need(record, pattern) || !tu_record_remove(record, pattern)
                    : !drop_matches(record, pattern))
            return false;
    }
    return true;
}

static const char *new_name(const step *self, const char *name)
{
    for (size_t i = 0; i < self->names.count; i++) {
        if (strcmp(self->names.items[i], name) == 0)
            return self->new_names[i];
    }
    return name;
}

/* The parts of a sparse tensor follow its name. */
static const char *new_field_name(const step *self, const tu_record *old, const char *field)
{
    const char *owner = tu_sparse_owner(old, field);
    if (!owner || tu_record_get(old, owner) || tu_words_have(&self->names, field))
        return new_name(self, field);
    return tu_sprintf("%s%s", new_name(self, owner), field + strlen(owner));
}

static bool rename_fields(const tu_call *call, step *self, tu_record *record)
{
    (void)call;
    for (size_t i = 0; i < self->names.count; i++) {
        if (!tu_has_sparse(record, self->names.items[i]) &&
            !tu_record_need(record, self->names.items[i]))
            return false;
    }
    const tu_record *old = tu_record_move(record);
    for (size_t i = 0; old && i < old->fields.count; i++) {
        const char *name = new_field_name(self, old, old->fields.items[i].name);
        if (!name)
            return false;
        if (tu_record_get(record, name))
            return tu_fail("two fields would be named '%s'; --drop one first", name);
        if (!tu_record_add(record, name, old->fields.items[i].tensor))
            return false;
    }
    for (size_t i = 0; i < self->names.count; i++) {
        const char *name = self->new_names[i];
        if (tu_record_get(record, name) && tu_has_sparse(record, name))
            return tu_fail("two tensors would be named '%s'; --drop one first", name);
    }
    return old;
}

static bool get(const tu_call *call, step *self, tu_record *record)
{
    (void)call;
    return tu_record_make_bare(record, tu_record_need(record, self->name));
}

static bool find_match(step *self, const tu_record *record, int64_t position)
{
    if (position < self->positions)
        return true;
    self->positions = position + 1;
    const tu_record *found = tu_partner_find(self->partner, record, position);
    if (!found || !tu_record_clear(self->match))
        return false;
    for (size_t i = 0; i < found->fields.count; i++) {
        if (!tu_record_add(self->match, found->fields.items[i].name, found->fields.items[i].tensor))
            return false;
    }
    self->match->is_bare = found->is_bare;
    tu_record_set_metadata(self->match, found->metadata);
    return true;
}

/* Fields of one shape share a space, so it keeps only what the new one does not contradict. */
static bool add_field(const tu_call *call, tu_record *record, const char *name,
                      const tu_record *other, tu_tensor *tensor)
{
    const char *owner = tensor == tu_record_get(other, name) ? tu_sparse_owner(other, name) : NULL;
    if (!(owner ? tu_record_remove(record, owner) : tu_remove_sparse(record, name)))
        return false;
    if (!tu_follows_space(call))
        return tu_record_set(record, name, tensor);
    const tu_space spaces[] = {tu_record_space(record, tensor), tu_record_space(other, tensor)};
    const tu_field *described = tu_described_field(record);
    if (described && tu_space_is_known(&spaces[0]) && tu_space_is_known(&spaces[1])) {
        const tu_space agreed = tu_space_agreed(spaces, 2);
        if (!tu_tell_named_space(call, described->name, &agreed))
            return false;
    }
    return tu_record_set(record, name, tensor) && tu_tell_named_space(call, name, &spaces[1]);
}

static bool add_fields(const tu_call *call, tu_record *record)
{
    const step *self = call->state;
    const tu_record *other = self->match;
    if (self->name) {
        const tu_field *field = tu_record_main(other);
        if (!field && tu_first_sparse(other))
            return tu_fail_in("%s (which --add takes whole without NAME=)", self->path);
        return field ? add_field(call, record, self->name, other, field->tensor)
                     : tu_fail("%s has no main field; without NAME=, --add takes all its fields",
                               self->path);
    }
    if (tu_is_bare_but_for_space(other) &&
        (tu_record_get(record, "x") || tu_has_sparse(record, "x")))
        return tu_fail("%s is bare, and would replace x; name it, as in --add y=%s", self->path,
                       self->path);
    for (size_t i = 0; i < other->fields.count; i++) {
        const tu_field *field = &other->fields.items[i];
        if (!tu_is_space_field(other, field->name) &&
            !add_field(call, record, field->name, other, field->tensor))
            return false;
    }
    return tu_metadata_merge(record, other);
}

static bool add(const tu_call *call, step *self, tu_record *record)
{
    const tu_record *other = self->match;
    if (!find_match(self, record, call->position) || !tu_check_same_rate(record, other, self->path))
        return false;
    if (!tu_partner_is_keyed(self->partner))
        call->stage->goes_by_position = true;
    const tu_space space = tu_main_space(other);
    return tu_space_is_known(&space) ? tu_map_setting_space(add_fields, call, record)
                                     : add_fields(call, record);
}

static bool run_step(const tu_call *call, tu_record *record)
{
    step *self = call->state;
    return self->run(call, self, record);
}

static bool map(const tu_call *call, tu_record *record)
{
    const tfield *self = call->state;
    const bool was_bare = tu_is_bare_but_for_space(record) && !record->is_bare;
    for (size_t i = 0; i < self->step_count; i++) {
        tu_call inner = *call;
        inner.state = &self->steps[i];
        if (!(tu_described_field(record) ? tu_map_setting_space(run_step, &inner, record)
                                         : run_step(&inner, record)))
            return false;
    }
    record->is_bare |= was_bare && record->fields.count == 1 && tu_record_get(record, "x");
    return true;
}

static bool map_in_order(const tu_call *call, tu_record *record)
{
    tfield *self = call->state;
    if (call->position >= self->records)
        self->records = call->position + 1;
    return map(call, record);
}

static bool push(const tu_call *call, tu_record *record)
{
    return map_in_order(call, record) && tu_emit(call, record);
}

static bool finish(const tu_call *call)
{
    const tfield *self = call->state;
    for (size_t i = 0; i < self->step_count; i++) {
        if (self->steps[i].partner && !tu_partner_finish(self->steps[i].partner, self->records))
            return false;
    }
    return true;
}

static bool parse_pairs(step *self)
{
    self->new_names = tu_alloc(self->names.count, sizeof(char *));
    for (size_t i = 0; self->new_names && i < self->names.count; i++) {
        tu_words pair;
        if (!tu_split(self->names.items[i], '=', &pair))
            return false;
        if (pair.count != 2 || !*pair.items[0] || !*pair.items[1])
            return tu_fail_usage("--rename takes OLD=NEW, not '%s'", self->names.items[i]);
        for (size_t k = 0; k < i; k++) {
            if (!strcmp(self->names.items[k], pair.items[0]) &&
                strcmp(self->new_names[k], pair.items[1]) != 0)
                return tu_fail_usage(
                    "--rename gives '%s' two names; tmath 'NEW = OLD' copies a field",
                    pair.items[0]);
        }
        self->names.items[i] = pair.items[0];
        self->new_names[i] = pair.items[1];
    }
    return self->new_names;
}

static bool parse_add(const tu_stage *stage, const char *text, step *self)
{
    const char *equals = access(text, F_OK) == 0 ? NULL : strchr(text, '=');
    self->path = equals ? equals + 1 : text;
    if (equals == text || !*self->path)
        return tu_fail_usage("--add takes FILE or NAME=FILE, not '%s'", text);
    if (strcmp(self->path, "-") == 0 && stage->files.count == 0 && !stage->outer)
        return tu_fail_usage("standard input cannot be both the input and the FILE of --add");
    if (equals && !(self->name = tu_sprintf("%.*s", (int)(equals - text), text)))
        return false;
    self->partner = tu_partner_new(self->path);
    self->match = tu_record_new();
    return self->partner && self->match;
}

static bool parse_step(tu_stage *stage, const tu_given *given)
{
    static step_function *const functions[] = {keep, drop, rename_fields, get, add};
    tfield *self = stage->state;
    step_function *run = functions[given->option - options];
    const char *text = given->value;
    step *next = &self->steps[self->step_count];
    /* One --keep after another means more fields, not fewer. */
    if (run == keep && self->step_count > 0 && next[-1].run == keep)
        text = tu_sprintf("%s,%s", (--next)->name, text);
    else
        self->step_count++;
    *next = (step){.run = run, .name = run == add ? NULL : text};
    if (run == add) {
        stage->hooks = (tu_hooks){.push = push,
                                  .map_in_order = map_in_order,
                                  .finish = finish,
                                  .takes_stored = true,
                                  .has_gradient = true};
        return parse_add(stage, text, next);
    }
    return text && tu_split(text, ',', &next->names) && (run != rename_fields || parse_pairs(next));
}

static bool setup(tu_stage *stage)
{
    tfield *self = stage->state;
    self->steps = tu_alloc(stage->given.count, sizeof(step));
    for (size_t i = 0; self->steps && i < stage->given.count; i++) {
        if (!parse_step(stage, &stage->given.items[i]))
            return false;
    }
    return self->steps;
}

const tu_tool tu_tfield_tool = {
    .name = "tfield",
    .summary = "keep, drop, rename and join the fields of records",
    .options = options,
    .examples = examples,
    .state_size = sizeof(tfield),
    .setup = setup,
    .hooks = {.map = map, .takes_stored = true, .has_gradient = true},
};
