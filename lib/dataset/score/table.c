#include "dataset/score/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "core/c_locale.h"

enum { MOST_NAME_COLUMNS = 32, CELL = 7 };

const char *const tu_score_headings[TU_SCORE_COLUMNS] = {"AP", "AP50", "precision", "recall",
                                                         "score"};

double tu_measure_at(const tu_tensor *measures, int64_t index)
{
    const double value = tu_real_at(measures, index);
    return value < 0 ? NAN : value;
}

double tu_shown_score(double score)
{
    const double nearest = rint(score * 1000);
    return (nearest - ((float)(nearest / 1000) > (float)score)) / 1000;
}

tu_score_row tu_score_row_of(const tu_scoring *scoring, int64_t label)
{
    static const char *const fields[2][TU_SCORE_COLUMNS + 1] = {
        {"class_ap", "class_ap50", "class_precision", "class_recall", "class_score", "class_count"},
        {"ap", "ap50", "best_precision", "best_recall", "best_score", "count"}};
    const char *const *names = fields[label == TU_ALL_CLASSES];
    const tu_record *measures = scoring->evaluation.measures;
    const int64_t index = tu_max(label, 0);
    tu_score_row row = {
        (int64_t)tu_real_at(tu_record_get(measures, names[TU_SCORE_COLUMNS]), index)};
    for (int i = 0; i < TU_SCORE; i++)
        row.values[i] = tu_measure_at(tu_record_get(measures, names[i]), index);
    /* A score may itself be negative. */
    row.values[TU_SCORE] =
        row.values[TU_RECALL] > 0
            ? tu_shown_score(tu_real_at(tu_record_get(measures, names[TU_SCORE]), index))
            : NAN;
    return row;
}

const char *tu_scored_class_name(const tu_scoring *scoring, int64_t label)
{
    return scoring->classes && label < scoring->classes->count
               ? tu_string_at(scoring->classes, label)
               : tu_sprintf("%" PRId64, label);
}

tu_number_text tu_measure_text(double value, const char *dash)
{
    tu_number_text number;
    if (isnan(value))
        snprintf(number.text, sizeof number.text, "%s", dash);
    else
        snprintf(number.text, sizeof number.text, fabs(value) < 100 ? "%.3f" : "%.4g", value);
    return number;
}

bool tu_is_summary_field(const tu_field *field)
{
    return strncmp(field->name, "ap", 2) == 0 || strncmp(field->name, "ar", 2) == 0;
}

tu_number_text tu_measure_name(const tu_field *field)
{
    const bool has_size = field->name[2] == '_';
    tu_number_text name;
    snprintf(name.text, sizeof name.text, "A%c%s%s", field->name[1] == 'p' ? 'P' : 'R',
             has_size ? " " : "", field->name + 2 + has_size);
    return name;
}

const char *tu_overlap_name(const tu_scoring *scoring)
{
    return scoring->comparison == TU_COMPARE_KEYPOINTS ? "OKS" : "IoU";
}

/* Line and paragraph separators, and the marks that embed, override or isolate a direction. */
static bool acts_on_line(uint32_t code)
{
    return tu_is_control(code) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void free_locale(void *locale)
{
    freelocale(locale);
}

/* Whatever the user's locale, the text is UTF-8. */
static int columns_of(uint32_t code, locale_t *unicode)
{
    enum { FIRST_COMBINING = 0x300 };
    if (code < FIRST_COMBINING)
        return 1;
    if (!*unicode && (*unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0)) &&
        !tu_defer(free_locale, *unicode))
        *unicode = 0;
    const locale_t before = uselocale(*unicode);
    const int columns = wcwidth((wchar_t)code);
    uselocale(before);
    return columns < 0 ? 1 : columns;
}

const char *tu_tame_text(const char *text, int most_columns, int *columns)
{
    enum { MOST_BYTES_PER_COLUMN = 16 };
    tu_text *tame = text ? tu_text_new() : NULL;
    if (!tame)
        return NULL;
    locale_t unicode = 0;
    const size_t size = strlen(text);
    int used = 0;
    size_t cut = 0; /* Where an ellipsis would still fit, after so many columns. */
    int used_at_cut = 0;
    for (size_t at = 0; at < size;) {
        uint32_t code = 0;
        const size_t length =
            tu_next_code_point((const unsigned char *)text + at, size - at, &code);
        code = length == 0 || acts_on_line(code) ? '?' : code;
        at += length ? length : 1;
        used += columns_of(code, &unicode);
        if (used > most_columns || at > (size_t)most_columns * MOST_BYTES_PER_COLUMN) {
            tame->length = cut;
            tu_text_printf(tame, "…");
            used = used_at_cut + 1;
            break;
        }
        tu_text_add_code_point(tame, code);
        if (used < most_columns) {
            cut = tame->length;
            used_at_cut = used;
        }
    }
    if (columns)
        *columns = used;
    return tu_text_string(tame);
}

