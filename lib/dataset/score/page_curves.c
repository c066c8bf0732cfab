/* A report's curves. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "dataset/score/page.h"
#include "op/draw/colour.h"

/* A chart's plot lies in WIDTH by HEIGHT, with its origin at the top left. */
enum { WIDTH = 280, HEIGHT = 220, TICKS = 5, LAST = TU_RECALL_STEPS - 1 };
enum { MOST_NAMED_CURVES = 12, KEY_COLUMNS = 24 };
enum { INK = 0x1C2430, BLUE = 0x1F63D1, ORANGE = 0xE07410, BAND = 0xC5D7F4 };

typedef double curve[TU_RECALL_STEPS];

/* The precisions of all classes at one recall. */
static const double *precisions_at(const tu_scoring *scoring, size_t threshold, int step)
{
    const double *all = tu_record_get(scoring->evaluation.measures, "precision")->data;
    return all + ((int64_t)threshold * TU_RECALL_STEPS + step) * scoring->class_count;
}

/* Of one class, or the mean of those that have truth. False if there is none. */
static bool find_curve(const tu_scoring *scoring, size_t threshold, int64_t label, curve values)
{
    const tu_range labels = label == TU_ALL_CLASSES ? (tu_range){0, scoring->class_count}
                                                    : (tu_range){label, label + 1};
    for (int step = 0; step <= LAST; step++) {
        const double *precisions = precisions_at(scoring, threshold, step);
        double sum = 0;
        int64_t count = 0;
        for (int64_t i = labels.begin; i < labels.end; i++) {
            sum += fmax(precisions[i], 0);
            count += precisions[i] >= 0;
        }
        if (count == 0)
            return false;
        values[step] = sum / (double)count;
    }
    return true;
}

void tu_page_small_curve(const tu_page *page, int64_t label)
{
    enum { LEVELS = 20 };
    curve values;
    if (!find_curve(page->scoring, page->scoring->evaluation.main, label, values))
        return;
    tu_page_printf(page, "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\"><path d=\"M0 %d",
                   TU_RECALL_STEPS, LEVELS, LEVELS);
    long before = LEVELS;
    for (int step = 0; step <= LAST + 1; step++) {
        const long level = step <= LAST ? lrint((1 - values[step]) * LEVELS) : LEVELS;
        if (level != before)
            tu_page_printf(page, "H%dV%ld", step, level);
        before = level;
    }
    tu_page_printf(page, "\"/></svg>");
}

/* Points in a row at one height are left out, and so are those that are NaN. */
static void print_points(const tu_page *page, const curve values, bool is_backwards)
{
    for (int i = 0; i <= LAST; i++) {
        const int step = is_backwards ? LAST - i : i;
        const bool is_inner = step > 0 && step < LAST && values[step - 1] == values[step] &&
                              values[step + 1] == values[step];
        if (!is_inner && !isnan(values[step]))
            tu_page_printf(page, " %.1f,%.1f", (double)WIDTH * step / LAST,
                           HEIGHT * (1 - values[step]));
    }
}

static void print_line(const tu_page *page, const curve values, tu_colour colour, double width)
{
    if (isnan(values[0]))
        return;
    tu_page_printf(page, "<path stroke=\"#%06x\" stroke-width=\"%g\" d=\"M", colour, width);
    print_points(page, values, false);
    tu_page_printf(page, "\"/>\n");
}

typedef struct {
    const char *x_name;
    const char *y_name;
    double low; /* Of x. */
    double high;
} axes;

