#include "op/draw/naming.h"

#include <inttypes.h>
#include <stdio.h>

tu_tensor *tu_names_of_classes(const tu_gallery_options *options, const tu_record *record)
{
    tu_tensor *names = options->names ? options->names : tu_record_get(record, "classes");
    return names && names->dtype == TU_TEXT && names->shape.rank == 1 && names->count > 0 ? names
                                                                                          : NULL;
}

tu_tensor *tu_names_for(const tu_gallery_options *options, int64_t count, const char *things)
{
    if (options->names->count != count)
        return tu_fail_null("%" PRId64 " names are given for %" PRId64 " %s", options->names->count,
                            count, things);
    return options->names;
}

void tu_name_axes(tu_panel *panel, const char *x_name, const char *y_name)
{
    if (x_name)
        snprintf(panel->x_name, sizeof panel->x_name, "%s", x_name);
    if (y_name)
        snprintf(panel->y_name, sizeof panel->y_name, "%s", y_name);
}

void tu_note_left_out(tu_panel *panel, int64_t left_out, int64_t all)
{
    if (left_out > 0)
        snprintf(panel->note, sizeof panel->note, "%" PRId64 " of %" PRId64 " values not shown",
                 left_out, all);
}
