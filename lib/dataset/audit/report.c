/* The report for people. Names end their lines, so that no name can disturb a column, and the
 * gravest comes last, where a terminal leaves it in view. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "dataset/audit/state.h"
#include "format/text/summary.h"
#include "op/ranked.h"

enum { COLUMN = 13, SHARE = 5, MOST_COLUMNS = 4 };

/* What a brief report shows. */
enum { FEW_CLASSES = 20, FEW_FINDINGS = 5, FEW_NOTES = 2, FEW_KEYS = 4 };

typedef struct {
    const tu_audit *audit;
    tu_text *text;
    bool is_brief;
    bool has_cut;
} report;

/* Whether to show this one of so many lines, where there is room for a few. */
static bool shows(const report *self, int64_t index, int64_t count, int64_t few)
{
    return !self->is_brief || index < few || count == few + 1;
}

static void add_rest(report *self, int indent, int64_t count, const char *what)
{
    if (count == 0)
        return;
    tu_text_printf(self->text, "%*s... and %" PRId64 " more%s\n", indent, "", count, what);
    self->has_cut = true;
}

static void add_name(const report *self, const char *before, const char *name)
{
    tu_text_printf(self->text, "%s", before);
    tu_summary_name(self->text, name, false);
}

static const char *part_name(const tu_audit *audit, int64_t part)
{
    const char *name = tu_name_in(audit->parts, part);
    return *name ? name : "no part";
}

/* Some columns of the table: parts, and after the last of those the total. */
typedef struct {
    const tu_part_figures *parts[MOST_COLUMNS];
    int widths[MOST_COLUMNS];
    int count;
} columns;

static int count_characters(const char *name)
{
    int count = 0;
    for (; *name; name++)
        count += (*name & 0xC0) != 0x80;
    return count;
}

static columns add_heading(const report *self, size_t first, size_t end)
{
    const tu_audit *audit = self->audit;
    columns table = {0};
    for (size_t i = first; i < end && table.count < MOST_COLUMNS; i++, table.count++) {
        const bool is_total = i == audit->figures.count || !tu_audit_has_parts(audit);
        const char *name = is_total ? "all" : part_name(audit, (int64_t)i);
        const int length = count_characters(name);
        const int width = (int)tu_max(COLUMN - SHARE, length + 1);
        table.parts[table.count] = is_total ? &audit->total : &audit->figures.items[i];
        table.widths[table.count] = width;
        tu_text_printf(self->text, "%*s", width - length + (i > first ? SHARE : 0), "");
        add_name(self, "", name);
    }
    tu_text_add(self->text, "\n", 1);
    return table;
}

/* A share that is not none or all never rounds to that. */
static void add_cell(const report *self, int width, int64_t count, int64_t whole)
{
    tu_text_printf(self->text, "%*" PRId64, width, count);
    const int64_t percent = whole > 0 ? (200 * count + whole) / (2 * whole) : 0;
    if (count == 0 || whole == 0)
        tu_text_printf(self->text, "%*s", SHARE, "");
    else if (percent == 0)
        tu_text_printf(self->text, "%*s", SHARE, "<1%");
    else
        tu_text_printf(self->text, "%*" PRId64 "%%", SHARE - 1,
                       count < whole ? tu_min(percent, 99) : 100);
}

static void add_amounts(const report *self, const columns *table)
{
    static const char *const bands[] = {"small, under 32 by 32", "medium", "large, from 96 by 96"};
    const tu_audit *audit = self->audit;
    for (int i = 0; i < table->count; i++)
        add_cell(self, table->widths[i], table->parts[i]->samples,
                 table->parts[i] == &audit->total ? 0 : audit->total.samples);
    tu_text_printf(self->text, "  samples\n");
    if (!audit->has_boxes)
        return;
    for (int i = 0; i < table->count; i++)
        add_cell(self, table->widths[i], table->parts[i]->boxes, 0);
    tu_text_printf(self->text, "  boxes\n");
    for (int band = 0; band < TU_SIZE_BANDS; band++) {
        for (int i = 0; i < table->count; i++)
            add_cell(self, table->widths[i], table->parts[i]->boxes_by_size[band],
                     table->parts[i]->boxes);
        tu_text_printf(self->text, "    %s\n", bands[band]);
    }
}

