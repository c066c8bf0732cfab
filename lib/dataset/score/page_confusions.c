/* A report's confusion matrix. Of many classes it has those with the most mistakes, and the others
 * as one; a list beside it has the commonest mistakes of all. */
#include "dataset/score/page.h"

enum { MOST_CLASSES = 20, SIDE = MOST_CLASSES + 2, MOST_PAIRS = 20, NAME_COLUMNS = 28 };

/* Its rows and columns are the chosen classes, perhaps the others, and then no class. */
typedef struct {
    int64_t labels[MOST_CLASSES];
    int64_t chosen;
    int64_t occurring;
    int64_t side;
    int64_t counts[SIDE][SIDE];
    int64_t right_among_others;
} matrix;

static bool choose_classes(const tu_page *page, matrix *self)
{
    const int64_t classes = page->scoring->class_count;
    int64_t(*slips)[2] = tu_alloc((size_t)classes, sizeof *slips); /* With a class, and any. */
    bool *occurs = tu_alloc((size_t)classes, sizeof *occurs);
    tu_ranked *order = tu_alloc((size_t)classes, sizeof *order);
    if (!slips || !occurs || !order)
        return false;
    for (size_t i = 0; i < page->review->confusions.count; i++) {
        const tu_confusion *pair = &page->review->confusions.items[i];
        const int32_t sides[] = {pair->truth, pair->found};
        for (int k = 0; k < 2; k++) {
            if (sides[k] == TU_NO_CLASS)
                continue;
            occurs[sides[k]] = true;
            slips[sides[k]][sides[!k] == TU_NO_CLASS] += sides[0] != sides[1] ? pair->count : 0;
        }
    }
    for (int64_t label = 0; label < classes; label++) {
        /* A matrix is for seeing what is taken for what, so that counts double. */
        if (occurs[label])
            order[self->occurring++] =
                (tu_ranked){tu_lowest_first(-2 * slips[label][0] - slips[label][1]), label};
    }
    self->chosen = tu_min(self->occurring, MOST_CLASSES);
    self->side = self->chosen + (self->occurring > self->chosen) + 1;
    if (self->occurring > self->chosen && !tu_sort_ranked(order, self->occurring))
        return false;
    for (int64_t i = 0; i < self->chosen; i++)
        self->labels[i] = order[i].row;
    return true;
}

static int64_t place_of(const matrix *self, int64_t label)
{
    int64_t place = 0;
    while (place < self->chosen && self->labels[place] != label)
        place++;
    return label == TU_NO_CLASS ? self->side - 1 : place;
}

static void fill(const tu_page *page, matrix *self)
{
    for (size_t i = 0; i < page->review->confusions.count; i++) {
        const tu_confusion *pair = &page->review->confusions.items[i];
        const int64_t row = place_of(self, pair->truth);
        if (row == self->chosen && pair->truth == pair->found)
            self->right_among_others += pair->count;
        else
            self->counts[row][place_of(self, pair->found)] += pair->count;
    }
}

static void print_heading(const tu_page *page, const matrix *self, int64_t place, const char *last)
{
    if (place >= self->chosen) {
        tu_page_printf(page, "<th class=\"rest\"><bdi>%s</bdi>",
                       place == self->side - 1 ? last : "other classes");
        return;
    }
    tu_page_printf(page, "<th title=\"");
    tu_page_class(page, self->labels[place], TU_WHOLE_NAME);
    tu_page_printf(page, "\"><bdi>");
    tu_page_class(page, self->labels[place], NAME_COLUMNS);
    tu_page_printf(page, "</bdi>");
}

static int64_t column_sum(const matrix *self, int64_t column)
{
    int64_t sum = column == self->chosen ? self->right_among_others : 0;
    for (int64_t row = 0; row < self->side; row++)
        sum += self->counts[row][column];
    return sum;
}

