#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/loading.h"
#include "dataset/text_file.h"
#include "dataset/yolo.h"
#include "op/mask/rle.h"

/* An edge this far outside the picture is a matter of rounding; a value that large is pixels. */
static const double HAIR = .01;
static const double NO_FRACTION = 2;

typedef enum { BOX, SCORED_BOX, POSE, SCORED_POSE, POLYGON } row_form;

typedef struct {
    row_form form;
    size_t first; /* Among the numbers; it is the class. */
    size_t count;
} row;

typedef struct {
    const tu_loading *loading;
    const tu_yolo_keypoints *keypoints;
    TU_ARRAY(double) numbers;
    TU_ARRAY(row) rows;
    bool has_scores;
} labels;

/* Beside blanks, a comma inside a number is its decimal mark; else commas separate. */
static bool split_numbers(labels *self, char *line)
{
    const bool has_blanks = strpbrk(line, " \t");
    for (char *comma = line; (comma = strchr(comma, ','));)
        *comma = (char)(has_blanks && comma[1] >= '0' && comma[1] <= '9' ? '.' : ' ');
    for (const char *word = NULL; (word = strsep(&line, " \t"));) {
        double number = 0;
        if (*word &&
            (!tu_field_real(word, "a value", &number) || !tu_array_push(&self->numbers, number)))
            return false;
    }
    return true;
}

/* Whether a box is followed by triples that end in a visibility. A polygon may touch 0 and 1 in
 * just those places, but it neither reaches 2 nor stays at the origin. */
static bool has_keypoints(const labels *self, const row *entry)
{
    if (entry->count < 8 || (entry->count - 5) % 3 == 2)
        return false;
    const double *values = self->numbers.items + entry->first;
    bool is_visible = false;
    bool is_blank = true;
    for (size_t i = 7; i < entry->count; i += 3) {
        if (values[i] != 0 && values[i] != 1 && values[i] != 2)
            return false;
        is_visible |= values[i] == 2;
        is_blank &= values[i - 2] == 0 && values[i - 1] == 0 && values[i] == 0;
    }
    return is_visible || (is_blank && entry->count > 10);
}

static bool classify(const labels *self, row *entry)
{
    const size_t pose = 5 + (size_t)(self->keypoints->count * self->keypoints->numbers);
    if (entry->count == 5 || entry->count == 6)
        entry->form = entry->count == 5 ? BOX : SCORED_BOX;
    else if (entry->count == pose || entry->count == pose + 1)
        entry->form = entry->count == pose ? POSE : SCORED_POSE;
    else if (pose == 5 && has_keypoints(self, entry))
        return tu_fail("it has keypoints, so the SOURCE needs a YAML file with kpt_shape: [%zu, 3]",
                       (entry->count - 5) / 3);
    else if (pose == 5 && entry->count > 6 && entry->count % 2 == 1)
        entry->form = POLYGON;
    else
        return tu_fail("it has %zu numbers, not a class and %s", entry->count,
                       pose == 5 ? "a box or a polygon" : "a box with the keypoints of kpt_shape");
    return true;
}

static bool check_row(const labels *self, const row *entry)
{
    const double *values = self->numbers.items + entry->first;
    const size_t classes = self->loading->dataset->classes->list.count;
    if (values[0] != floor(values[0]) || values[0] < 0 || values[0] >= (double)classes)
        return tu_fail("there is no class %g among the %zu that are named", values[0], classes);
    for (size_t i = 1; i < (entry->form == POLYGON ? entry->count : 5); i++) {
        if (fabs(values[i]) > NO_FRACTION)
            return tu_fail("%g is no fraction of the picture's size, as YOLO's numbers are",
                           values[i]);
    }
    if (entry->form != POLYGON && (values[3] < -HAIR || values[4] < -HAIR))
        return tu_fail("the box has a negative size");
    return true;
}

static bool parse(labels *self, char *text)
{
    size_t number = 0;
    for (char *line = NULL; (line = tu_next_line(&text));) {
        number++;
        if (!*line || *line == '#')
            continue;
        row entry = {.first = self->numbers.count};
        const bool is_split = split_numbers(self, line);
        entry.count = self->numbers.count - entry.first;
        if (!is_split || !classify(self, &entry) || !check_row(self, &entry) ||
            !tu_array_push(&self->rows, entry))
            return tu_fail_in("line %zu", number);
        self->has_scores |= entry.form == SCORED_BOX || entry.form == SCORED_POSE;
    }
    return true;
}

static double extent(const labels *self, size_t axis)
{
    return (double)(axis % 2 ? self->loading->height : self->loading->width);
}

/* A millionth of a pixel is noise from the decimals. */
static float to_pixels(double fraction, double size)
{
    if (fraction > -HAIR && fraction < 1 + HAIR)
        fraction = fmin(fmax(fraction, 0), 1);
    return (float)(round(fraction * size * 1e6) / 1e6);
}

static void find_box(const labels *self, const row *entry, float *box)
{
    const double *values = self->numbers.items + entry->first + 1;
    for (size_t axis = 0; axis < 2; axis++) {
        const double half = entry->form == POLYGON ? 0 : fmax(values[axis + 2], 0) / 2;
        double low = values[axis] - half;
        double high = values[axis] + half;
        for (size_t i = axis; entry->form == POLYGON && i < entry->count - 1; i += 2) {
            low = fmin(low, values[i]);
            high = fmax(high, values[i]);
        }
        box[axis] = to_pixels(low, extent(self, axis));
        box[axis + 2] = to_pixels(high, extent(self, axis));
    }
}