static int cell_width(int column)
{
    return (int)tu_max(CELL, (int64_t)strlen(tu_score_headings[column]) + 2);
}

typedef struct {
    int name;
    int count;
} widths;

static bool print_row(tu_text *table, const tu_scoring *scoring, int64_t label, widths room)
{
    TU_SCOPE;
    int columns = 0;
    const char *name =
        tu_tame_text(label == TU_ALL_CLASSES ? "all" : tu_scored_class_name(scoring, label),
                     MOST_NAME_COLUMNS, &columns);
    if (!name)
        return false;
    const tu_score_row row = tu_score_row_of(scoring, label);
    tu_text_printf(table, "%s%*s%*" PRId64, name, room.name - columns, "", room.count, row.count);
    for (int i = 0; i < TU_SCORE_COLUMNS; i++)
        tu_text_printf(table, " %*s", cell_width(i) - 1, tu_measure_text(row.values[i], "-").text);
    tu_text_add(table, "\n", 1);
    return true;
}

/* A line of precisions, and one of recalls. */
static void print_summary(tu_text *table, const tu_record *measures)
{
    for (size_t i = 0; i < measures->fields.count; i++) {
        const tu_field *field = &measures->fields.items[i];
        if (!tu_is_summary_field(field))
            continue;
        const bool starts_line = i == 0 || field->name[1] != field[-1].name[1];
        const char *size = strchr(field->name, '_');
        tu_text_printf(table, "%s%s %s", starts_line ? "\n" : "  ",
                       size ? size + 1 : tu_measure_name(field).text,
                       tu_measure_text(tu_measure_at(field->tensor, 0), "-").text);
    }
    tu_text_add(table, "\n", 1);
}

static bool measure_columns(const tu_scoring *scoring, widths *room)
{
    const int64_t count = tu_score_row_of(scoring, TU_ALL_CLASSES).count;
    *room =
        (widths){(int)strlen("class"), (int)tu_max(CELL, snprintf(NULL, 0, "  %" PRId64, count))};
    for (int64_t label = 0; label < scoring->class_count; label++) {
        TU_SCOPE;
        int columns = 0;
        if (!tu_tame_text(tu_scored_class_name(scoring, label), MOST_NAME_COLUMNS, &columns))
            return false;
        room->name = (int)tu_max(room->name, columns);
    }
    return true;
}

const tu_text *tu_scoring_table(const tu_scoring *scoring)
{
    tu_text *table = tu_text_new();
    widths room;
    if (!table || !measure_columns(scoring, &room))
        return NULL;
    tu_text_printf(table, "%-*s%*s", room.name, "class", room.count, "count");
    for (int i = 0; i < TU_SCORE_COLUMNS; i++)
        tu_text_printf(table, "%*s", cell_width(i), tu_score_headings[i]);
    tu_text_add(table, "\n", 1);
    for (int64_t label = 0; label <= scoring->class_count; label++) {
        if (!print_row(table, scoring, label < scoring->class_count ? label : TU_ALL_CLASSES, room))
            return NULL;
    }
    tu_text_printf(table,
                   "\nPrecision and recall are at %s %g, from the score that gives the best F1.",
                   tu_overlap_name(scoring), scoring->evaluation.threshold);
    print_summary(table, scoring->evaluation.measures);
    return tu_text_string(table) ? table : NULL;
}

tu_record *tu_scoring_class_rows(const tu_scoring *scoring)
{
    const tu_record *measures = scoring->evaluation.measures;
    tu_tensor *numbers = tu_tensor_new(TU_I64, TU_SHAPE(scoring->class_count));
    tu_record *rows = numbers ? tu_record_new() : NULL;
    for (int64_t label = 0; rows && label < numbers->count; label++)
        ((int64_t *)numbers->data)[label] = label;
    if (!rows || !tu_record_add(rows, "classes", scoring->classes ? scoring->classes : numbers))
        return NULL;
    /* A class's own measures stand beside its name, before those that every row repeats. */
    for (int is_own = 1; is_own >= 0; is_own--) {
        for (size_t i = 0; i < measures->fields.count; i++) {
            const tu_field *field = &measures->fields.items[i];
            const bool belongs = is_own ? strncmp(field->name, "class_", strlen("class_")) == 0
                                        : field->tensor->shape.rank == 0;
            if (belongs && !tu_record_add(rows, field->name, field->tensor))
                return NULL;
        }
    }
    return rows;
}
