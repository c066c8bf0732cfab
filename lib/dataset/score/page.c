/* A report: its frame, its headline figures and its table of classes. */
#include "dataset/score/page.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "io/atomic_file.h"

/* A longer table scrolls, and starts with the weakest classes. */
enum { MOST_PLAIN_ROWS = 20, NAME_COLUMNS = 60 };

void tu_page_text(const tu_page *page, const char *text, int most_columns)
{
    TU_SCOPE;
    const char *tame = tu_tame_text(text, most_columns, NULL);
    page->html->failed |= !tame;
    for (const char *at = tame; at && *at; at++) {
        if (strchr("&<>\"'", *at))
            tu_page_printf(page, "&#%d;", *at);
        else
            tu_text_add(page->html, at, 1);
    }
}

void tu_page_class(const tu_page *page, int64_t label, int most_columns)
{
    TU_SCOPE;
    tu_page_text(page, tu_scored_class_name(page->scoring, label), most_columns);
}

tu_number_text tu_count_text(int64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    tu_number_text grouped = {""};
    for (int i = 0, at = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            grouped.text[at++] = ',';
        grouped.text[at++] = digits[i];
    }
    return grouped;
}

void tu_page_kept(const tu_page *page)
{
    const tu_evaluation *evaluation = &page->scoring->evaluation;
    if (evaluation->best_score == -INFINITY)
        tu_page_printf(page, "All detections");
    else
        tu_page_printf(page, "Detections from the score %s up",
                       tu_measure_text(tu_shown_score(evaluation->best_score), "").text);
    tu_page_printf(page, ", matched at %s %g.", tu_overlap_name(page->scoring),
                   evaluation->threshold);
}

static void print_count(const tu_page *page, int64_t count, const char *one, const char *many)
{
    tu_page_printf(page, " · %s %s", tu_count_text(count).text, count == 1 ? one : many);
}

/* A page is passed on, so it has only the last two names of a path. */
static const char *end_of(const char *path)
{
    const char *start = path + strlen(path);
    for (int names = 0; names < 2; names++) {
        while (start > path && start[-1] == '/')
            start--;
        while (start > path && start[-1] != '/')
            start--;
    }
    return start;
}

static void print_source(const tu_page *page, const char *path)
{
    if (!path || strcmp(path, "-") == 0) {
        tu_page_printf(page, "a stream");
        return;
    }
    tu_page_printf(page, "<code>");
    tu_page_text(page, end_of(path), TU_WHOLE_NAME);
    tu_page_printf(page, "</code>");
}

static void print_head(const tu_page *page)
{
    static const char *const kinds[] = {"Boxes", "Masks", "Keypoints", "Oriented boxes"};
    const tu_scoring *scoring = page->scoring;
    const tu_score_row all = tu_score_row_of(scoring, TU_ALL_CLASSES);
    tu_page_printf(page,
                   "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                   "<meta http-equiv=\"Content-Security-Policy\" "
                   "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
                   "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                   "<title>Detection report: AP %s</title>\n<style>\n",
                   tu_measure_text(all.values[TU_AP], "unknown").text);
    for (const char *const *rule = tu_page_style; *rule; rule++)
        tu_page_printf(page, "%s\n", *rule);
    tu_page_printf(page, "</style>\n</head>\n<body>\n<header><h1>Detection report</h1>\n<p>%s of ",
                   kinds[scoring->comparison]);
    print_source(page, scoring->detections_path);
    tu_page_printf(page, " against ");
    print_source(page, scoring->truth_path);
    if (scoring->scored_parts) {
        tu_page_printf(page, ", in ");
        print_source(page, scoring->scored_parts);
    }
    tu_page_printf(page, "<br>%s picture%s", tu_count_text((int64_t)scoring->images.count).text,
                   scoring->images.count == 1 ? "" : "s");
    print_count(page, scoring->class_count, "class", "classes");
    print_count(page, all.count, "object", "objects");
    print_count(page, (int64_t)scoring->found.count, "detection", "detections");
    tu_page_printf(page, "</p></header>\n");
}

