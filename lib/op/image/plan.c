#include "op/image/plan.h"

#include <float.h>
#include <string.h>

#define MOST_PIXELS 1e8

enum { MOST_MARGIN = 2, MOST_STREAK = 1000, MOST_TILES = 64 };

typedef struct {
    const char *name;
    const char *counts; /* How many values it may take, as digits. */
    double least;
    double most;
    bool is_whole;
    const char *usual; /* Stands in for the values that are left out, if any may be. */
} step_form;

static const step_form forms[] = {
    [TU_STEP_RESIZE] = {"resize", "12", 1, MOST_PIXELS, true},
    [TU_STEP_RESIZE_SHORT] = {"resize-short", "1", 1, MOST_PIXELS, true},
    [TU_STEP_LETTERBOX] = {"letterbox", "12", 1, MOST_PIXELS, true},
    [TU_STEP_CROP] = {"crop", "12", 1, MOST_PIXELS, true},
    [TU_STEP_CENTER_CROP] = {"center-crop", "12", 1, MOST_PIXELS, true},
    [TU_STEP_CROP_AT] = {"crop-at", "4", 0, MOST_PIXELS, true},
    [TU_STEP_RESIZED_CROP] = {"resized-crop", "12", 1, MOST_PIXELS, true},
    [TU_STEP_CROP_BOXES] = {"crop-boxes", "1", 0, INFINITY, .usual = "0"},
    [TU_STEP_PAD] = {"pad", "124", 0, MOST_PIXELS, true},
    [TU_STEP_HFLIP] = {"hflip"},
    [TU_STEP_VFLIP] = {"vflip"},
    [TU_STEP_ROT90] = {"rot90", "1", -1e6, 1e6, true},
    [TU_STEP_ROTATE] = {"rotate", "1", -1e6, 1e6},
    [TU_STEP_ZOOM] = {"zoom", "12", 1e-4, 1e4},
    [TU_STEP_TRANSLATE] = {"translate", "12", -MOST_PIXELS, MOST_PIXELS},
    [TU_STEP_SHEAR] = {"shear", "12", -89, 89},
    [TU_STEP_PERSPECTIVE] = {"perspective", "1", 0, 1, .usual = ".5"},
    [TU_STEP_ELASTIC] = {"elastic", "12", 0, MOST_PIXELS, .usual = "4"},
    [TU_STEP_BRIGHTNESS] = {"brightness", "1", -FLT_MAX, FLT_MAX},
    [TU_STEP_GAIN] = {"gain", "1", -FLT_MAX, FLT_MAX},
    [TU_STEP_CONTRAST] = {"contrast", "1", -FLT_MAX, FLT_MAX},
    [TU_STEP_SATURATION] = {"saturation", "1", 0, FLT_MAX},
    [TU_STEP_HUE] = {"hue", "1", -1e6, 1e6},
    [TU_STEP_GAMMA] = {"gamma", "1", 1e-6, FLT_MAX},
    [TU_STEP_GRAY] = {"gray"},
    [TU_STEP_BLUR] = {"blur", "1", 0, 1e4},
    [TU_STEP_MOTION_BLUR] = {"motion-blur", "12", -1e6, 1e6, .usual = "3:7,0:180"},
    [TU_STEP_CLAHE] = {"clahe", "123", 0, 1e6, .usual = "2,8"},
    [TU_STEP_JPEG] = {"jpeg", "1", 1, 100, true},
    [TU_STEP_NOISE] = {"noise", "1", 0, FLT_MAX},
    [TU_STEP_ERASE] = {"erase", "1", 0, 1, .usual = ".02:.33"},
    [TU_STEP_CLIP] = {"clip", "2", -INFINITY, INFINITY},
    [TU_STEP_DISTORT_COLOR] = {"distort-color", "1", 0, 1, true},
    [TU_STEP_ONE_OF] = {"one-of", "1", 1, 1e6, true},
    [TU_STEP_MOSAIC] = {"mosaic"},
    [TU_STEP_MIXUP] = {"mixup", "1", 1e-3, 1e6, .usual = "1"},
    [TU_STEP_CUTMIX] = {"cutmix", "1", 1e-3, 1e6, .usual = "1"},
};

const char *tu_step_name(tu_step_kind kind)
{
    return forms[kind].name;
}

const char *tu_plan_untraceable_step(const tu_plan *plan)
{
    for (size_t i = 0; i < plan->steps.count; i++) {
        const tu_step_kind kind = plan->steps.items[i].kind;
        if (kind == TU_STEP_ELASTIC || tu_step_mixes(kind))
            return tu_step_name(kind);
    }
    return NULL;
}

bool tu_parse_interval(const char *text, double least, double most, tu_interval *interval)
{
    tu_words ends;
    if (!tu_split(text, ':', &ends))
        return false;
    if (ends.count > 2 || !tu_parse_real(ends.items[0], &interval->low) ||
        !tu_parse_real(ends.items[ends.count - 1], &interval->high) || isnan(interval->low) ||
        isnan(interval->high))
        return tu_fail_usage("'%s' is neither a number nor a range LO:HI", text);
    if (interval->low > interval->high)
        return tu_fail_usage("the range %s runs backwards", text);
    if (interval->low < least || interval->high > most)
        return tu_fail_usage("it must be from %g to %g, not %s", least, most, text);
    return ends.count == 1 || isfinite(interval->high - interval->low) ||
           tu_fail_usage("the range %s has no end", text);
}

static bool is_whole(tu_step_kind kind, int index)
{
    return forms[kind].is_whole || (kind == TU_STEP_CLAHE && index > 0);
}

