/* A report's worst pictures, with their objects and detections drawn over them. */
#include <inttypes.h>
#include <math.h>

#include "dataset/score/page.h"
#include "op/mask/trace.h"

enum {
    MOST_PICTURES = 24,
    MOST_SHAPES = 150,
    MOST_TAGS = 14,
    MOST_CORNERS = 120,
    TAG_COLUMNS = 24
};

/* A drawing is as large as fits in this, which is about its size on a screen. */
enum { FRAME_WIDTH = 400, FRAME_HEIGHT = 300, TAG_HEIGHT = 14 };

typedef struct {
    const tu_page *page;
    double scale;
    double width;
    double height;
    double tags[MOST_TAGS][3]; /* The left, right and baseline of those so far. */
    int tag_count;
} drawing;

/* The truth or the detections of one picture. */
typedef struct {
    const tu_reviewed *reviewed;
    tu_instance_group group;
    bool is_truth;
} layer;

static void print_base64(tu_text *text, tu_bytes bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < bytes.size; at += 3) {
        const size_t count = (size_t)tu_min((int64_t)(bytes.size - at), 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)bytes.data[at + i] << (16 - 8 * i);
        char group[] = "====";
        for (size_t i = 0; i <= count; i++)
            group[i] = digits[bits >> (18 - 6 * i) & 63];
        tu_text_add(text, group, 4);
    }
}

/* NaN, and what is absurdly far out, end up out of sight. */
static double place(const drawing *self, double coordinate)
{
    return fmin(fmax(coordinate * self->scale, -9999), 9999);
}

static void print_polygon(const drawing *self, const tu_polygon *polygon)
{
    const size_t step = polygon->count / MOST_CORNERS + 1;
    for (size_t i = 0; i < polygon->count; i += step)
        tu_page_printf(self->page, "%c%.1f,%.1f", i ? ' ' : 'M',
                       place(self, polygon->corners[2 * i]),
                       place(self, polygon->corners[2 * i + 1]));
    tu_text_add(self->page->html, "Z", polygon->count > 0);
}

static bool print_mask(const drawing *self, const layer *side, const tu_instance *instance)
{
    TU_SCOPE;
    tu_outline outline = {0};
    tu_polygon traced;
    if (!side->reviewed->instances.mask_of(instance, &outline.runs) ||
        !tu_single_polygon(&outline, outline.runs.height, outline.runs.width, &traced))
        return false;
    print_polygon(self, &traced);
    return true;
}

static bool print_outline(const drawing *self, const layer *side, const tu_instance *instance)
{
    const tu_comparison comparison = self->page->scoring->comparison;
    const double *box = instance->box;
    const double right = box[0] + box[2];
    const double bottom = box[1] + box[3];
    const double corners[] = {box[0], box[1], right, box[1], right, bottom, box[0], bottom};
    if (comparison == TU_COMPARE_MASKS)
        return print_mask(self, side, instance);
    print_polygon(self,
                  &(tu_polygon){comparison == TU_COMPARE_ORIENTED ? instance->source : corners, 4});
    return true;
}

static void print_keypoints(const drawing *self, const layer *side, const tu_instance *instance,
                            const char *style)
{
    const tu_keypoint *points = instance->source;
    tu_page_printf(self->page, "<path class=\"dots %s\"%s d=\"", style,
                   side->is_truth ? " style=\"stroke-linecap:square;stroke-width:4\"" : "");
    for (int64_t k = 0; k < tu_min(self->page->scoring->keypoint_count, MOST_CORNERS * 2); k++) {
        if (side->is_truth ? points[k].visibility > 0
                           : points[k].at[0] != 0 || points[k].at[1] != 0)
            tu_page_printf(self->page, "M%.1f,%.1fh.1", place(self, points[k].at[0]),
                           place(self, points[k].at[1]));
    }
    tu_page_printf(self->page, "\"/>");
}