static void print_figures(const tu_page *page)
{
    static const char *const names[] = {"AP", "AP50", "Precision", "Recall", "Score threshold"};
    const tu_score_row all = tu_score_row_of(page->scoring, TU_ALL_CLASSES);
    const tu_record *measures = page->scoring->evaluation.measures;
    tu_page_printf(page, "<dl class=\"figures\">");
    for (int i = 0; i < TU_SCORE_COLUMNS; i++)
        tu_page_printf(page, "<div><dt>%s</dt><dd>%s</dd></div>", names[i],
                       tu_measure_text(all.values[i], "–").text);
    tu_page_printf(page, "</dl>\n<dl class=\"measures\">");
    for (size_t i = 0; i < measures->fields.count; i++) {
        const tu_field *field = &measures->fields.items[i];
        if (tu_is_summary_field(field) && tu_choice_index("ap|ap50", field->name) < 0)
            tu_page_printf(page, "<div><dt>%s</dt><dd>%s</dd></div>", tu_measure_name(field).text,
                           tu_measure_text(tu_measure_at(field->tensor, 0), "–").text);
    }
    tu_page_printf(page, "</dl>\n");
}

static void print_row(const tu_page *page, int64_t label)
{
    const tu_score_row row = tu_score_row_of(page->scoring, label);
    tu_page_printf(page, "<tr%s><th>", row.count ? "" : " class=\"none\"");
    if (label == TU_ALL_CLASSES)
        tu_page_printf(page, "all");
    else
        tu_page_class(page, label, NAME_COLUMNS);
    tu_page_printf(page, "<td>%s", tu_count_text(row.count).text);
    for (int i = 0; i < TU_SCORE_COLUMNS; i++) {
        tu_page_printf(page, "<td>%s", tu_measure_text(row.values[i], "–").text);
        if (i == TU_AP && row.count)
            tu_page_printf(page, "<td><i style=\"--v:%.0f%%\"></i>", 100 * row.values[i]);
        else if (i == TU_AP)
            tu_page_printf(page, "<td>");
    }
    tu_page_printf(page, "<td>");
    if (row.count)
        tu_page_small_curve(page, label);
    tu_page_printf(page, "\n");
}

static bool print_classes(const tu_page *page)
{
    const tu_scoring *scoring = page->scoring;
    const bool is_long = scoring->class_count > MOST_PLAIN_ROWS;
    tu_ranked *order = tu_alloc((size_t)scoring->class_count, sizeof *order);
    for (int64_t label = 0; order && label < scoring->class_count; label++) {
        const double ap = tu_score_row_of(scoring, label).values[TU_AP];
        order[label] = (tu_ranked){is_long ? tu_best_first(isnan(ap) ? -2 : -ap) : 0, label};
    }
    if (!order || !tu_sort_ranked(order, scoring->class_count))
        return false;
    tu_page_printf(
        page,
        "<section id=\"classes\"><h2>Classes</h2>\n<p>Precision and recall are at %s %g, "
        "for the detections from a row's score up, which gives its best F1.%s</p>\n"
        "<div class=\"card scores%s\" tabindex=\"0\"><table>\n<thead><tr><th>class"
        "<th>count",
        tu_overlap_name(scoring), scoring->evaluation.threshold,
        is_long ? " The weakest classes come first; scroll for the rest." : "",
        is_long ? " long" : "");
    for (int i = 0; i < TU_SCORE_COLUMNS; i++)
        tu_page_printf(page, "<th>%s%s", tu_score_headings[i], i == TU_AP ? "<th>" : "");
    tu_page_printf(page, "<th>curve\n<tbody>\n");
    for (int64_t i = 0; i < scoring->class_count; i++)
        print_row(page, order[i].row);
    tu_page_printf(page, "<tfoot>");
    print_row(page, TU_ALL_CLASSES);
    tu_page_printf(page, "</table></div></section>\n");
    return true;
}

bool tu_scoring_write_report(const tu_scoring *scoring)
{
    TU_SCOPE;
    const tu_page page = {scoring, tu_review_scoring(scoring), tu_text_new()};
    const char *path = tu_join_path(scoring->options.report, "index.html");
    if (!page.review || !page.html || !path)
        return false;
    print_head(&page);
    print_figures(&page);
    if (!print_classes(&page) || !tu_page_curves(&page) || !tu_page_confusions(&page) ||
        !tu_page_pictures(&page))
        return false;
    tu_page_printf(&page, "</body>\n</html>\n");
    tu_output *output =
        tu_text_string(page.html) && tu_make_parent_folders(path) ? tu_output_open(path, 0) : NULL;
    return output && tu_output_text(output, page.html) && tu_output_commit(output);
}
