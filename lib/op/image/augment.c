#include "op/image/augment.h"

#include <stdlib.h>
#include <string.h>

#include "core/carried.h"
#include "core/element.h"
#include "op/image/draft.h"
#include "op/image/trace.h"

int64_t tu_plan_sources(const tu_plan *plan)
{
    int64_t count = 1;
    for (size_t i = 0; i < plan->steps.count && count <= TU_MOST_SOURCES; i++)
        count *= 1 + tu_step_partners(plan->steps.items[i].kind);
    return count;
}

typedef struct {
    tu_bytes part;
    int64_t index;
} member;

static tu_bytes part_of(const tu_record *record)
{
    const tu_tensor *split = tu_record_get(record, TU_SPLIT);
    if (!split || split->count != 1)
        return (tu_bytes){0};
    return split->dtype == TU_TEXT ? tu_text_at(split, 0) : tu_tensor_bytes(split);
}

static int compare_parts(tu_bytes a, tu_bytes b)
{
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return a.size ? memcmp(a.data, b.data, a.size) : 0;
}

static int compare_members(const void *a, const void *b)
{
    const member *first = a;
    const member *second = b;
    const int order = compare_parts(first->part, second->part);
    return order ? order : (first->index > second->index) - (first->index < second->index);
}

const tu_candidates *tu_candidates_by_part(tu_record *const *records, int64_t count)
{
    member *members = tu_alloc((size_t)count, sizeof *members);
    tu_record **sorted = tu_alloc((size_t)count, sizeof(tu_record *));
    tu_candidates *result = tu_alloc((size_t)count, sizeof *result);
    if (!members || !sorted || !result)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        members[i] = (member){part_of(records[i]), i};
    qsort(members, (size_t)count, sizeof *members, compare_members);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_parts(members[first].part, members[end].part) == 0)
            end++;
        for (int64_t i = first; i < end; i++) {
            sorted[i] = records[members[i].index];
            result[members[i].index] = (tu_candidates){sorted + first, end - first, i - first};
        }
    }
    return result;
}

void tu_choose_sources(const tu_plan *plan, tu_candidates from, tu_random random,
                       tu_record **chosen)
{
    const int64_t others = from.count - 1;
    const int64_t start = tu_random_below(&random, tu_max(others, 1));
    chosen[0] = from.records[from.own];
    for (int64_t i = 1; i < tu_plan_sources(plan); i++)
        chosen[i] =
            from.records[others ? (from.own + 1 + (start + i) % others) % from.count : from.own];
}

const tu_tensor *tu_need_images(const tu_record *record, const char *field)
{
    const tu_tensor *image = tu_record_need(record, field);
    if (!image)
        return NULL;
    if (image->dtype == TU_TEXT || tu_is_complex(image->dtype))
        return tu_fail_null("an image must hold real numbers, but %s is %s", field,
                            tu_dtype_name(image->dtype));
    if (image->shape.rank < 2 || image->shape.rank > 4)
        return tu_fail_null("an image is H,W or H,W,C or N,H,W,C, but %s has shape %s", field,
                            TU_SHAPE_TEXT(&image->shape));
    if (tu_choice_index("boxes|keypoints|masks", field) >= 0)
        return tu_fail_null("%s is not an image, but follows one; tbox changes boxes alone", field);
    const int64_t *size = image->shape.dim + (image->shape.rank == 4);
    if (size[0] > INT32_MAX || size[1] > INT32_MAX)
        return tu_fail_null("an image's side may be at most %d, but %s has shape %s", INT32_MAX,
                            field, TU_SHAPE_TEXT(&image->shape));
    return image;
}

typedef struct {
    const tu_plan *plan;
    const char *field;
} task;

static tu_draft *run_steps(const task *work, tu_record *const *sources, size_t steps,
                           tu_random random);

/* The step, or the outermost --one-of that it is in. */
static size_t outermost(const tu_plan *plan, size_t index)
{
    while (plan->steps.items[index].choice_distance > 0)
        index -= plan->steps.items[index].choice_distance;
    return index;
}

/* Each partner has had the earlier steps, with draws and `used` sources of its own. */
static bool mix(const task *work, tu_draft *draft, size_t index, const double *values,
                tu_record *const *sources, int64_t used, tu_random *random)
{
    const tu_step_kind kind = work->plan->steps.items[index].kind;
    tu_draft *partners[3] = {NULL};
    for (int64_t i = 0; i < tu_step_partners(kind); i++) {
        partners[i] = run_steps(work, sources + used * (i + 1), outermost(work->plan, index),
                                tu_random_fork(random, (uint64_t)i));
        if (!partners[i])
            return tu_record_blame(sources[used * (i + 1)]);
    }
    return tu_mixing_step(draft, kind, values, partners, random);
}

static tu_draft *start_draft(const task *work, const tu_record *record)
{
    const tu_tensor *image = tu_need_images(record, work->field);
    if (image && image->shape.rank == 4)
        return tu_fail_null("cannot mix a batch with single images");
    tu_draft *draft = image ? tu_draft_new(work->plan, record, work->field) : NULL;
    if (!draft || tu_plan_sources(work->plan) == 1)
        return draft;
    return tu_soften_label(draft) && tu_begin_shares(draft->record) ? draft : NULL;
}

