/* A plan of augmentation: steps in order, and the settings that they share. */
#ifndef TU_OP_IMAGE_PLAN_H
#define TU_OP_IMAGE_PLAN_H

#include "op/image/follow.h"
#include "op/image/resample.h"

typedef enum {
    /* Geometry */
    TU_STEP_RESIZE,
    TU_STEP_RESIZE_SHORT,
    TU_STEP_LETTERBOX,
    TU_STEP_CROP,
    TU_STEP_CENTER_CROP,
    TU_STEP_CROP_AT,
    TU_STEP_RESIZED_CROP,
    TU_STEP_CROP_BOXES, /* To the record's one box. */
    TU_STEP_PAD,
    TU_STEP_HFLIP,
    TU_STEP_VFLIP,
    TU_STEP_ROT90,
    TU_STEP_ROTATE,
    TU_STEP_ZOOM,
    TU_STEP_TRANSLATE,
    TU_STEP_SHEAR,
    TU_STEP_PERSPECTIVE,
    TU_STEP_ELASTIC,
    /* Colour */
    TU_STEP_BRIGHTNESS,
    TU_STEP_GAIN,
    TU_STEP_CONTRAST,
    TU_STEP_SATURATION,
    TU_STEP_HUE,
    TU_STEP_GAMMA,
    TU_STEP_GRAY,
    TU_STEP_BLUR,
    TU_STEP_MOTION_BLUR,
    TU_STEP_CLAHE,
    TU_STEP_JPEG,
    TU_STEP_NOISE,
    TU_STEP_ERASE,
    TU_STEP_CLIP,
    TU_STEP_DISTORT_COLOR,
    /* Among steps */
    TU_STEP_ONE_OF,
    /* Across records */
    TU_STEP_MOSAIC,
    TU_STEP_MIXUP,
    TU_STEP_CUTMIX,
} tu_step_kind;

enum { TU_STEP_VALUES = 4 };

typedef struct {
    double low;
    double high;
} tu_interval;

typedef struct {
    tu_step_kind kind;
    double probability; /* For one of a choice, its weight. */
    int count;          /* Of the values given. */
    tu_interval values[TU_STEP_VALUES];
    size_t choice_distance; /* How far back the --one-of that may choose it is; else 0. */
    tu_interval chosen_by;  /* Which of that one's draws, from 0 to 1, do. */
} tu_plan_step;

typedef struct {
    struct {
        tu_plan_step *items;
        size_t count;
    } steps;
    tu_sampling sampling;
    tu_following following;
    tu_interval area; /* These two are for --resized-crop. */
    tu_interval aspect;
    int64_t classes; /* For mixing labels; 0 if the record must tell. */
    bool traces;     /* Begin a new trace. */
    bool tells_target_size;
} tu_plan;

static inline bool tu_step_is_geometric(tu_step_kind kind)
{
    return kind <= TU_STEP_ELASTIC;
}

static inline bool tu_step_mixes(tu_step_kind kind)
{
    return kind >= TU_STEP_MOSAIC;
}

/* How many other images the step takes. */
static inline int64_t tu_step_partners(tu_step_kind kind)
{
    return kind == TU_STEP_MOSAIC ? 3 : tu_step_mixes(kind);
}

/* The name of its option, without dashes. */
const char *tu_step_name(tu_step_kind kind);

/* The name of its first step that no matrix describes, or NULL. */
const char *tu_plan_untraceable_step(const tu_plan *plan);

/* Takes a number or LO:HI, between these limits. Anything else is a usage error. */
bool tu_parse_interval(const char *text, double least, double most, tu_interval *interval);

/* Appends the step of this name, for which there must be room; `text` holds its values, or is NULL
 * if none are given. */
bool tu_plan_add(tu_plan *plan, const char *name, const char *text, double probability);

/* After the last step: gives each --one-of its steps. */
bool tu_plan_link_choices(tu_plan *plan);

/* Draws the step's values. Those that were left out are set as the first ones imply. */
void tu_step_draw(const tu_plan_step *step, tu_random *random, double values[TU_STEP_VALUES]);

static inline double tu_draw_between(tu_random *random, double low, double high)
{
    const double fraction = tu_random_uniform(random);
    return low == high ? low : low + (high - low) * fraction;
}

#endif
