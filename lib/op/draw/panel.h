/* A panel is one thing to look at: a picture, a heat map, or a chart of lines, bars or points. */
#ifndef TU_OP_DRAW_PANEL_H
#define TU_OP_DRAW_PANEL_H

#include "core/record.h"
#include "op/draw/canvas.h"
#include "op/draw/scale.h"

typedef enum {
    TU_PANEL_IMAGE,
    TU_PANEL_HEAT,
    TU_PANEL_PLOT,
    TU_PANEL_BARS,
    TU_PANEL_SCATTER
} tu_panel_kind;

/* How values are shown. */
typedef struct {
    bool has_range;
    tu_scale range; /* Whether it is logarithmic counts even without has_range. */
    bool has_x_range;
    tu_scale x_range; /* Likewise, across a plot or points, and for the bins of a histogram. */
    bool hides_labels;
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
} tu_panel;

/* The range to show these values over. */
static inline tu_scale tu_look_scale(const tu_look *look, const tu_tensor *values)
{
    return look->has_range ? look->range : tu_scale_of(values, look->range.is_logarithmic);
}

/* The mean of each channel of an H,W or H,W,C tensor under one pixel of an area that shows all of
 * it; where it is enlarged, the element under the pixel's centre. */
void tu_sample_area(const tu_tensor *values, tu_rect area, int64_t x, int64_t y, double *channels);

/* Each fills the area as far as the panel's proportions allow. An image's fills all of it. */
void tu_draw_image(const tu_canvas *canvas, tu_rect area, const tu_panel *panel,
                   const tu_look *look);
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