/* It follows the heading's text. */
static void start_chart(const tu_page *page, axes given)
{
    tu_page_printf(page, "</h3><svg viewBox=\"-42 -8 %d %d\" role=\"img\" aria-label=\"%s by %s\">",
                   WIDTH + 54, HEIGHT + 46, given.y_name, given.x_name);
    for (int i = 0; i <= TICKS; i++) {
        const int x = WIDTH * i / TICKS;
        const int y = HEIGHT - HEIGHT * i / TICKS;
        tu_page_printf(page,
                       "<path stroke=\"%s\" d=\"M%d 0V%dM0 %dH%d\"/><text x=\"%d\" y=\"%d\">%.3g"
                       "</text><text x=\"-15\" y=\"%d\">%g</text>",
                       i ? "#eaedf1" : "#b6bec9", x, HEIGHT, y, WIDTH, x, HEIGHT + 16,
                       given.low + (given.high - given.low) * i / TICKS, y + 4, (double)i / TICKS);
    }
    tu_page_printf(page,
                   "<text x=\"%d\" y=\"%d\">%s</text>"
                   "<text transform=\"rotate(-90)\" x=\"%d\" y=\"-32\">%s</text>\n",
                   WIDTH / 2, HEIGHT + 33, given.x_name, -HEIGHT / 2, given.y_name);
}

#define CHART "<figure class=\"card\"><h3>"
#define KEY "</svg><ul class=\"key\">"
#define KEY_ITEM "<li><i style=\"color:#%06x\"></i>"
#define CHART_END "</ul></figure>\n"

static const axes recall_axes = {"recall", "precision", 0, 1};

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Between the first and the third quartile of the `count` classes that have truth. */
static bool print_band(const tu_page *page, int64_t count)
{
    const tu_scoring *scoring = page->scoring;
    double *sorted = tu_alloc((size_t)scoring->class_count, sizeof *sorted);
    curve low;
    curve high;
    if (!sorted)
        return false;
    for (int step = 0; step <= LAST; step++) {
        memcpy(sorted, precisions_at(scoring, scoring->evaluation.main, step),
               (size_t)scoring->class_count * sizeof *sorted);
        qsort(sorted, (size_t)scoring->class_count, sizeof *sorted, compare_reals);
        low[step] = sorted[scoring->class_count - count + count / 4];
        high[step] = sorted[scoring->class_count - 1 - count / 4];
    }
    tu_page_printf(page, "<path style=\"fill:#%06x;opacity:.7\" d=\"M", BAND);
    print_points(page, high, false);
    print_points(page, low, true);
    tu_page_printf(page, "\"/>\n");
    return true;
}

static bool print_by_class(const tu_page *page)
{
    const tu_scoring *scoring = page->scoring;
    const size_t threshold = scoring->evaluation.main;
    int64_t labels[MOST_NAMED_CURVES];
    int64_t count = 0;
    curve values;
    for (int64_t label = 0; label < scoring->class_count; label++) {
        if (precisions_at(scoring, threshold, 0)[label] >= 0 && count++ < MOST_NAMED_CURVES)
            labels[count - 1] = label;
    }
    const int64_t named = count > MOST_NAMED_CURVES ? 0 : count;
    tu_page_printf(page, CHART "By class, at %s %g", tu_overlap_name(scoring),
                   scoring->evaluation.threshold);
    start_chart(page, recall_axes);
    if (named < count && !print_band(page, count))
        return false;
    for (int64_t i = 0; i < named && find_curve(scoring, threshold, labels[i], values); i++)
        print_line(page, values, tu_distinct_colour(i), count == 1 ? 2.5 : 1.5);
    if (count > 1 && find_curve(scoring, threshold, TU_ALL_CLASSES, values))
        print_line(page, values, INK, 2.5);
    tu_page_printf(page, KEY);
    if (count > 1)
        tu_page_printf(page, KEY_ITEM "mean", INK);
    if (named < count)
        tu_page_printf(page, KEY_ITEM "middle half of %s classes", BAND, tu_count_text(count).text);
    for (int64_t i = 0; i < named; i++) {
        tu_page_printf(page, KEY_ITEM "<bdi>", tu_distinct_colour(i));
        tu_page_class(page, labels[i], KEY_COLUMNS);
        tu_page_printf(page, "</bdi>");
    }
    tu_page_printf(page, CHART_END);
    return true;
}

static tu_colour threshold_colour(int64_t index, int64_t count)
{
    return tu_heat_colour(0.78 * (double)index / (double)tu_max(count - 1, 1));
}