/* A cell is shaded by its share of the class's objects, or without one, of its detections. */
static void print_row(const tu_page *page, const matrix *self, int64_t row)
{
    const bool is_others = row == self->chosen && row < self->side - 1;
    int64_t sum = is_others ? self->right_among_others : 0;
    for (int64_t column = 0; column < self->side; column++)
        sum += self->counts[row][column];
    tu_page_printf(page, "<tr>");
    print_heading(page, self, row, "no object");
    for (int64_t column = 0; column < self->side; column++) {
        const int64_t count = self->counts[row][column];
        const int64_t whole = row < self->side - 1 ? sum : column_sum(self, column);
        const double depth = count ? 0.1 + 0.9 * (double)count / (double)whole : 0;
        if (count == 0)
            tu_page_printf(page, "<td>");
        else
            tu_page_printf(page, "<td class=\"%s%s\" style=\"--a:%.2f\">%s",
                           row == column && !is_others ? "hit" : "slip", depth > 0.7 ? " deep" : "",
                           depth, tu_count_text(count).text);
    }
    tu_page_printf(page, "\n");
}

static void print_matrix(const tu_page *page, const matrix *self)
{
    const int cell = (int)tu_clamp(460 / self->side, 25, 64);
    tu_page_printf(page,
                   "<div class=\"card matrix\"><table%s style=\"--cell:%dpx\">\n<thead><tr>"
                   "<th class=\"corner\">taken for →<br>truth ↓",
                   cell < 32 ? " class=\"many\"" : "", cell);
    for (int64_t column = 0; column < self->side; column++)
        print_heading(page, self, column, "missed");
    tu_page_printf(page, "\n<tbody>\n");
    for (int64_t row = 0; row < self->side; row++)
        print_row(page, self, row);
    tu_page_printf(page, "</table></div>\n");
}

static void print_side(const tu_page *page, int32_t label, const char *none)
{
    if (label == TU_NO_CLASS) {
        tu_page_printf(page, "<td class=\"none\"><em>%s</em>", none);
        return;
    }
    tu_page_printf(page, "<td>");
    tu_page_class(page, label, 2 * NAME_COLUMNS);
}

/* Beside a matrix that is cut short, the list is of what that cannot show: pairs of classes. */
static bool print_commonest(const tu_page *page, bool only_classes)
{
    const tu_confusion *pairs = page->review->confusions.items;
    tu_ranked *order = tu_alloc(page->review->confusions.count, sizeof *order);
    int64_t count = 0;
    for (size_t i = 0; order && i < page->review->confusions.count; i++) {
        const bool has_classes = pairs[i].truth != TU_NO_CLASS && pairs[i].found != TU_NO_CLASS;
        if (pairs[i].truth != pairs[i].found && (has_classes || !only_classes))
            order[count++] = (tu_ranked){tu_lowest_first(-pairs[i].count), (int64_t)i};
    }
    if (!order || !tu_sort_ranked(order, count))
        return false;
    if (count == 0)
        return true;
    tu_page_printf(page,
                   "<div class=\"card pairs\"><h3>Commonest %s</h3><table>\n"
                   "<tr><th>truth<th>taken for<th>count\n",
                   only_classes ? "confusions" : "mistakes");
    for (int64_t i = 0; i < tu_min(count, MOST_PAIRS); i++) {
        const tu_confusion *pair = &pairs[order[i].row];
        tu_page_printf(page, "<tr>");
        print_side(page, pair->truth, "no object");
        print_side(page, pair->found, "missed");
        tu_page_printf(page, "<td>%s\n", tu_count_text(pair->count).text);
    }
    tu_page_printf(page, "</table></div>\n");
    return true;
}

bool tu_page_confusions(const tu_page *page)
{
    const tu_outcome *total = &page->review->total;
    matrix self = {0};
    if (!choose_classes(page, &self))
        return false;
    fill(page, &self);
    tu_page_printf(page, "<section id=\"confusion\"><h2>Confusion matrix</h2>\n<p>");
    tu_page_kept(page);
    tu_page_printf(page, " %s right, %s of the wrong class, %s false and %s missed.",
                   tu_count_text(total->right).text, tu_count_text(total->confused).text,
                   tu_count_text(total->invented).text, tu_count_text(total->missed).text);
    if (self.occurring > self.chosen)
        tu_page_printf(page,
                       "<br>These are the %d most troubled of %s classes. Of the others only the "
                       "mistakes are shown, and not their %s right detections.",
                       MOST_CLASSES, tu_count_text(self.occurring).text,
                       tu_count_text(self.right_among_others).text);
    tu_page_printf(page, "</p>\n<div class=\"confusions\">");
    print_matrix(page, &self);
    if (!print_commonest(page, self.occurring > self.chosen && total->confused > 0))
        return false;
    tu_page_printf(page, "</div></section>\n");
    return true;
}