static const char *style_of(const layer *side, tu_fate fate)
{
    static const char *const styles[TU_FATES] = {"false", "confused", "right", "ignored"};
    return fate == TU_FATE_ALONE && side->is_truth ? "missed" : styles[fate];
}

static void print_name(const drawing *self, const layer *side, const tu_instance *instance,
                       int most_columns)
{
    tu_page_class(self->page, instance->label, most_columns);
    if (!side->is_truth)
        tu_page_printf(self->page, " %.2f", fmax(fmin(instance->score, 1e9), -1e9));
}

static bool print_shape(const drawing *self, const layer *side, int64_t row)
{
    const tu_instance *instance = &side->reviewed->instances.items[row];
    const char *style = style_of(side, side->reviewed->fates[row]);
    if (self->page->scoring->comparison == TU_COMPARE_KEYPOINTS)
        print_keypoints(self, side, instance, style);
    tu_page_printf(self->page, "<path class=\"%s\" d=\"", style);
    if (!print_outline(self, side, instance))
        return false;
    tu_page_printf(self->page, "\"><title>%s: ", side->is_truth ? "truth" : "detection");
    print_name(self, side, instance, 2 * TAG_COLUMNS);
    tu_page_printf(self->page, "</title></path>");
    return true;
}

static bool covers_tag(const drawing *self, const double tag[3])
{
    for (int i = 0; i < self->tag_count; i++) {
        const double *other = self->tags[i];
        if (tag[0] < other[1] && other[0] < tag[1] && fabs(tag[2] - other[2]) < TAG_HEIGHT)
            return true;
    }
    return false;
}

/* The corner of the shape's bounds at the top left, or for the truth at the bottom left. */
static void find_anchor(const drawing *self, const layer *side, const tu_instance *instance,
                        double at[2])
{
    double box[4] = {instance->box[0], instance->box[1], instance->box[2], instance->box[3]};
    tu_rle mask;
    if (side->reviewed->instances.mask_of && side->reviewed->instances.mask_of(instance, &mask))
        tu_rle_bounds(&mask, box);
    at[0] = box[0];
    at[1] = box[1] + (side->is_truth ? box[3] : 0);
    if (self->page->scoring->comparison != TU_COMPARE_ORIENTED)
        return;
    const double *corners = instance->source;
    for (int i = 0; i < 4; i++) {
        if (i == 0 || (corners[2 * i + 1] > at[1]) == side->is_truth)
            memcpy(at, corners + 2 * i, 2 * sizeof *at);
    }
}

/* Names a mistake, unless the name would cover another. */
static void print_tag(drawing *self, const layer *side, int64_t row)
{
    TU_SCOPE;
    const tu_instance *instance = &side->reviewed->instances.items[row];
    int columns = 0;
    double at[2];
    if (self->tag_count == MOST_TAGS ||
        !tu_tame_text(tu_scored_class_name(self->page->scoring, instance->label), TAG_COLUMNS,
                      &columns))
        return;
    find_anchor(self, side, instance, at);
    const double length = 8.0 * (columns + (side->is_truth ? 0 : 5));
    const double left = fmax(fmin(place(self, at[0]), self->width - length), 2);
    const double baseline = place(self, at[1]) + (side->is_truth ? TAG_HEIGHT - 1 : -4);
    const double tag[] = {left, left + length, fmax(fmin(baseline, self->height - 4), TAG_HEIGHT)};
    if (covers_tag(self, tag))
        return;
    memcpy(self->tags[self->tag_count++], tag, sizeof tag);
    tu_page_printf(self->page, "<text class=\"%s %s\" x=\"%.0f\" y=\"%.0f\">",
                   side->is_truth ? "truth" : "found", style_of(side, side->reviewed->fates[row]),
                   tag[0], tag[2]);
    print_name(self, side, instance, TAG_COLUMNS);
    tu_page_printf(self->page, "</text>");
}

