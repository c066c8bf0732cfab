#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/space.h"
#include "core/sparse_fields.h"
#include "format/reader.h"
#include "format/text/summary.h"
#include "op/difference.h"
#include "run/pipeline.h"
#include "tool/registry.h"

enum { STATUS_DIFFERENT = 1, STATUS_TROUBLE = 2 };

typedef struct {
    tu_tolerance tolerance;
    int64_t most_lines;
    const char **paths;
    tu_reader *readers[2]; /* NULL for a side whose records are pushed to the stage. */
    int leader;            /* The side that is read first. */
    int64_t records[2];
    int64_t differences;
} tcmp;

#define AT(member) offsetof(tcmp, member)

static const tu_option options[] = {
    {"rtol", TU_OPTION_REAL, AT(tolerance.relative), "R", "The relative tolerance.", "0"},
    {"atol", TU_OPTION_REAL, AT(tolerance.absolute), "A", "The absolute tolerance.", "0"},
    {"lines", TU_OPTION_COUNT, AT(most_lines), "N",
     "Describe at most this many differences, and count the rest.", "20"},
    {0},
};

static const tu_example examples[] = {
    {"See that a conversion lost nothing",
     "tcast f32 photos/camera.png | tcmp - photos/camera.png"},
    {"Check that half precision is close enough",
     "tcast f16 kernels/gaussian5.csv |\n    tcmp - kernels/gaussian5.csv --rtol 1e-3"},
    {"Find where two kernels differ", "tcmp kernels/sharpen.csv kernels/laplacian.csv || true"},
    {0},
};

/* Two records at one position. */
typedef struct {
    const tu_call *call;
    int64_t position;
    const tu_record *sides[2];
} pair;

