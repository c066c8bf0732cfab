#include "dataset/yolo/labels.h"

#include <math.h>
#include <string.h>

#include "dataset/read/loading.h"
#include "io/text_file.h"
#include "op/mask/outlines.h"

/* An edge this far outside the picture is a matter of rounding; a value that large is pixels. */
static const double HAIR = .01;
static const double NO_FRACTION = 2;

typedef enum { BOX, POSE, POLYGON } row_shape;

typedef struct {
    row_shape shape;
    size_t first; /* Among the numbers; it is the class. */
    size_t count;
    size_t extra; /* How many more follow: the score and the track. */
} row;

typedef struct {
    const tu_loading *loading;
    const tu_yolo_form *form;
    tu_yolo_words words;
    TU_ARRAY(double) numbers;
    TU_ARRAY(row) rows;
} labels;

static labels *labels_new(const tu_loading *loading, const tu_yolo_form *form)
{
    labels *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (labels){loading, form};
    return tu_array_scoped(&self->words) && tu_array_scoped(&self->numbers) &&
                   tu_array_scoped(&self->rows)
               ? self
               : NULL;
}

/* Beside blanks, a comma inside a number is its decimal mark; else commas separate. */
bool tu_yolo_split_line(char *line, tu_yolo_words *words)
{
    const bool has_blanks = strpbrk(line, " \t");
    words->count = 0;
    for (char *comma = line; (comma = strchr(comma, ','));)
        *comma = (char)(has_blanks && comma[1] >= '0' && comma[1] <= '9' ? '.' : ' ');
    for (char *at = line; *at; at++) {
        if (*at == ' ' || *at == '\t')
            *at = '\0';
        else if ((at == line || !at[-1]) && !tu_array_push(words, at))
            return false;
    }
    return true;
}