/* If there are too many, the mistakes are kept. They are drawn last, and so on top. */
static bool print_layer(const drawing *self, const layer *side)
{
    int64_t rows[MOST_SHAPES];
    int64_t count = 0;
    for (tu_fate fate = 0; fate < TU_FATES; fate++) {
        for (int64_t i = 0; i < side->group.count && count < MOST_SHAPES; i++) {
            if (side->reviewed->fates[side->group.chosen[i].row] == fate)
                rows[count++] = side->group.chosen[i].row;
        }
    }
    tu_page_printf(self->page, "<g class=\"%s\">", side->is_truth ? "truth" : "found");
    while (count > 0) {
        if (!print_shape(self, side, rows[--count]))
            return false;
    }
    tu_page_printf(self->page, "</g>\n");
    return true;
}

static void print_tags(drawing *self, const layer sides[2])
{
    for (int64_t i = 0; i < tu_min(sides[0].group.count + sides[1].group.count, 1000); i++) {
        for (const layer *side = sides; side < sides + 2; side++) {
            if (i < side->group.count &&
                side->reviewed->fates[side->group.chosen[i].row] <= TU_FATE_CONFUSED)
                print_tag(self, side, side->group.chosen[i].row);
        }
    }
}

/* Where nothing tells the picture's size, the frame holds all of its shapes. */
static drawing start_drawing(const tu_page *page, const tu_thumbnail *picture, const layer sides[2])
{
    const bool has_size = picture->height > 0 && picture->width > 0;
    double size[] = {has_size ? (double)picture->width : 1e-9,
                     has_size ? (double)picture->height : 1e-9};
    for (const layer *side = sides; !has_size && side < sides + 2; side++) {
        for (int64_t i = 0; i < 2 * side->group.count; i++) {
            const tu_instance *one =
                &side->reviewed->instances.items[side->group.chosen[i / 2].row];
            double reach = one->box[i % 2] + one->box[i % 2 + 2];
            for (int k = 0; page->scoring->comparison == TU_COMPARE_ORIENTED && k < 4; k++)
                reach = fmax(reach, ((const double *)one->source)[2 * k + i % 2]);
            size[i % 2] = fmin(fmax(size[i % 2], 1.05 * reach), 1e9);
        }
    }
    const double scale = fmin(FRAME_WIDTH / size[0], FRAME_HEIGHT / size[1]);
    return (drawing){page, scale, fmax(size[0] * scale, 1), fmax(size[1] * scale, 1)};
}

static void print_caption(const tu_page *page, int64_t index, const layer sides[2])
{
    const tu_scored_image *image = &page->scoring->images.items[index];
    const tu_outcome *outcome = &page->review->outcomes[index];
    const int64_t counts[] = {outcome->missed, outcome->invented, outcome->confused};
    static const char *const names[] = {"missed", "false", "of the wrong class"};
    tu_page_printf(page, "<figcaption><bdi>");
    if (image->key || image->id)
        tu_page_text(page, image->key ? image->key : image->id, TU_WHOLE_NAME);
    else
        tu_page_printf(page, "record %" PRId64, image->position);
    tu_page_printf(page, "</bdi>");
    for (size_t i = 0; i < TU_COUNT(counts); i++) {
        if (counts[i] > 0)
            tu_page_printf(page, "%s %s · ", tu_count_text(counts[i]).text, names[i]);
    }
    const bool is_crowded = tu_max(sides[0].group.count, sides[1].group.count) > MOST_SHAPES;
    tu_page_printf(page, "%s right%s</figcaption>", tu_count_text(outcome->right).text,
                   is_crowded ? " · not all are drawn" : "");
}

