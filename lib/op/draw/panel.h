/* A panel is one thing to look at: a picture, a heat map, or a chart of lines, bars or points. */
#ifndef TU_OP_DRAW_PANEL_H
#define TU_OP_DRAW_PANEL_H

#include "core/space.h"
#include "op/draw/canvas.h"
#include "op/draw/scale.h"

typedef enum {
    TU_PANEL_IMAGE,
    TU_PANEL_HEAT,
    TU_PANEL_PLOT,
    TU_PANEL_BARS,
    TU_PANEL_SCATTER
} tu_panel_kind;

/* How an image's numbers become colours. */
typedef enum {
    TU_PAINT_PICTURE,  /* Grey or RGB, with any opacity. */
    TU_PAINT_CHANNELS, /* Each has a colour and a scale of its own, and their light adds up. */
    TU_PAINT_LABELS,   /* Each number has a colour, and 0 is black. */
} tu_paint;

enum { TU_MOST_TINTS = 8 };

/* How values are shown. */
typedef struct {
    bool has_range;
    tu_scale range; /* Whether it is logarithmic counts even without has_range. */
    bool has_x_range;
    tu_scale x_range; /* Likewise, across a plot or points, and for the bins of a histogram. */
    bool hides_labels;
    double clip;         /* The percentage of values that may lie beyond each end of the colours. */
    bool has_own_scales; /* No panel shares its colours with another. */
} tu_look;

typedef struct {
    tu_panel_kind kind;
    tu_tensor *values; /* H,W or H,W,C; H,W; T or T,C. Not empty. */
    tu_record *sample; /* For an image: the record with its boxes and masks. */
    tu_tensor *x;      /* T places, or NULL for multiples of x_step. For bars, any T + 1 edges. */
    double x_step;
    bool counts_whole_numbers; /* The edges lie between them. */
    tu_tensor *groups;         /* NULL, or the T classes that colour the points, */
    tu_tensor *groups_seen;    /* and each of those once. */
    tu_tensor *row_names;      /* Vectors of text, or NULL. */
    tu_tensor *column_names;   /* With `groups`, those of the classes. */
    char x_name[160];
    char y_name[160];
    char note[64];
    char title[160];

    /* For images and heat maps. */
    uint64_t subject; /* The hash of its field's name. */
    tu_paint paint;
    bool may_be_labels;
    bool is_measured;   /* Its record names its axes. */
    bool runs_up;       /* It is a spectrogram, whose last row is at 0. */
    double y_step;      /* Between rows, as x_step is between columns. */
    double stretch;     /* A pixel's height for its width; 0 for squares. */
    double pixel_width; /* In the unit; 0 if it is unknown. */
    char unit[TU_LONGEST_UNIT + 1];
    char sides[5];      /* Letters for left, right, top and bottom; or "". */
    int64_t row_length; /* How many tiles belong side by side; 0 for any number. */

    /* Set by op/draw/contrast.h. */
    tu_scale scales[TU_MOST_TINTS];
    bool has_key; /* They hold for the whole sheet, and are worth telling. */
} tu_panel;

static inline bool tu_may_number_objects(const tu_tensor *values)
{
    return values->dtype == TU_I32 || values->dtype == TU_U32;
}

static inline int64_t tu_channel_count(const tu_tensor *values)
{
    return values->shape.rank == 3 ? values->shape.dim[2] : 1;
}

/* The range to show these values over. */
static inline tu_scale tu_look_scale(const tu_look *look, const tu_tensor *values)
{
    return look->has_range ? look->range : tu_scale_of(values, look->range.is_logarithmic);
}

/* The mean of each channel of an H,W or H,W,C tensor under one pixel of an area that shows all of
 * it; where it is enlarged, the element under the pixel's centre. */
void tu_sample_area(const tu_tensor *values, tu_rect area, int64_t x, int64_t y, double *channels);

/* Each fills the area as far as the panel's proportions allow. An image's fills all of it. */
void tu_draw_image(const tu_canvas *canvas, tu_rect area, const tu_panel *panel);
void tu_draw_heat_map(const tu_canvas *canvas, tu_rect area, const tu_panel *panel,
                      const tu_look *look);

void tu_draw_bars(const tu_canvas *canvas, tu_rect area, const tu_panel *panel,
                  const tu_look *look);
bool tu_draw_scatter(const tu_canvas *canvas, tu_rect area, const tu_panel *panel,
                     const tu_look *look);

/* Plots that are given the same `left_margin` line up. The first says how much one needs. */
int64_t tu_plot_left_margin(const tu_canvas *canvas, int64_t height, const tu_panel *panel,
                            const tu_look *look);
void tu_draw_plot(const tu_canvas *canvas, tu_rect area, int64_t left_margin, const tu_panel *panel,
                  const tu_look *look);

#endif