static const char *file_name(const tu_call *call, int side)
{
    const tcmp *self = call->state;
    const char *path = self->paths[side];
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool print(const tu_call *call, tu_text *line)
{
    tu_text_add(line, "\n", 1);
    for (const tu_stage *stage = call->stage; stage; stage = stage->outer) {
        if (stage->common.quiet)
            return true;
    }
    return tu_output_text(tu_stage_output(call), line);
}

static bool report(const pair *at, const char *field, const tu_text *what)
{
    tcmp *self = at->call->state;
    at->call->stage->status = STATUS_DIFFERENT;
    if (++self->differences > self->most_lines)
        return true;
    tu_text *line = tu_text_new();
    if (!line || !tu_text_string(what))
        return false;
    const char *key = tu_record_key(at->sides[0]);
    tu_text_printf(line, "record %" PRId64 "%s", at->position, key ? " (" : "");
    if (key)
        tu_summary_name(line, key, false);
    tu_text_printf(line, "%s, field ", key ? ")" : "");
    tu_summary_name(line, field, false);
    tu_text_printf(line, ": %s", tu_text_string(what));
    return print(at->call, line);
}

static void add_values(tu_text *text, const tu_tensor *a, const tu_tensor *b, int64_t index)
{
    if (a->shape.rank > 0)
        tu_text_printf(text, " at %s: ", tu_index_format(&a->shape, index).text);
    tu_summary_element(text, a, index, false);
    tu_text_printf(text, " vs ");
    tu_summary_element(text, b, index, false);
}

static void describe(tu_text *text, const tu_tensor *a, const tu_tensor *b,
                     const tu_difference *difference)
{
    if (a->shape.rank > 0)
        tu_text_printf(text, "%" PRId64 " of %" PRId64 " %s", difference->count, a->count,
                       difference->count == 1 ? "differs," : "differ, the first");
    add_values(text, a, b, difference->first);
    if (difference->worst != difference->first) {
        tu_text_printf(text, "; the most");
        add_values(text, a, b, difference->worst);
    }
    if (a->dtype != TU_TEXT && isfinite(difference->distance))
        tu_text_printf(text, " (by %.3Lg)", difference->distance);
}

static bool compare_field(const pair *at, const char *name)
{
    TU_SCOPE;
    const tcmp *self = at->call->state;
    const tu_tensor *a = tu_record_get(at->sides[0], name);
    const tu_tensor *b = tu_record_get(at->sides[1], name);
    tu_text *what = tu_text_new();
    tu_difference difference;
    if (!what)
        return false;
    if (!a || !b)
        tu_text_printf(what, "only in %s", file_name(at->call, a ? 0 : 1));
    else if ((a->dtype == TU_TEXT) != (b->dtype == TU_TEXT))
        tu_text_printf(what, "type %s vs %s", tu_dtype_name(a->dtype), tu_dtype_name(b->dtype));
    else if (!tu_shape_equal(&a->shape, &b->shape))
        tu_text_printf(what, "shape %s vs %s", TU_SHAPE_TEXT(&a->shape), TU_SHAPE_TEXT(&b->shape));
    else if (!tu_find_difference(a, b, self->tolerance, &difference))
        return false;
    else if (difference.count == 0)
        return true;
    else
        describe(what, a, b, &difference);
    return report(at, name, what);
}

/* Axes differ only where both sides tell of them, and by more than a file's rounding. */
static bool is_settled_by_spaces(const pair *at, const char *name)
{
    const bool is_told[2] = {tu_is_space_field(at->sides[0], name),
                             tu_is_space_field(at->sides[1], name)};
    if (!is_told[0] || !is_told[1])
        return (is_told[0] || is_told[1]) && !tu_record_get(at->sides[is_told[0]], name);
    const tu_space first = tu_main_space(at->sides[0]);
    const tu_space second = tu_main_space(at->sides[1]);
    return tu_spaces_agree(&first, &second, name);
}

static bool compare_records(const pair *at)
{
    tu_record *both = tu_record_copy(at->sides[0]);
    for (size_t i = 0; both && i < at->sides[1]->fields.count; i++) {
        const tu_field *field = &at->sides[1]->fields.items[i];
        if (!tu_record_set(both, field->name, field->tensor))
            return false;
    }
    const tu_words *chosen = &at->call->stage->common.fields;
    tu_words names;
    if (!both || !tu_select_with_sparse(both, chosen, &names))
        return tu_fail_in("record %" PRId64, at->position);
    for (size_t i = 0; i < (chosen->count > 0 ? names.count : both->fields.count); i++) {
        const char *name = chosen->count > 0 ? names.items[i] : both->fields.items[i].name;
        if ((tu_words_have(chosen, name) || !is_settled_by_spaces(at, name)) &&
            !compare_field(at, name))
            return false;
    }
    return true;
}

/* Compares the next record of the leading side with the other side's, if that has one. */
static bool compare_next(const tu_call *call, tu_record *record)
{
    tcmp *self = call->state;
    pair at = {call, self->records[self->leader]++};
    tu_record *other = NULL;
    if (!tu_reader_next(self->readers[!self->leader], &other))
        return false;
    self->records[!self->leader] += other != NULL;
    at.sides[self->leader] = record;
    at.sides[!self->leader] = other;
    return !other || compare_records(&at);
}

/* Both streams are read to their ends, so that one that is cut short is always trouble. */
static bool read_rest(const tu_call *call, int side)
{
    tcmp *self = call->state;
    while (self->readers[side]) {
        TU_SCOPE;
        tu_record *record = NULL;
        if (!tu_reader_next(self->readers[side], &record))
            return false;
        if (!record)
            break;
        if (side != self->leader)
            self->records[side]++;
        else if (!compare_next(call, record))
            return false;
    }
    return true;
}

static bool finish(const tu_call *call)
{
    const tcmp *self = call->state;
    tu_text *more = tu_text_new();
    tu_text *counts = tu_text_new();
    if (!more || !counts || !read_rest(call, self->leader) || !read_rest(call, !self->leader))
        return false;
    tu_text_printf(more, "and %" PRId64 " more", self->differences - self->most_lines);
    if (self->differences > self->most_lines && !print(call, more))
        return false;
    if (self->records[0] == self->records[1])
        return true;
    call->stage->status = STATUS_DIFFERENT;
    tu_text_printf(counts, "records: %" PRId64 " in %s vs %" PRId64 " in %s", self->records[0],
                   file_name(call, 0), self->records[1], file_name(call, 1));
    return print(call, counts);
}

static bool open_files(const tu_call *call)
{
    tcmp *self = call->state;
    for (int side = 0; side < 2; side++) {
        const bool is_fed = side == self->leader && call->stage->hooks.push;
        if (!is_fed && !(self->readers[side] = tu_retain(tu_reader_open(self->paths[side], NULL))))
            return false;
    }
    return true;
}

static void close_files(void *state)
{
    const tcmp *self = state;
    tu_release(self->readers[0]);
    tu_release(self->readers[1]);
}

static bool check_call(const tu_stage *stage)
{
    const tcmp *self = stage->state;
    const tu_words *files = &stage->files;
    if (files->count != 2)
        return tu_fail_usage("two files are needed, not %zu; - is standard input", files->count);
    if (strcmp(files->items[0], "-") == 0 && strcmp(files->items[1], "-") == 0)
        return tu_fail_usage("only one of the two can be standard input");
    if (tu_stage_skips_bad(stage))
        return tu_fail_usage("--skip-bad would hide a difference");
    const tu_tolerance tolerance = self->tolerance;
    return (tolerance.absolute >= 0 && tolerance.relative >= 0 && isfinite(tolerance.relative)) ||
           tu_fail_usage("--rtol and --atol cannot be negative, nor --rtol infinite");
}

static bool setup(tu_stage *stage)
{
    tcmp *self = stage->state;
    if (!check_call(stage))
        return false;
    self->paths = stage->files.items;
    self->leader = strcmp(self->paths[1], "-") == 0;
    /* In pipeline text, - stands for the records of the stage before. */
    if (stage->outer && strcmp(self->paths[self->leader], "-") == 0) {
        stage->hooks.push = compare_next;
        stage->files = (tu_words){0};
    } else {
        stage->reads_own_files = true;
    }
    return tu_defer(close_files, self);
}

const tu_tool tu_tcmp_tool = {
    .name = "tcmp",
    .summary = "say where two streams differ",
    .options = options,
    .examples = examples,
    .files = "A B",
    .state_size = sizeof(tcmp),
    .setup = setup,
    .hooks = {.start = open_files, .finish = finish, .output = TU_PRINTS_TEXT},
    .failure_status = STATUS_TROUBLE,
};