/* Takes those of the words that the step has no values for yet. */
static bool take_values(const tu_words *words, tu_plan_step *step)
{
    const step_form *form = &forms[step->kind];
    for (; words->items && step->count < (int)words->count; step->count++) {
        tu_interval *value = &step->values[step->count];
        if (!tu_parse_interval(words->items[step->count], form->least, form->most, value))
            return false;
        if (is_whole(step->kind, step->count) &&
            (value->low != floor(value->low) || value->high != floor(value->high)))
            return tu_fail_usage("'%s' is not a whole number", words->items[step->count]);
    }
    return true;
}

static bool parse_values(const step_form *form, const char *text, tu_plan_step *step)
{
    tu_words given = {0};
    tu_words usual = {0};
    if ((text && !tu_split(text, ',', &given)) ||
        (form->usual && !tu_split(form->usual, ',', &usual)))
        return false;
    if (text && (given.count > TU_STEP_VALUES || !strchr(form->counts, '0' + (int)given.count)))
        return tu_fail_usage("'%s' has the wrong number of values; see taugment --help", text);
    return take_values(&given, step) && take_values(&usual, step);
}

static bool check_relations(const tu_plan_step *step)
{
    const tu_interval *values = step->values;
    if (step->kind == TU_STEP_CLIP && values[0].high > values[1].low)
        return tu_fail_usage("LO must not be above HI");
    if (step->kind == TU_STEP_ELASTIC && step->count == 2 &&
        (values[1].low < 1 || values[0].high > TU_ELASTIC_LIMIT * values[1].low))
        return tu_fail_usage("the spacing must be at least 1 and %g times the shift, or the image "
                             "may fold",
                             1 / TU_ELASTIC_LIMIT);
    if (step->kind == TU_STEP_CROP_BOXES && values[0].high > MOST_MARGIN)
        return tu_fail_usage("the margin is a share of the box's size, such as .1, and at most %d",
                             MOST_MARGIN);
    if (step->kind == TU_STEP_MOTION_BLUR && (values[0].low < 1 || values[0].high > MOST_STREAK))
        return tu_fail_usage("the length must be from 1 to %d pixels", MOST_STREAK);
    for (int i = 1; step->kind == TU_STEP_CLAHE && i < step->count; i++) {
        if (values[i].low < 1 || values[i].high > MOST_TILES)
            return tu_fail_usage("the grid must have from 1 to %d tiles a side", MOST_TILES);
    }
    if (step->kind == TU_STEP_ONE_OF && values[0].low != values[0].high)
        return tu_fail_usage("it takes a number of steps, not a range");
    return true;
}

bool tu_plan_add(tu_plan *plan, const char *name, const char *text, double probability)
{
    for (tu_step_kind kind = 0; kind < TU_COUNT(forms); kind++) {
        if (strcmp(forms[kind].name, name) != 0)
            continue;
        tu_plan_step *step = &plan->steps.items[plan->steps.count++];
        *step = (tu_plan_step){kind, probability};
        return (!forms[kind].counts || parse_values(&forms[kind], text, step)) &&
               check_relations(step);
    }
    return tu_fail_usage("there is no such step");
}

/* The index after this step and all that it chooses among; past the plan's end if any is missing.
 */
static size_t step_end(const tu_plan *plan, size_t index)
{
    for (int64_t awaited = 1; awaited > 0 && index <= plan->steps.count; awaited--, index++) {
        if (index < plan->steps.count && plan->steps.items[index].kind == TU_STEP_ONE_OF)
            awaited += (int64_t)plan->steps.items[index].values[0].low;
    }
    return index;
}

static bool link_choice(tu_plan *plan, size_t choice)
{
    tu_plan_step *steps = plan->steps.items;
    const size_t end = step_end(plan, choice);
    if (end > plan->steps.count)
        return tu_fail_usage("--one-of %.0f must be followed by that many steps",
                             steps[choice].values[0].low);
    double total = 0;
    for (size_t i = choice + 1; i < end; i = step_end(plan, i))
        total += steps[i].probability;
    if (total == 0)
        return tu_fail_usage("--one-of has only steps of --prob 0");
    double sum = 0;
    for (size_t i = choice + 1; i < end; i = step_end(plan, i)) {
        steps[i].choice_distance = i - choice;
        steps[i].chosen_by = (tu_interval){sum / total, (sum + steps[i].probability) / total};
        sum += steps[i].probability;
    }
    return true;
}

bool tu_plan_link_choices(tu_plan *plan)
{
    for (size_t i = 0; i < plan->steps.count; i++) {
        if (plan->steps.items[i].kind == TU_STEP_ONE_OF && !link_choice(plan, i))
            return false;
    }
    return true;
}

static double draw_value(const tu_plan_step *step, int index, tu_random *random)
{
    const tu_interval range = step->values[index];
    if (is_whole(step->kind, index))
        return range.low + (double)tu_random_below(random, (int64_t)(range.high - range.low) + 1);
    return tu_draw_between(random, range.low, range.high);
}

void tu_step_draw(const tu_plan_step *step, tu_random *random, double values[TU_STEP_VALUES])
{
    for (int i = 0; i < TU_STEP_VALUES; i++)
        values[i] = i < step->count ? draw_value(step, i, random) : 0;
    /* One draw keeps a size square, but would only ever shift along the diagonal. */
    const bool draws_again = step->kind == TU_STEP_TRANSLATE || step->kind == TU_STEP_SHEAR;
    if (step->count == 1)
        values[1] = draws_again ? draw_value(step, 0, random) : values[0];
    if (step->kind == TU_STEP_ELASTIC && step->count == 1)
        values[1] = 8 * fmax(step->values[0].high, 1);
    if (step->kind == TU_STEP_CLAHE && step->count == 2)
        values[2] = values[1];
    if (step->kind == TU_STEP_PAD && step->count < 4) {
        values[2] = values[3] = values[1];
        values[1] = values[0];
    }
}