/* Also gives the generator for the step's further draws. */
static bool is_taken(const tu_plan *plan, size_t index, const tu_random *random, tu_random *draws)
{
    const tu_plan_step *step = &plan->steps.items[index];
    *draws = tu_random_fork(random, index);
    const double chance = tu_random_uniform(draws);
    if (step->choice_distance == 0)
        return chance < step->probability;
    tu_random choice;
    if (!is_taken(plan, index - step->choice_distance, random, &choice))
        return false;
    const double lot = tu_random_uniform(&choice);
    return lot >= step->chosen_by.low && lot < step->chosen_by.high;
}

/* Whether a step does something; and if so its values, and the generator for its further draws. */
static bool draw_step(const tu_plan *plan, size_t index, const tu_random *random, tu_random *draws,
                      double *values)
{
    const tu_plan_step *step = &plan->steps.items[index];
    const bool happens = step->kind != TU_STEP_ONE_OF && is_taken(plan, index, random, draws);
    if (happens)
        tu_step_draw(step, draws, values);
    return happens;
}

static tu_draft *run_steps(const task *work, tu_record *const *sources, size_t steps,
                           tu_random random)
{
    tu_draft *draft = start_draft(work, sources[0]);
    int64_t used = 1;
    for (size_t i = 0; draft && i < steps; i++) {
        const tu_plan_step *step = &work->plan->steps.items[i];
        tu_random draws;
        double values[TU_STEP_VALUES];
        if (draw_step(work->plan, i, &random, &draws, values)) {
            draft->is_at_last_step = i + 1 == work->plan->steps.count;
            const bool ok = tu_step_mixes(step->kind)
                                ? mix(work, draft, i, values, sources, used, &draws)
                            : tu_step_is_geometric(step->kind)
                                ? tu_geometry_step(draft, step->kind, values, &draws)
                                : tu_colour_step(draft, step->kind, values, &draws);
            if (!ok)
                return tu_fail_in_null("--%s", tu_step_name(step->kind));
        }
        used *= 1 + tu_step_partners(step->kind);
    }
    return draft;
}

/* Makes the moves that come before any colour step, on a draft without pixels. */
tu_region tu_augment_reads(const tu_plan *plan, tu_size size, tu_random random)
{
    TU_SCOPE;
    const tu_region whole = {{0, size.height}, {0, size.width}};
    tu_draft *draft = tu_draft_blank(plan, size);
    bool is_drawn = false;
    bool is_complete = true;
    for (size_t i = 0; draft && is_complete && i < plan->steps.count; i++) {
        const tu_step_kind kind = plan->steps.items[i].kind;
        tu_random draws;
        double values[TU_STEP_VALUES];
        if (!draw_step(plan, i, &random, &draws, values))
            continue;
        if (!tu_step_is_geometric(kind))
            is_drawn = true;
        else if (is_drawn || kind == TU_STEP_ELASTIC)
            is_complete = false;
        else if (!tu_geometry_step(draft, kind, values, &draws))
            return whole;
    }
    if (!draft)
        return whole;
    const tu_path path = tu_draft_path(draft);
    return tu_resample_reads(&path, &plan->sampling, is_complete);
}

/* Boxes are clipped alike whether or not a step that might move them happened to. */
static bool may_move(const tu_plan *plan)
{
    bool moves = false;
    for (size_t i = 0; i < plan->steps.count; i++)
        moves |= tu_step_is_geometric(plan->steps.items[i].kind) ||
                 tu_step_mixes(plan->steps.items[i].kind);
    return moves;
}

static bool add_trace(tu_draft *draft)
{
    const tu_path path = tu_draft_path(draft);
    const tu_size size = tu_draft_size(draft);
    return (!draft->plan->traces || tu_begin_trace(draft->record, &path)) &&
           (!draft->plan->tells_target_size ||
            tu_record_set(draft->record, TU_TARGET_SIZE,
                          tu_tensor_from(TU_I64, TU_SHAPE(2), &size)));
}

static tu_tensor *moves_made(const tu_draft *draft)
{
    const tu_path path = tu_draft_path(draft);
    tu_homography matrix = tu_path_matrix(&path);
    for (size_t i = 0; tu_plan_untraceable_step(draft->plan) && i < TU_COUNT(matrix.at); i++)
        matrix.at[i] = NAN;
    return tu_tensor_from(TU_F64, TU_SHAPE(3, 3), matrix.at);
}

tu_record *tu_augment(const tu_plan *plan, tu_record *const *sources, const char *field,
                      tu_random random)
{
    tu_draft *draft = run_steps(&(task){plan, field}, sources, plan->steps.count, random);
    if (!draft || (may_move(plan) && !tu_draft_follow(draft)) || !tu_end_shares(draft->record) ||
        !add_trace(draft))
        return NULL;
    tu_tensor *image = tu_draft_finish(draft);
    if (image && tu_record_get(sources[0], field)->shape.rank == 2)
        image = tu_tensor_view(image, 0, TU_SHAPE(image->shape.dim[0], image->shape.dim[1]));
    tu_record *result = tu_record_copy(sources[0]);
    if (!result || !tu_record_set_result(result, field, image))
        return NULL;
    for (size_t i = 0; i < draft->record->fields.count; i++) {
        const tu_field *other = &draft->record->fields.items[i];
        if (!tu_record_set(result, other->name, other->tensor))
            return NULL;
    }
    return !tu_record_get(sources[0], TU_MOVES_MADE) ||
                   tu_record_set(result, TU_MOVES_MADE, moves_made(draft))
               ? result
               : NULL;
}