/* The commonest first. A brief report leaves out the middle. */
static bool add_classes(report *self, const columns *table, tu_class_unit unit)
{
    const tu_audit *audit = self->audit;
    const int64_t count = (int64_t)audit->classes->list.count;
    if (audit->total.labelled[unit] == 0)
        return true;
    tu_ranked *order = tu_alloc((size_t)count, sizeof *order);
    for (int64_t i = 0; order && i < count; i++)
        order[i] = (tu_ranked){tu_lowest_first(-tu_class_count(&audit->total, (size_t)i, unit)), i};
    if (!order || !tu_sort_ranked(order, count))
        return false;
    tu_text_printf(self->text, "%s per class:\n", unit == TU_IN_BOXES ? "boxes" : "samples");
    for (int64_t at = 0; at < count; at++) {
        if (at == FEW_CLASSES / 2 && self->is_brief && count > FEW_CLASSES + 1) {
            add_rest(self, 5, count - FEW_CLASSES, " classes");
            at = count - FEW_CLASSES / 2;
        }
        for (int i = 0; i < table->count; i++) {
            const tu_part_figures *part = table->parts[i];
            add_cell(self, table->widths[i], tu_class_count(part, (size_t)order[at].row, unit),
                     unit == TU_IN_BOXES ? part->boxes : part->samples);
        }
        add_name(self, "  ", tu_name_in(audit->classes, order[at].row));
        tu_text_add(self->text, "\n", 1);
    }
    return true;
}

static bool add_tables(report *self)
{
    const tu_audit *audit = self->audit;
    const size_t count = audit->figures.count > 1 ? audit->figures.count + 1 : 1;
    for (size_t first = 0; first < count; first += MOST_COLUMNS) {
        TU_SCOPE;
        tu_text_printf(self->text, "%s", first > 0 ? "\n" : "");
        const columns table = add_heading(self, first, count);
        add_amounts(self, &table);
        if (!add_classes(self, &table, TU_IN_BOXES) || !add_classes(self, &table, TU_IN_SAMPLES))
            return false;
    }
    for (int axis = 0; axis < 2 && audit->sides[axis].count > 0; axis++)
        tu_text_printf(self->text, "%s  min %.4g  median %.4g  max %.5g\n",
                       axis ? "box height" : "\nbox width ", tu_audit_side(audit, axis, 0),
                       tu_audit_side(audit, axis, 1), tu_audit_side(audit, axis, 2));
    return true;
}

/* With its part, unless the key begins with that. */
static void add_key(const report *self, const char *indent, tu_mention mention)
{
    const char *key = tu_audit_key(self->audit, mention.sample);
    const char *part = tu_name_in(self->audit->parts, mention.part);
    add_name(self, indent, key);
    if (*part && (strncmp(key, part, strlen(part)) != 0 || key[strlen(part)] != '/')) {
        add_name(self, "  in ", part);
    }
}

static void add_box(const report *self, const tu_remark *remark)
{
    const tu_classes *classes = self->audit->classes;
    tu_text_printf(self->text, "  box %" PRId64, remark->row);
    if (remark->class >= 0)
        add_name(self, " ", tu_name_in(classes, remark->class));
    if (remark->twin_row >= 0)
        tu_text_printf(self->text, " on box %" PRId64, remark->twin_row);
    for (int i = 0; remark->twin_row < 0 && i < 4; i++)
        tu_text_printf(self->text, "%s%.5g", i > 0 ? "," : " at ", remark->box[i]);
    if (remark->twin_class >= 0 && remark->twin_class != remark->class)
        add_name(self, " ", tu_name_in(classes, remark->twin_class));
}

/* Even a brief list has a key of each part, or of each label. */
static bool add_group(report *self, tu_remark_kind kind, tu_range range)
{
    TU_SCOPE;
    const tu_audit *audit = self->audit;
    tu_dict *seen = tu_dict_new();
    const int64_t count = range.end - range.begin;
    int64_t shown = 0;
    for (int64_t i = 0; seen && i < count; i++) {
        const tu_mention mention = audit->mentions.items[range.begin + i];
        const int64_t label = audit->samples.items[mention.sample].label;
        const int64_t side = kind == TU_CONFLICT ? label : mention.part;
        const bool is_new = !tu_dict_find(seen, &side, sizeof side);
        if (!tu_dict_put(seen, &side, sizeof side, 0))
            return false;
        if (!shows(self, i, count, FEW_KEYS) && !(is_new && shown < FEW_KEYS + MOST_COLUMNS))
            continue;
        add_key(self, "    ", mention);
        if (kind == TU_CONFLICT && label >= 0)
            add_name(self, "  as ", tu_name_in(audit->labels, label));
        tu_text_add(self->text, "\n", 1);
        shown++;
    }
    add_rest(self, 4, count - shown, "");
    return seen;
}

static bool add_remark(report *self, tu_remark_kind kind, const tu_remark *remark)
{
    const int64_t count = remark->mentions.end - remark->mentions.begin;
    if (kind == TU_UNSEEN_CLASS) {
        add_name(self, "  ", tu_name_in(self->audit->classes, remark->class));
        tu_text_printf(self->text, ":\n");
    } else if (kind >= TU_DUPLICATE) {
        tu_text_printf(self->text, "  %" PRId64 " %s:\n", count,
                       remark->is_exact ? "identical" : "alike");
    } else {
        add_key(self, "  ", self->audit->mentions.items[remark->mentions.begin]);
        if (remark->row >= 0)
            add_box(self, remark);
        tu_text_add(self->text, "\n", 1);
        return true;
    }
    return add_group(self, kind, remark->mentions);
}

