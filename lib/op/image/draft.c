#include "op/image/draft.h"

#include <string.h>

tu_draft *tu_draft_blank(const tu_plan *plan, tu_size size)
{
    tu_draft *draft = tu_alloc(1, sizeof *draft);
    if (!draft || !tu_array_scoped(&draft->moves) || !tu_array_scoped(&draft->tones))
        return NULL;
    draft->plan = plan;
    draft->first_size = size;
    return draft;
}

tu_draft *tu_draft_new(const tu_plan *plan, const tu_record *record, const char *field)
{
    const tu_tensor *image = tu_record_get(record, field);
    const int64_t *dim = image->shape.dim;
    tu_draft *draft = tu_draft_blank(plan, tu_image_size(image));
    if (!draft)
        return NULL;
    draft->dtype = image->dtype;
    draft->is_mask = strcmp(field, "mask") == 0;
    if (draft->is_mask && !tu_check_mask_fill(image, plan->following.mask_fill))
        return NULL;
    draft->pixels =
        tu_tensor_view(image, 0, TU_SHAPE(dim[0], dim[1], image->shape.rank == 3 ? dim[2] : 1));
    draft->record = tu_record_copy(record);
    return draft->pixels && draft->record && tu_record_remove(draft->record, field) ? draft : NULL;
}

tu_path tu_draft_path(const tu_draft *draft)
{
    return (tu_path){draft->first_size, draft->moves.items, draft->moves.count};
}

tu_size tu_draft_size(const tu_draft *draft)
{
    const tu_path path = tu_draft_path(draft);
    return tu_path_frame(&path, path.count);
}

static tu_path moves_from(const tu_draft *draft, size_t first)
{
    const tu_path path = tu_draft_path(draft);
    return tu_path_part(&path, first, path.count);
}

static tu_tensor *resample(const tu_draft *draft, tu_dtype to)
{
    const tu_path path = moves_from(draft, draft->moves_drawn);
    return tu_resample(draft->pixels, &path, &draft->plan->sampling, to);
}

bool tu_draft_draw_moves(tu_draft *draft)
{
    draft->pixels = resample(draft, tu_compute_dtype(draft->dtype));
    draft->moves_drawn = draft->moves.count;
    return draft->pixels;
}

static bool draw_tones(tu_draft *draft)
{
    /* Pasting pixels of the same type makes no new values. */
    tu_dtype to = draft->pixels->dtype;
    for (size_t i = 0; i < draft->tones.count; i++) {
        const tu_tone *tone = &draft->tones.items[i];
        if (tone->kind != TU_TONE_PASTE || tone->other->dtype != to)
            to = tu_compute_dtype(to);
    }
    draft->pixels = tu_apply_tones(draft->pixels, draft->tones.items, draft->tones.count, to);
    draft->tones.count = 0;
    return draft->pixels;
}

bool tu_draft_draw(tu_draft *draft)
{
    return tu_draft_draw_moves(draft) && draw_tones(draft);
}

bool tu_draft_move(tu_draft *draft, tu_move move)
{
    return (draft->tones.count == 0 || draw_tones(draft)) && tu_array_push(&draft->moves, move);
}

bool tu_draft_tone(tu_draft *draft, tu_tone tone)
{
    return tu_draft_draw_moves(draft) && tu_array_push(&draft->tones, tone);
}

tu_tensor *tu_draft_finish(const tu_draft *draft)
{
    return tu_apply_tones(resample(draft, draft->dtype), draft->tones.items, draft->tones.count,
                          draft->dtype);
}

bool tu_draft_round(tu_draft *draft)
{
    draft->pixels = tu_draft_finish(draft);
    draft->moves_drawn = draft->moves.count;
    draft->tones.count = 0;
    return draft->pixels;
}

bool tu_draft_follow(tu_draft *draft)
{
    const tu_path path = moves_from(draft, draft->moves_followed);
    draft->moves_followed = draft->moves.count;
    return tu_follow_path(draft->record, &path, &draft->plan->following);
}