static void print_by_threshold(const tu_page *page)
{
    const tu_scoring *scoring = page->scoring;
    const tu_tensor *thresholds = tu_record_get(scoring->evaluation.measures, "thresholds");
    curve values;
    tu_page_printf(page, CHART "Mean of the classes, by %s", tu_overlap_name(scoring));
    start_chart(page, recall_axes);
    for (int64_t i = 0; i < thresholds->count; i++) {
        if (find_curve(scoring, (size_t)i, TU_ALL_CLASSES, values))
            print_line(page, values, threshold_colour(i, thresholds->count), 1.5);
    }
    tu_page_printf(page, KEY);
    for (int64_t i = 0; i < thresholds->count; i++)
        tu_page_printf(page, KEY_ITEM "%.3g", threshold_colour(i, thresholds->count),
                       tu_real_at(thresholds, i));
    tu_page_printf(page, CHART_END);
}

/* From 0 to 1, or wider if the scores are. */
static axes score_axes(const tu_scoring *scoring)
{
    axes range = {"least score kept", "all classes together", 0, 1};
    for (size_t i = 0; i < scoring->found.count; i++) {
        const double score = scoring->found.items[i].score;
        range.low = fabs(score) < 1e30 ? fmin(range.low, floor(score)) : range.low;
        range.high = fabs(score) < 1e30 ? fmax(range.high, ceil(score)) : range.high;
    }
    return range;
}

static double share_of(const axes *range, double score)
{
    return fmin(fmax((score - range->low) / (range->high - range->low), 0), 1);
}

static void print_by_score(const tu_page *page)
{
    const tu_scoring *scoring = page->scoring;
    const double objects = (double)tu_score_row_of(scoring, TU_ALL_CLASSES).count;
    const axes range = score_axes(scoring);
    double kept[TU_RECALL_STEPS + 1] = {0};
    double right[TU_RECALL_STEPS + 1] = {0};
    for (size_t i = 0; i < scoring->found.count; i++) {
        const int step = (int)(share_of(&range, scoring->found.items[i].score) * LAST + 1e-5);
        kept[step] += scoring->evaluation.partners[i] != TU_UNJUDGED;
        right[step] += scoring->evaluation.partners[i] >= 0;
    }
    curve precision;
    curve recall;
    curve f1;
    for (int step = LAST; step >= 0; step--) {
        kept[step] += kept[step + 1];
        right[step] += right[step + 1];
        precision[step] = kept[step] > 0 ? right[step] / kept[step] : NAN;
        recall[step] = objects > 0 ? right[step] / objects : NAN;
        f1[step] = objects > 0 ? 2 * right[step] / (kept[step] + objects) : NAN;
    }
    tu_page_printf(page, CHART "By score, at %s %g", tu_overlap_name(scoring),
                   scoring->evaluation.threshold);
    start_chart(page, range);
    print_line(page, precision, BLUE, 1.5);
    print_line(page, recall, ORANGE, 1.5);
    print_line(page, f1, INK, 2.5);
    const double best = scoring->evaluation.best_score;
    if (best > -INFINITY)
        tu_page_printf(page, "<path stroke=\"#%06x\" stroke-dasharray=\"3 3\" d=\"M%.1f 0V%d\"/>",
                       INK, WIDTH * share_of(&range, best), HEIGHT);
    tu_page_printf(page, KEY KEY_ITEM "precision" KEY_ITEM "recall" KEY_ITEM "F1", BLUE, ORANGE,
                   INK);
    if (best > -INFINITY)
        tu_page_printf(page, "<li><i style=\"border-top:1px dashed\"></i>best at %s",
                       tu_measure_text(tu_shown_score(best), "").text);
    tu_page_printf(page, CHART_END);
}

bool tu_page_curves(const tu_page *page)
{
    tu_page_printf(page,
                   "<section id=\"curves\"><h2>Curves</h2>\n<p>AP is the area under a curve of "
                   "precision by recall.</p>\n<div class=\"charts\">\n");
    if (!print_by_class(page))
        return false;
    print_by_threshold(page);
    print_by_score(page);
    tu_page_printf(page, "</div></section>\n");
    return true;
}
