#include "op/image/canvas.h"

tu_canvas *tu_canvas_blank(const tu_plan *plan, tu_size size)
{
    tu_canvas *canvas = tu_alloc(1, sizeof *canvas);
    if (!canvas || !tu_array_scoped(&canvas->moves) || !tu_array_scoped(&canvas->tones))
        return NULL;
    canvas->plan = plan;
    canvas->first_size = size;
    return canvas;
}

tu_canvas *tu_canvas_new(const tu_plan *plan, const tu_record *record, const char *field)
{
    const tu_tensor *image = tu_record_get(record, field);
    const int64_t *dim = image->shape.dim;
    tu_canvas *canvas = tu_canvas_blank(plan, tu_image_size(image));
    if (!canvas)
        return NULL;
    canvas->dtype = image->dtype;
    canvas->pixels =
        tu_tensor_view(image, 0, TU_SHAPE(dim[0], dim[1], image->shape.rank == 3 ? dim[2] : 1));
    canvas->record = tu_record_copy(record);
    return canvas->pixels && canvas->record && tu_record_remove(canvas->record, field) ? canvas
                                                                                       : NULL;
}

tu_path tu_canvas_path(const tu_canvas *canvas)
{
    return (tu_path){canvas->first_size, canvas->moves.items, canvas->moves.count};
}

tu_size tu_canvas_size(const tu_canvas *canvas)
{
    const tu_path path = tu_canvas_path(canvas);
    return tu_path_frame(&path, path.count);
}

static tu_path moves_from(const tu_canvas *canvas, size_t first)
{
    const tu_path path = tu_canvas_path(canvas);
    return tu_path_part(&path, first, path.count);
}

static tu_tensor *resample(const tu_canvas *canvas, tu_dtype to)
{
    const tu_path path = moves_from(canvas, canvas->moves_drawn);
    return tu_resample(canvas->pixels, &path, &canvas->plan->sampling, to);
}

bool tu_canvas_draw_moves(tu_canvas *canvas)
{
    canvas->pixels = resample(canvas, tu_compute_dtype(canvas->dtype));
    canvas->moves_drawn = canvas->moves.count;
    return canvas->pixels;
}

static bool draw_tones(tu_canvas *canvas)
{
    /* Pasting pixels of the same type makes no new values. */
    tu_dtype to = canvas->pixels->dtype;
    for (size_t i = 0; i < canvas->tones.count; i++) {
        const tu_tone *tone = &canvas->tones.items[i];
        if (tone->kind != TU_TONE_PASTE || tone->other->dtype != to)
            to = tu_compute_dtype(to);
    }
    canvas->pixels = tu_apply_tones(canvas->pixels, canvas->tones.items, canvas->tones.count, to);
    canvas->tones.count = 0;
    return canvas->pixels;
}

bool tu_canvas_draw(tu_canvas *canvas)
{
    return tu_canvas_draw_moves(canvas) && draw_tones(canvas);
}

bool tu_canvas_move(tu_canvas *canvas, tu_move move)
{
    return (canvas->tones.count == 0 || draw_tones(canvas)) && tu_array_push(&canvas->moves, move);
}

bool tu_canvas_tone(tu_canvas *canvas, tu_tone tone)
{
    return tu_canvas_draw_moves(canvas) && tu_array_push(&canvas->tones, tone);
}

tu_tensor *tu_canvas_finish(const tu_canvas *canvas)
{
    return tu_apply_tones(resample(canvas, canvas->dtype), canvas->tones.items, canvas->tones.count,
                          canvas->dtype);
}

bool tu_canvas_follow(tu_canvas *canvas)
{
    const tu_path path = moves_from(canvas, canvas->moves_followed);
    canvas->moves_followed = canvas->moves.count;
    return tu_follow_path(canvas->record, &path, &canvas->plan->following);
}