static bool add_kind(report *self, tu_remark_kind kind)
{
    static const char *const meanings[TU_REMARK_KIND_COUNT][3] = {
        [TU_BACKGROUND] = {"picture", "pictures", "without boxes"},
        [TU_BLANK] = {"picture", "pictures", "of one colour"},
        [TU_TINY_BOX] = {"box", "boxes", "with a side under 2 pixels"},
        [TU_AMBIGUOUS_BOX] = {"box", "boxes", "on top of one of another class"},
        [TU_UNSEEN_CLASS] = {"class", "classes", "in val or test, but not in train"},
        [TU_EMPTY_BOX] = {"box", "boxes", "without area"},
        [TU_REVERSED_BOX] = {"box", "boxes", "stored with swapped corners"},
        [TU_OUTSIDE_BOX] = {"box", "boxes", "beyond the picture's edge"},
        [TU_DOUBLED_BOX] = {"box", "boxes", "on top of one of the same class"},
        [TU_DUPLICATE] = {"picture", "pictures", "stored more than once"},
        [TU_NEAR_DUPLICATE] = {"picture", "pictures", "in several versions"},
        [TU_CONFLICT] = {"picture", "pictures", "under several labels"},
        [TU_LEAK] = {"picture", "pictures", "in several parts"},
    };
    const int64_t count = (int64_t)self->audit->remarks[kind].count;
    const bool is_finding = self->audit->is_finding[kind];
    tu_text_printf(self->text, "\n%s %s: %" PRId64 " %s %s\n", is_finding ? "FINDING" : "note",
                   tu_remark_name(kind), count, meanings[kind][count > 1], meanings[kind][2]);
    int64_t at = 0;
    for (; at < count && shows(self, at, count, is_finding ? FEW_FINDINGS : FEW_NOTES); at++) {
        if (!add_remark(self, kind, &self->audit->remarks[kind].items[at]))
            return false;
    }
    add_rest(self, 2, count - at, "");
    return true;
}

/* A check that could not be made must not pass for one that found nothing. */
static void add_gaps(const report *self)
{
    const tu_audit *audit = self->audit;
    if (audit->pictures < audit->total.samples)
        tu_text_printf(self->text,
                       "Not searched for near-duplicates: %" PRId64 " without a picture.\n",
                       audit->total.samples - audit->pictures);
    if (audit->unsized > 0)
        tu_text_printf(self->text,
                       "Not searched for boxes beyond the edge: %" PRId64 " without a size.\n",
                       audit->unsized);
    if (self->has_cut)
        tu_text_printf(self->text, "Lists are whole in a pipe or a file, as with | less.\n");
}

static void add_verdict(const report *self)
{
    enum { LINE = 78 };
    const tu_audit *audit = self->audit;
    tu_text *text = self->text;
    const int64_t findings = tu_audit_findings(audit);
    size_t line_start = text->length;
    if (findings == 0)
        tu_text_printf(text, "no findings");
    else
        tu_text_printf(text, "%" PRId64 " finding%s", findings, findings > 1 ? "s" : "");
    char separator = ':';
    for (tu_remark_kind kind = 0; kind < TU_REMARK_KIND_COUNT; kind++) {
        const size_t count = audit->remarks[kind].count;
        if (!audit->is_finding[kind] || count == 0)
            continue;
        const char *name = tu_remark_name(kind);
        const int length = snprintf(NULL, 0, " %zu %s", count, name);
        const bool is_full = text->length - line_start + (size_t)length > LINE;
        line_start = is_full ? text->length + 2 : line_start;
        tu_text_printf(text, "%c%s %zu %s", separator, is_full ? "\n " : "", count, name);
        separator = ',';
    }
    tu_text_add(text, "\n", 1);
}

bool tu_audit_report(const tu_audit *audit, bool is_brief, tu_text *text)
{
    report self = {audit, text, is_brief};
    if (!add_tables(&self))
        return false;
    for (int are_findings = 0; are_findings < 2; are_findings++) {
        for (tu_remark_kind kind = 0; kind < TU_REMARK_KIND_COUNT; kind++) {
            if (audit->is_finding[kind] == are_findings && audit->remarks[kind].count > 0 &&
                !add_kind(&self, kind))
                return false;
        }
    }
    tu_text_add(text, "\n", 1);
    add_gaps(&self);
    add_verdict(&self);
    return true;
}
