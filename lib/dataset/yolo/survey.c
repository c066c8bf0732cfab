/* What a dataset's lines hold. One line seldom tells: seven numbers are a triangle, or a box with
 * a score and a track. So all are counted by their length and by how they end. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/threads.h"
#include "dataset/write/writer.h"
#include "dataset/yolo/labels.h"
#include "io/text_file.h"
#include "op/box/oriented.h"

enum {
    MOST_KEYPOINTS = 1 << 16,
    MOST_UNNAMED_CLASSES = 1 << 16, /* Every smaller number becomes a class too. */
    FILES_PER_TASK = 64,
    BOX_LINE = 5,
    QUAD_LINE = 9,
    HUMAN_KEYPOINTS = 17,
    MOST_VALUES = 128, /* Longer lines are taken for polygons. */
};

/* Lines with nothing after the object; with one number after a box or pose, or after a polygon; and
 * with two or none. */
typedef enum { BARE, ONE_MORE, EVEN, ODD, LINE_KINDS } line_kind;

/* A last number: 0.5, 87.5, 7, 1.0, 1, and a 1 that follows a fraction. 0 counts as 1 does. */
typedef enum { FRACTION, LARGE, WHOLE, REAL_ONE, ONE, FRACTION_AND_ONE, ENDINGS } ending;

typedef struct {
    int64_t lines[LINE_KINDS][ENDINGS];
    int64_t with_corners[QUAD_LINE + 4]; /* By their length; the last has all longer ones. */
    int64_t parallelograms[3];           /* By how much longer than QUAD_LINE they are. */
    int64_t like_poses[2];               /* With two numbers for each keypoint, and three. */
    int64_t shortest;
    int64_t longest;
    int64_t classes;
} tally;

typedef struct {
    const tu_samples *samples;
    const tu_yolo_form *form;
    tally *tallies;
} survey;

const char *tu_yolo_task_name(tu_yolo_task task)
{
    static const char *const names[] = {"detect", "segment", "obb", "pose"};
    return names[task];
}

static bool read_keypoints(const tu_tree *given, tu_yolo_keypoints *shape)
{
    return (given->count == 2 && tu_tree_int(given + 1, "kpt_shape", &shape->count) &&
            tu_tree_int(given + 2, "kpt_shape", &shape->numbers) && shape->count >= 1 &&
            shape->count <= MOST_KEYPOINTS && shape->numbers >= 2 && shape->numbers <= 3) ||
           tu_fail("line %u: kpt_shape is not a count followed by 2 or 3", given->line);
}

static bool read_columns(const tu_tree *given, tu_yolo_form *form)
{
    form->has_scores = given->count > 0 && strcmp(given[1].text, "score") == 0;
    form->has_tracks = given->count > 0 && strcmp(given[given->span - 1].text, "track") == 0;
    return (given->kind == TU_TREE_LIST &&
            given->count == (size_t)form->has_scores + form->has_tracks) ||
           tu_fail("line %u: extra_columns is not [], [score], [track] or [score, track]",
                   given->line);
}

bool tu_yolo_read_form(const tu_tree *map, tu_yolo_form *form)
{
    const char *name = tu_tree_text(map, "task");
    const int task = name ? tu_choice_index(TU_YOLO_TASKS, name) : -1;
    const tu_tree *shape = tu_tree_get(map, "kpt_shape");
    const tu_tree *columns = tu_tree_get(map, "extra_columns");
    *form = (tu_yolo_form){
        .is_described = map, .declares_task = shape || task >= 0, .declares_columns = columns};
    if (shape)
        form->task = TU_YOLO_POSE;
    else if (task >= 0 && task != TU_YOLO_POSE)
        form->task = (tu_yolo_task)task;
    return (!shape || read_keypoints(shape, &form->keypoints)) &&
           (!columns || read_columns(columns, form));
}

static ending ending_of(const tu_yolo_words *words)
{
    const char *word = words->items[words->count - 1];
    double last = 0;
    double before = 0;
    if (!tu_field_real(word, "", &last) || last != floor(last))
        return fabs(last) > 1 ? LARGE : FRACTION;
    if (last != 0 && last != 1)
        return WHOLE;
    if (strchr(word, '.'))
        return REAL_ONE;
    return last == 1 && tu_field_real(words->items[words->count - 2], "", &before) &&
                   before != floor(before)
               ? FRACTION_AND_ONE
               : ONE;
}

static double side_of(const double *from, const double *to, const double *point)
{
    return (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0]);
}

static bool crosses_itself(const double *corners, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const double *a = corners + 2 * i;
        for (size_t k = i + 2; k < count; k++) {
            const double *b = corners + 2 * k;
            const double *c = corners + 2 * ((k + 1) % count);
            if (side_of(a, a + 2, b) * side_of(a, a + 2, c) < 0 &&
                side_of(b, c, a) * side_of(b, c, a + 2) < 0)
                return true;
        }
    }
    return false;
}