static bool print_picture(const tu_page *page, const tu_thumbnail *picture)
{
    layer sides[] = {{&page->review->truth, .is_truth = true}, {&page->review->found}};
    for (layer *side = sides; side < sides + 2; side++) {
        tu_instance_group all = side->reviewed->kept;
        side->group = tu_take_image(&all, (uint64_t)picture->image);
    }
    drawing self = start_drawing(page, picture, sides);
    tu_page_printf(page, "<figure class=\"card\"><div class=\"frame\">");
    if (picture->jpeg.data) {
        tu_page_printf(page, "<img alt=\"\" src=\"data:image/jpeg;base64,");
        print_base64(page->html, picture->jpeg);
        tu_page_printf(page, "\">");
    }
    tu_page_printf(page, "<svg viewBox=\"0 0 %.1f %.1f\">\n", self.width, self.height);
    if (!picture->jpeg.data)
        tu_page_printf(page, "<rect class=\"blank\" width=\"%.1f\" height=\"%.1f\"/>", self.width,
                       self.height);
    if (!print_layer(&self, &sides[0]) || !print_layer(&self, &sides[1]))
        return false;
    print_tags(&self, sides);
    tu_page_printf(page, "</svg></div>\n");
    print_caption(page, picture->image, sides);
    tu_page_printf(page, "</figure>\n");
    return true;
}

/* By their mistakes, and then by how little is right. Gives how many have any, or -1. */
static int64_t choose_worst(const tu_page *page, tu_thumbnail worst[MOST_PICTURES])
{
    tu_ranked *order = tu_alloc(page->scoring->images.count, sizeof *order);
    int64_t count = 0;
    for (size_t i = 0; order && i < page->scoring->images.count; i++) {
        const tu_outcome *outcome = &page->review->outcomes[i];
        const double badness = (double)tu_mistakes(outcome) + 1 / (2 + (double)outcome->right);
        if (tu_mistakes(outcome) > 0)
            order[count++] = (tu_ranked){tu_best_first(badness), (int64_t)i};
    }
    if (!order || !tu_sort_ranked(order, count))
        return -1;
    for (int64_t i = 0; i < tu_min(count, MOST_PICTURES); i++)
        worst[i].image = order[i].row;
    return count;
}

static void print_key(const tu_page *page)
{
    tu_page_printf(
        page,
        "<input type=\"checkbox\" id=\"truth\" checked> <label for=\"truth\">truth</label>\n"
        "<input type=\"checkbox\" id=\"found\" checked> <label for=\"found\">detections</label>\n"
        "<input type=\"checkbox\" id=\"right\" checked> <label for=\"right\">what is "
        "right</label>\n"
        "<ul class=\"key\"><li><i class=\"dashed\"></i>truth<li><i></i>detection"
        "<li><i class=\"missed dashed\"></i>missed<li><i class=\"false\"></i>false"
        "<li><i class=\"confused\"></i>wrong class<li><i class=\"right\"></i>right"
        "<li><i class=\"ignored dashed\"></i>need not be found</ul>\n");
}

bool tu_page_pictures(const tu_page *page)
{
    tu_thumbnail worst[MOST_PICTURES];
    const int64_t count = choose_worst(page, worst);
    const int64_t shown = tu_min(count, MOST_PICTURES);
    if (count < 0 || !tu_scoring_find_thumbnails(page->scoring, worst, (size_t)shown))
        return false;
    int64_t blanks = 0;
    for (int64_t i = 0; i < shown; i++)
        blanks += !worst[i].jpeg.data;
    tu_page_printf(page, "<section id=\"pictures\"><h2>Worst pictures</h2>\n<p>");
    tu_page_kept(page);
    tu_page_printf(page, " Mistakes are in %s of %s pictures%s.%s</p>\n", tu_count_text(count).text,
                   tu_count_text((int64_t)page->scoring->images.count).text,
                   shown < count ? "; these have the most" : "",
                   blanks
                       ? " A blank stands for a picture that was not found; <code>--images</code> "
                         "names their folder."
                       : "");
    if (shown > 0)
        print_key(page);
    tu_page_printf(page, "<div class=\"gallery\">\n");
    for (int64_t i = 0; i < shown; i++) {
        if (!print_picture(page, &worst[i]))
            return false;
    }
    tu_page_printf(page, "</div></section>\n");
    return true;
}
