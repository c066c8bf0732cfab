#include "op/draw/subject.h"

#include <string.h>

#include "core/sparse_fields.h"

enum { MOST_CHANNELS = 4 };

tu_tensor *tu_numbers_of(const tu_record *record, const char *name, int rank)
{
    tu_tensor *field = tu_record_get(record, name);
    return field && field->dtype != TU_TEXT && field->shape.rank == rank ? field : NULL;
}

tu_gallery_view tu_view_for(tu_gallery_view view, const tu_record *record, const char *name)
{
    const tu_tensor *values = tu_record_get(record, name);
    const int rank = values->shape.rank;
    if (view != TU_VIEW_AUTO)
        return view == TU_VIEW_CHANNELS || view == TU_VIEW_LABELS ? TU_VIEW_IMAGE : view;
    const bool is_image = strcmp(name, "image") == 0;
    const bool is_timed = tu_record_get(record, "rate") || tu_record_get(record, "bin_hz");
    if (rank == 1 || (is_timed && !is_image))
        return TU_VIEW_PLOT;
    if (is_image || (rank > 2 && values->shape.dim[rank - 1] <= MOST_CHANNELS))
        return TU_VIEW_IMAGE;
    const bool is_annotated = tu_record_get(record, "boxes") || tu_record_get(record, "mask");
    const bool has_pixels = values->dtype == TU_U8 || values->dtype == TU_U16;
    const bool is_main = strcmp(name, "x") == 0;
    return is_main && (is_annotated || has_pixels) ? TU_VIEW_IMAGE : TU_VIEW_HEAT;
}

int tu_panel_rank(tu_gallery_view view, const tu_shape *shape)
{
    const bool has_channels = shape->rank > 2 && shape->dim[shape->rank - 1] <= MOST_CHANNELS;
    return view == TU_VIEW_IMAGE && has_channels ? 3 : 2;
}

bool tu_refuse_text(const char *name)
{
    return tu_fail("field '%s' is text, which tinfo --values shows", name);
}

static bool describes_axes(const tu_record *record, const char *name)
{
    if (tu_choice_index(TU_SPACE_FIELDS, name) < 0)
        return false;
    const tu_tensor *layout = tu_record_get(record, "layout");
    const tu_tensor *x = tu_record_get(record, "x");
    return (layout && layout->dtype == TU_TEXT && layout->shape.rank == 0) ||
           (x && tu_space_has_spacing((tu_space[]){tu_record_space(record, x)}));
}

bool tu_select_data(const tu_record *record, const tu_words *patterns, tu_words *names)
{
    if (!tu_record_select(record, patterns, names) ||
        !tu_check_dense_choice(record, patterns, names))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (tu_words_have(patterns, names->items[i]) || !describes_axes(record, names->items[i]))
            names->items[count++] = names->items[i];
    }
    names->count = count;
    return true;
}

bool tu_is_log(const tu_record *record)
{
    const int rank = tu_numbers_of(record, "step", 1) ? 1 : 0;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_tensor *field = record->fields.items[i].tensor;
        if (field->dtype != TU_TEXT && field->shape.rank != rank)
            return false;
    }
    return true;
}

bool tu_fields_to_gather(tu_gallery_view view, const tu_record *record, const tu_words *patterns,
                         tu_words *names)
{
    const bool is_scatter = view == TU_VIEW_SCATTER;
    const bool takes_all = !patterns->count && tu_is_log(record);
    const char *usual[] = {"*", "y"};
    tu_words chosen = {usual, 1};
    if (patterns->count) {
        chosen = *patterns;
    } else if (!takes_all) {
        const tu_field *main = tu_record_main(record);
        if (!main)
            return false;
        usual[0] = main->name;
        chosen.count += is_scatter && strcmp(main->name, "x") == 0 && tu_record_get(record, "y");
    }
    if (!tu_select_data(record, &chosen, names))
        return false;
    const char *unwanted = is_scatter ? "epoch|subkey|label" : "step|epoch|subkey";
    const size_t selected = names->count;
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (tu_record_get(record, names->items[i])->dtype != TU_TEXT &&
            !(takes_all && tu_choice_index(unwanted, names->items[i]) >= 0))
            names->items[count++] = names->items[i];
    }
    names->count = count;
    return count > 0 || !patterns->count || !selected || tu_refuse_text(names->items[0]);
}