/* Whether the numbers are a box and then points that lie near it, but for the unsure ones. */
static bool is_like_pose(const double *values, size_t count, size_t numbers)
{
    for (const double *point = values + 4; point + numbers <= values + count; point += numbers) {
        const bool is_sure = (numbers == 2 || point[2] >= .5) && (point[0] > 0 || point[1] > 0);
        if (is_sure &&
            (fabs(point[0] - values[0]) > values[2] || fabs(point[1] - values[1]) > values[3]))
            return false;
    }
    return true;
}

/* Keypoints are all of one length, so few lines of a set of polygons need parsing. */
static void count_shape(const tu_yolo_words *words, tally *self)
{
    const size_t count = words->count - 1;
    const size_t extra = words->count - QUAD_LINE;
    const bool may_be_quad = words->count >= QUAD_LINE && extra < TU_COUNT(self->parallelograms);
    const bool may_be_pose =
        count > QUAD_LINE && count < MOST_VALUES && self->longest - self->shortest <= 1;
    self->with_corners[tu_min((int64_t)words->count, TU_COUNT(self->with_corners) - 1)]++;
    if (!may_be_quad && !may_be_pose)
        return;
    double values[MOST_VALUES] = {0};
    for (size_t i = 0; i < count; i++) {
        if (!tu_field_real(words->items[i + 1], "", &values[i]))
            return;
    }
    if (may_be_quad)
        self->parallelograms[extra] += tu_is_nearly_parallelogram(values);
    const bool may_be_tracked = count % 2 == 0 && values[count - 1] >= 1;
    const bool are_pairs = is_like_pose(values, count - 2, 2);
    const bool are_triples = is_like_pose(values, count, 3);
    if (may_be_pose && (are_pairs || are_triples) &&
        crosses_itself(values, count / 2 - may_be_tracked)) {
        self->like_poses[0] += are_pairs;
        self->like_poses[1] += are_triples;
    }
}

static void count_line(const tu_yolo_form *form, const tu_yolo_words *words, tally *self)
{
    const int64_t length = (int64_t)words->count;
    const int64_t pose = BOX_LINE + form->keypoints.count * form->keypoints.numbers;
    const int64_t more = length - (length >= pose ? pose : BOX_LINE);
    double number = 0;
    if (length == 0 || !tu_field_real(words->items[0], "", &number))
        return;
    if (number >= 0 && number < MOST_UNNAMED_CLASSES)
        self->classes = tu_max(self->classes, (int64_t)number + 1);
    if (more < 0 || (more > 2 && pose > BOX_LINE))
        return;
    self->shortest = self->longest ? tu_min(self->shortest, length) : length;
    self->longest = tu_max(self->longest, length);
    const line_kind kind = more < 2 ? (line_kind)more : more % 2 ? EVEN : ODD;
    self->lines[kind][kind == BARE ? FRACTION : ending_of(words)]++;
    if (more >= 2 && pose == BOX_LINE)
        count_shape(words, self);
}

static bool count_files(void *context, tu_range files)
{
    const survey *self = context;
    tu_yolo_words *words = tu_alloc(1, sizeof *words);
    if (!words || !tu_array_scoped(words))
        return false;
    for (int64_t i = files.begin; i < files.end; i++) {
        TU_SCOPE;
        const char *path = self->samples->items[i].annotation;
        char *text = path ? tu_read_text(path) : NULL;
        for (char *line = NULL; (line = tu_next_line(&text));) {
            if (!tu_yolo_split_line(line, words))
                return false;
            count_line(self->form, words, &self->tallies[files.begin / FILES_PER_TASK]);
        }
    }
    return true;
}

static void add_counts(int64_t *sums, const int64_t *counts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += counts[i];
}

static void add_tally(tally *all, const tally *some)
{
    for (int kind = 0; kind < LINE_KINDS; kind++)
        add_counts(all->lines[kind], some->lines[kind], ENDINGS);
    add_counts(all->with_corners, some->with_corners, TU_COUNT(all->with_corners));
    add_counts(all->parallelograms, some->parallelograms, TU_COUNT(all->parallelograms));
    add_counts(all->like_poses, some->like_poses, TU_COUNT(all->like_poses));
    if (some->longest)
        all->shortest = all->longest ? tu_min(all->shortest, some->shortest) : some->shortest;
    all->longest = tu_max(all->longest, some->longest);
    all->classes = tu_max(all->classes, some->classes);
}

static int64_t sum(const int64_t *counts, size_t count)
{
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += counts[i];
    return total;
}