static bool add_boxes(const labels *self)
{
    const int64_t count = (int64_t)self->rows.count;
    tu_record *record = self->loading->record;
    float *boxes = tu_add_zeros(record, "boxes", TU_F32, TU_SHAPE(count, 4));
    int64_t *classes = tu_add_zeros(record, "labels", TU_I64, TU_SHAPE(count));
    float *scores =
        self->has_scores ? tu_add_zeros(record, "scores", TU_F32, TU_SHAPE(count)) : NULL;
    if (!boxes || !classes || (self->has_scores && !scores))
        return false;
    for (int64_t i = 0; i < count; i++) {
        const row *entry = &self->rows.items[i];
        const double *values = self->numbers.items + entry->first;
        const bool is_scored = entry->form == SCORED_BOX || entry->form == SCORED_POSE;
        find_box(self, entry, boxes + 4 * i);
        classes[i] = (int64_t)values[0];
        if (scores)
            scores[i] = is_scored ? (float)values[entry->count - 1] : 1;
    }
    return true;
}

/* An object that has no polygon gets its box, filled. */
static bool paint_mask(const labels *self, const row *entry, uint8_t *pixels)
{
    static const int box_corners[] = {0, 1, 2, 1, 2, 3, 0, 3};
    TU_SCOPE;
    const double *values = self->numbers.items + entry->first + 1;
    const size_t count = entry->form == POLYGON ? entry->count - 1 : TU_COUNT(box_corners);
    int32_t *corners = tu_alloc(count, sizeof *corners);
    float box[4];
    find_box(self, entry, box);
    for (size_t i = 0; corners && i < count; i++) {
        if (!tu_rle_snap(entry->form == POLYGON ? values[i] * extent(self, i) : box[box_corners[i]],
                         &corners[i]))
            return false;
    }
    tu_rle mask;
    if (!corners || !tu_rle_from_polygon(corners, count / 2, self->loading->height,
                                         self->loading->width, &mask))
        return false;
    tu_rle_paint(&mask, pixels);
    return true;
}

static bool add_masks(const labels *self)
{
    const tu_loading *loading = self->loading;
    const int64_t count = (int64_t)self->rows.count;
    uint8_t *masks = tu_add_zeros(loading->record, "masks", TU_U8,
                                  TU_SHAPE(count, loading->height, loading->width));
    for (int64_t i = 0; masks && i < count; i++) {
        if (!paint_mask(self, &self->rows.items[i], masks + i * loading->height * loading->width))
            return false;
    }
    return masks;
}

static bool add_keypoints(const labels *self)
{
    enum { VISIBLE = 2 };
    const tu_yolo_keypoints *shape = self->keypoints;
    const int64_t count = (int64_t)self->rows.count;
    float *points =
        tu_add_zeros(self->loading->record, "keypoints", TU_F32, TU_SHAPE(count, shape->count, 3));
    for (int64_t i = 0; points && i < count; i++) {
        const row *entry = &self->rows.items[i];
        for (int64_t k = 0; entry->count > 6 && k < shape->count; k++) {
            const double *given = self->numbers.items + entry->first + 5 + k * shape->numbers;
            float *point = points + 3 * (i * shape->count + k);
            point[0] = to_pixels(given[0], extent(self, 0));
            point[1] = to_pixels(given[1], extent(self, 1));
            point[2] = shape->numbers == 3 ? (float)given[2]
                                           : (float)(given[0] > 0 || given[1] > 0 ? VISIBLE : 0);
        }
    }
    return points;
}

bool tu_yolo_load_labels(const tu_loading *loading, const tu_yolo_keypoints *keypoints)
{
    const char *path = loading->sample->annotation;
    labels *self = tu_alloc(1, sizeof *self);
    if (!self || !tu_array_scoped(&self->numbers) || !tu_array_scoped(&self->rows))
        return false;
    self->loading = loading;
    self->keypoints = keypoints;
    char *text = path ? tu_read_text(path) : NULL;
    if (path && !text)
        return false;
    if (!parse(self, text))
        return tu_fail_in("%s", path);
    if (self->rows.count > 0 && loading->height <= 0)
        return tu_fail("%s needs its picture's size, but the picture is missing", path);
    return add_boxes(self) && (!loading->dataset->options->masks || add_masks(self)) &&
           (keypoints->count == 0 || add_keypoints(self));
}

bool tu_yolo_is_label_text(char *text)
{
    TU_SCOPE;
    labels *self = tu_alloc(1, sizeof *self);
    char *line = tu_next_line(&text);
    if (!self || !line || !tu_array_scoped(&self->numbers) || !split_numbers(self, line) ||
        self->numbers.count < 5)
        return false;
    const double *values = self->numbers.items;
    bool fits = values[0] >= 0 && values[0] == floor(values[0]);
    for (size_t i = 1; i < 5; i++)
        fits &= fabs(values[i]) <= 1 + HAIR;
    return fits;
}

int64_t tu_yolo_count_classes(const char *path)
{
    /* Every smaller number becomes a class too, so a stray number must not count. */
    enum { MOST_UNNAMED_CLASSES = 1 << 16 };
    TU_SCOPE;
    char *text = tu_read_text(path);
    int64_t count = 0;
    for (const char *line = NULL; (line = tu_next_line(&text));) {
        char *end = NULL;
        const int64_t number = strtoll(line, &end, 10);
        if (end > line && number < MOST_UNNAMED_CLASSES)
            count = tu_max(count, number + 1);
    }
    return count;
}
