/* The report for scripts: one line of JSON. */
#include <inttypes.h>
#include <math.h>

#include "core/element.h"
#include "dataset/audit/state.h"
#include "format/text/summary.h"

static void add_number(tu_text *text, double value)
{
    const float single = (float)value;
    tu_text_printf(text, "%s", isfinite(single) ? tu_number_format(single, TU_F32).text : "null");
}

static void add_name(tu_text *text, const char *before, const tu_classes *names, int64_t index)
{
    tu_text_printf(text, "%s", before);
    if (index < 0)
        tu_text_printf(text, "null");
    else
        tu_summary_name(text, tu_name_in(names, index), true);
}

/* The members of an object that is already open. */
static void add_figures(tu_text *text, const tu_audit *audit, const tu_part_figures *part)
{
    tu_text_printf(text, "\"samples\": %" PRId64, part->samples);
    if (audit->has_boxes)
        tu_text_printf(text,
                       ", \"boxes\": %" PRId64 ", \"small\": %" PRId64 ", \"medium\": %" PRId64
                       ", \"large\": %" PRId64,
                       part->boxes, part->boxes_by_size[0], part->boxes_by_size[1],
                       part->boxes_by_size[2]);
    for (tu_class_unit unit = 0; unit < TU_UNITS; unit++) {
        if (audit->total.labelled[unit] == 0)
            continue;
        tu_text_printf(text, ", \"%s_per_class\": {", unit == TU_IN_BOXES ? "boxes" : "samples");
        for (size_t class = 0; class < audit->classes->list.count; class ++) {
            add_name(text, class > 0 ? ", " : "", audit->classes, (int64_t) class);
            tu_text_printf(text, ": %" PRId64, tu_class_count(part, class, unit));
        }
        tu_text_add(text, "}", 1);
    }
}

static void add_sides(tu_text *text, const tu_audit *audit)
{
    static const char *const names[] = {"min", "median", "max"};
    for (int axis = 0; axis < 2 && audit->sides[axis].count > 0; axis++) {
        tu_text_printf(text, ", \"box_%s\": {", axis ? "height" : "width");
        for (int which = 0; which < 3; which++) {
            tu_text_printf(text, "%s\"%s\": ", which > 0 ? ", " : "", names[which]);
            add_number(text, tu_audit_side(audit, axis, which));
        }
        tu_text_add(text, "}", 1);
    }
}

static void add_mentions(tu_text *text, const tu_audit *audit, tu_remark_kind kind, tu_range range)
{
    const tu_mention *mentions = audit->mentions.items;
    for (int64_t i = range.begin; i < range.end; i++) {
        tu_text_printf(text, "%s", i > range.begin ? ", " : ", \"keys\": [");
        tu_summary_name(text, tu_audit_key(audit, mentions[i].sample), true);
    }
    for (int64_t i = range.begin; tu_audit_has_parts(audit) && i < range.end; i++)
        add_name(text, i > range.begin ? ", " : "], \"parts\": [", audit->parts, mentions[i].part);
    for (int64_t i = range.begin; kind == TU_CONFLICT && i < range.end; i++)
        add_name(text, i > range.begin ? ", " : "], \"labels\": [", audit->labels,
                 audit->samples.items[mentions[i].sample].label);
    tu_text_add(text, "]", 1);
}

static void add_remark(tu_text *text, const tu_audit *audit, tu_remark_kind kind,
                       const tu_remark *remark)
{
    tu_text_printf(text, "{\"kind\": \"%s\"", tu_remark_name(kind));
    add_mentions(text, audit, kind, remark->mentions);
    if (remark->class >= 0)
        add_name(text, ", \"class\": ", audit->classes, remark->class);
    if (remark->row >= 0) {
        tu_text_printf(text, ", \"row\": %" PRId64 ", \"box\": [", remark->row);
        for (int i = 0; i < 4; i++) {
            add_number(text, remark->box[i]);
            tu_text_printf(text, "%s", i < 3 ? ", " : "]");
        }
    }
    if (remark->twin_row >= 0)
        tu_text_printf(text, ", \"other_row\": %" PRId64, remark->twin_row);
    if (remark->twin_class >= 0)
        add_name(text, ", \"other_class\": ", audit->classes, remark->twin_class);
    if (kind >= TU_DUPLICATE)
        tu_text_printf(text, ", \"identical\": %s", remark->is_exact ? "true" : "false");
    tu_text_add(text, "}", 1);
}

static void add_remarks(tu_text *text, const tu_audit *audit, bool are_findings)
{
    const char *separator = "";
    tu_text_printf(text, ", \"%s\": [", are_findings ? "findings" : "notes");
    for (tu_remark_kind kind = 0; kind < TU_REMARK_KIND_COUNT; kind++) {
        for (size_t i = 0;
             audit->is_finding[kind] == are_findings && i < audit->remarks[kind].count; i++) {
            tu_text_printf(text, "%s", separator);
            add_remark(text, audit, kind, &audit->remarks[kind].items[i]);
            separator = ", ";
        }
    }
    tu_text_add(text, "]", 1);
}

void tu_audit_report_json(const tu_audit *audit, tu_text *text)
{
    tu_text_add(text, "{", 1);
    add_figures(text, audit, &audit->total);
    add_sides(text, audit);
    tu_text_printf(text, ", \"pictures\": %" PRId64 ", \"unsized\": %" PRId64 ", \"parts\": {",
                   audit->pictures, audit->unsized);
    for (size_t i = 0; tu_audit_has_parts(audit) && i < audit->figures.count; i++) {
        add_name(text, i > 0 ? ", " : "", audit->parts, (int64_t)i);
        tu_text_printf(text, ": {");
        add_figures(text, audit, &audit->figures.items[i]);
        tu_text_add(text, "}", 1);
    }
    tu_text_add(text, "}", 1);
    add_remarks(text, audit, true);
    add_remarks(text, audit, false);
    tu_text_printf(text, "}\n");
}