static bool count_all(const tu_samples *samples, const tu_yolo_form *form, tally *all)
{
    TU_SCOPE;
    const size_t tasks = samples->count / FILES_PER_TASK + 1;
    survey self = {samples, form, tu_alloc(tasks, sizeof(tally))};
    if (!self.tallies ||
        !tu_parallel_ranges((int64_t)samples->count, FILES_PER_TASK, count_files, &self))
        return false;
    *all = (tally){0};
    for (size_t i = 0; i < tasks; i++)
        add_tally(all, &self.tallies[i]);
    return true;
}

static void settle_one_column(const tally *all, tu_yolo_form *form)
{
    int64_t ends[ENDINGS] = {0};
    const int64_t *even = all->lines[EVEN];
    add_counts(ends, all->lines[ONE_MORE], ENDINGS);
    /* Among plain lines, a polygon that has a fraction too many is damaged. */
    if (sum(all->lines[BARE], ENDINGS) + sum(all->lines[ODD], ENDINGS) == 0 ||
        (even[WHOLE] > 0 && even[FRACTION] == 0))
        add_counts(ends, even, ENDINGS);
    form->has_tracks = ends[WHOLE] && !ends[FRACTION] && !ends[LARGE];
    form->has_scores = ends[LARGE] || (!ends[WHOLE] && (ends[FRACTION] || ends[REAL_ONE]));
    if (!form->has_scores && !form->has_tracks && sum(ends, ENDINGS) > 0)
        form->doubt = "its last number may be a score or a track, so the SOURCE needs a YAML file "
                      "with extra_columns: [score] or [track]";
}

static void settle_columns(const tally *all, tu_yolo_form *form)
{
    const int64_t *odd = all->lines[ODD];
    const int64_t count = sum(odd, ENDINGS);
    /* A tracker that follows one object ends every line with 1; polygons seldom all do. */
    const bool has_one_track = count > 0 && odd[FRACTION_AND_ONE] == count &&
                               !form->declares_task &&
                               (all->longest == BOX_LINE + 2 || !form->is_described);
    if (count > 0 && (form->task == TU_YOLO_POSE || (odd[WHOLE] && !odd[FRACTION] && !odd[LARGE])))
        form->has_scores = form->has_tracks = true;
    else if (has_one_track)
        form->doubt = "its last two numbers may be a corner, or a score and a track, so the SOURCE "
                      "needs a YAML file with extra_columns: [] or [score, track]";
    else
        settle_one_column(all, form);
}

/* Lines tell more than a declared task that cannot hold them. */
static void settle_task(const tally *all, tu_yolo_form *form)
{
    const bool has_two = form->has_scores && form->has_tracks;
    const int64_t outlines = sum(all->with_corners, TU_COUNT(all->with_corners)) -
                             (has_two ? all->with_corners[BOX_LINE + 2] : 0);
    const int64_t quads = sum(all->with_corners + QUAD_LINE, 2 + (size_t)has_two);
    if (outlines > quads)
        form->task = TU_YOLO_SEGMENT;
    else if (outlines > 0 && form->task == TU_YOLO_DETECT)
        form->task = 2 * sum(all->parallelograms, 2 + (size_t)has_two) > quads ? TU_YOLO_OBB
                                                                               : TU_YOLO_SEGMENT;
}

/* The kpt_shape that the lines seem to have, if as polygons they would be tangled. */
static tu_yolo_keypoints likely_keypoints(const tally *all)
{
    const int64_t count = sum(all->with_corners, TU_COUNT(all->with_corners));
    for (int64_t numbers = 3; numbers >= 2 && all->longest - all->shortest <= 1; numbers--) {
        if (2 * all->like_poses[numbers - 2] > count)
            return (tu_yolo_keypoints){(all->shortest - BOX_LINE) / numbers, numbers};
    }
    return (tu_yolo_keypoints){0};
}

bool tu_yolo_survey(const tu_samples *samples, tu_yolo_form *form)
{
    tally all;
    if (!count_all(samples, form, &all))
        return false;
    const tu_yolo_keypoints likely = likely_keypoints(&all);
    /* Saved predictions have no YAML file, and these are the keypoints of the ready-made models. */
    if (!form->declares_task && likely.count == HUMAN_KEYPOINTS && likely.numbers == 3) {
        form->task = TU_YOLO_POSE;
        form->keypoints = likely;
        return tu_yolo_survey(samples, form);
    }
    form->has_lines = all.longest > 0;
    form->classes = all.classes;
    if (!form->declares_columns)
        settle_columns(&all, form);
    const tu_yolo_task declared = form->task;
    const bool is_in_doubt = likely.count > 0 && !tu_yolo_has_outlines(declared);
    settle_task(&all, form);
    form->declares_task &= form->task == declared;
    if (is_in_doubt)
        form->doubt = tu_sprintf(
            "it may be a polygon or have keypoints, so the SOURCE needs a YAML file with "
            "task: segment, or kpt_shape: [%" PRId64 ", %" PRId64 "]",
            likely.count, likely.numbers);
    return !is_in_doubt || form->doubt;
}