static bool split_numbers(labels *self, char *line)
{
    if (!tu_yolo_split_line(line, &self->words))
        return false;
    for (size_t i = 0; i < self->words.count; i++) {
        double number = 0;
        if (!tu_field_real(self->words.items[i], "a value", &number) ||
            !tu_array_push(&self->numbers, number))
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

static bool take_shape(row *entry, row_shape shape, size_t count)
{
    *entry = (row){shape, entry->first, count, entry->count - count};
    return true;
}

static bool classify(const labels *self, row *entry)
{
    const tu_yolo_form *form = self->form;
    const size_t count = entry->count;
    const size_t columns = (size_t)form->has_scores + form->has_tracks;
    const size_t pose = 5 + (size_t)(form->keypoints.count * form->keypoints.numbers);
    const bool is_outlined = form->declares_task && tu_yolo_has_outlines(form->task);
    if (pose == 5 && !is_outlined && has_keypoints(self, entry))
        return tu_fail("it has keypoints, so the SOURCE needs a YAML file with kpt_shape: [%zu, 3]",
                       (count - 5) / 3);
    if (form->doubt && count > 5 && count != pose)
        return tu_fail("%s", form->doubt);
    if (count >= pose && count <= pose + columns)
        return take_shape(entry, pose > 5 ? POSE : BOX, pose);
    if (count >= 5 && count <= 5 + columns)
        return take_shape(entry, BOX, 5);
    if (pose == 5 && count > 6 && (count % 2 || columns))
        return take_shape(entry, POLYGON, count - (count % 2 ? columns / 2 * 2 : 1));
    return tu_fail("it has %zu numbers, not a class and %s", count,
                   pose == 5 ? "a box or a polygon" : "a box with the keypoints of kpt_shape");
}

/* -1 if it has none. */
static double track_of(const labels *self, const row *entry)
{
    const bool is_tracked = self->form->has_tracks && entry->extra > self->form->has_scores;
    return is_tracked ? self->numbers.items[entry->first + entry->count + entry->extra - 1] : -1;
}

static bool check_row(const labels *self, const row *entry)
{
    const double *values = self->numbers.items + entry->first;
    const size_t classes = self->loading->dataset->classes->list.count;
    if (values[0] != floor(values[0]) || values[0] < 0 || values[0] >= (double)classes)
        return tu_fail("there is no class %g among the %zu that are named", values[0], classes);
    for (size_t i = 1; i < (entry->shape == POLYGON ? entry->count : 5); i++) {
        if (fabs(values[i]) > NO_FRACTION)
            return tu_fail("%g is no fraction of the picture's size, as YOLO's numbers are",
                           values[i]);
    }
    if (entry->shape != POLYGON && (values[3] < -HAIR || values[4] < -HAIR))
        return tu_fail("the box has a negative size");
    const double track = track_of(self, entry);
    return (track == floor(track) && fabs(track) <= 0x1p53) ||
           tu_fail("%g is no number of a track", track);
}

static bool parse(labels *self, char *text)
{
    size_t number = 0;
    for (char *line = NULL; (line = tu_next_line(&text));) {
        number++;
        if (!*line || *line == '#')
            continue;
        const size_t first = self->numbers.count;
        const bool is_split = split_numbers(self, line);
        row entry = {.first = first, .count = self->numbers.count - first};
        if (!is_split || !classify(self, &entry) || !check_row(self, &entry) ||
            !tu_array_push(&self->rows, entry))
            return tu_fail_in("line %zu", number);
    }
    return true;
}

static double extent(const labels *self, size_t axis)
{
    return (double)(axis % 2 ? self->loading->height : self->loading->width);
}

/* A millionth of a pixel is noise from the decimals. */
static double scaled(double fraction, double size)
{
    return round(fraction * size * 1e6) / 1e6;
}

static float to_pixels(double fraction, double size)
{
    if (fraction > -HAIR && fraction < 1 + HAIR)
        fraction = fmin(fmax(fraction, 0), 1);
    return (float)scaled(fraction, size);
}

static void find_box(const labels *self, const row *entry, float *box)
{
    const double *values = self->numbers.items + entry->first + 1;
    for (size_t axis = 0; axis < 2; axis++) {
        const double half = entry->shape == POLYGON ? 0 : fmax(values[axis + 2], 0) / 2;
        double low = values[axis] - half;
        double high = values[axis] + half;
        for (size_t i = axis; entry->shape == POLYGON && i < entry->count - 1; i += 2) {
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
    for (int64_t i = 0; boxes && classes && i < count; i++) {
        find_box(self, &self->rows.items[i], boxes + 4 * i);
        classes[i] = (int64_t)self->numbers.items[self->rows.items[i].first];
    }
    return boxes && classes;
}

static bool add_scores(const labels *self)
{
    float *scores =
        tu_add_zeros(self->loading->record, "scores", TU_F32, TU_SHAPE((int64_t)self->rows.count));
    for (size_t i = 0; scores && i < self->rows.count; i++) {
        const row *entry = &self->rows.items[i];
        scores[i] = entry->extra ? (float)self->numbers.items[entry->first + entry->count] : 1;
    }
    return scores;
}

static bool add_tracks(const labels *self)
{
    int64_t *tracks =
        tu_add_zeros(self->loading->record, TU_TRACKS, TU_I64, TU_SHAPE((int64_t)self->rows.count));
    for (size_t i = 0; tracks && i < self->rows.count; i++)
        tracks[i] = (int64_t)track_of(self, &self->rows.items[i]);
    return tracks;
}

static const tu_outline *find_outlines(const labels *self)
{
    tu_outline *outlines = tu_alloc(self->rows.count, sizeof *outlines);
    tu_polygon *polygons = tu_alloc(self->rows.count, sizeof *polygons);
    double *corners = tu_alloc(self->numbers.count, sizeof *corners);
    if (!outlines || !polygons || !corners)
        return NULL;
    for (size_t i = 0; i < self->rows.count; i++) {
        const row *entry = &self->rows.items[i];
        const size_t first = entry->first + 1;
        if (entry->shape != POLYGON)
            continue;
        for (size_t k = 0; k < entry->count - 1; k++)
            corners[first + k] = scaled(self->numbers.items[first + k], extent(self, k));
        polygons[i] = (tu_polygon){corners + first, entry->count / 2};
        outlines[i] = (tu_outline){&polygons[i], 1};
    }
    return outlines;
}

static bool add_outlines(const labels *self)
{
    if (!tu_yolo_has_outlines(self->form->task))
        return true;
    const tu_outline *outlines = find_outlines(self);
    return outlines && tu_set_polygons(self->loading->record, outlines, (int64_t)self->rows.count);
}

/* Where there is no visibility, Ultralytics marks a missing point by a negative number, and other
 * programs by zeros. */
static bool is_missing(const double *point)
{
    return point[0] < 0 || point[1] < 0 || (point[0] == 0 && point[1] == 0);
}

static bool add_keypoints(const labels *self)
{
    enum { VISIBLE = 2 };
    const tu_yolo_keypoints *shape = &self->form->keypoints;
    const int64_t count = (int64_t)self->rows.count;
    float *points =
        tu_add_zeros(self->loading->record, "keypoints", TU_F32, TU_SHAPE(count, shape->count, 3));
    for (int64_t i = 0; points && i < count; i++) {
        const row *entry = &self->rows.items[i];
        for (int64_t k = 0; entry->shape == POSE && k < shape->count; k++) {
            const double *given = self->numbers.items + entry->first + 5 + k * shape->numbers;
            float *point = points + 3 * (i * shape->count + k);
            if (shape->numbers == 2 && is_missing(given))
                continue;
            point[0] = to_pixels(given[0], extent(self, 0));
            point[1] = to_pixels(given[1], extent(self, 1));
            point[2] = shape->numbers == 3 ? (float)given[2] : VISIBLE;
        }
    }
    return points;
}

bool tu_yolo_load_labels(const tu_loading *loading, const tu_yolo_form *form)
{
    const char *path = loading->sample->annotation;
    labels *self = labels_new(loading, form);
    char *text = path ? tu_read_text(path) : NULL;
    if (!self || (path && !text))
        return false;
    if (!parse(self, text))
        return tu_fail_in("%s", path);
    return add_boxes(self) && (!form->has_scores || add_scores(self)) &&
           (!form->has_tracks || add_tracks(self)) && add_outlines(self) &&
           (form->task != TU_YOLO_POSE || add_keypoints(self));
}

bool tu_yolo_is_label_text(char *text)
{
    TU_SCOPE;
    labels *self = labels_new(NULL, NULL);
    char *line = tu_next_line(&text);
    if (!self || !line || !split_numbers(self, line) || self->numbers.count < 5)
        return false;
    const double *values = self->numbers.items;
    bool fits = values[0] >= 0 && values[0] == floor(values[0]);
    for (size_t i = 1; i < 5; i++)
        fits &= fabs(values[i]) <= 1 + HAIR;
    return fits;
}
