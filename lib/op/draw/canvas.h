/* A picture being drawn. Pixel (y, x) covers [x, x+1) by [y, y+1). */
#ifndef TU_OP_DRAW_CANVAS_H
#define TU_OP_DRAW_CANVAS_H

#include "core/tensor.h"

/* 0xRRGGBB. */
typedef uint32_t tu_colour;

enum { TU_BLACK = 0x000000, TU_WHITE = 0xFFFFFF };

typedef struct {
    int64_t x;
    int64_t y;
    int64_t width;
    int64_t height;
} tu_rect;

typedef struct {
    double x;
    double y;
} tu_canvas_point;

/* A character that a terminal shows over two pixels. */
typedef struct {
    uint32_t code; /* 0 for none. */
    tu_colour colour;
} tu_cell;

/* A copy draws on the same picture, and may have another clip or size of text. */
typedef struct {
    tu_tensor *pixels;   /* u8, H,W,3. */
    tu_cell *cells;      /* For a terminal, whose pixels are too coarse for text; else NULL. */
    tu_rect clip;        /* Nothing is drawn outside it. */
    double text_scale;   /* At 1, capitals are 7 pixels high. */
    double transparency; /* Of lines and discs, from 0 to 1. */
    tu_colour paper;
    tu_colour ink;
    tu_colour faint;
} tu_canvas;

/* A canvas without pixels, which can already measure text. */
tu_canvas tu_canvas_style(bool is_terminal, double text_scale);

/* Gives it blank pixels, which the scope owns. */
bool tu_canvas_allocate(tu_canvas *canvas, int64_t height, int64_t width);

/* The same picture, clipped to this area as well. */
tu_canvas tu_canvas_within(const tu_canvas *canvas, tu_rect area);

tu_rect tu_rect_overlap(tu_rect a, tu_rect b);

static inline bool tu_is_terminal(const tu_canvas *canvas)
{
    return canvas->text_scale == 0;
}

/* The pixel must be on the canvas. */
uint8_t *tu_canvas_pixel(const tu_canvas *canvas, int64_t x, int64_t y);
tu_colour tu_colour_at(const tu_canvas *canvas, int64_t x, int64_t y);

/* These clip. `opacity` is from 0 to 1. Lines and discs have smooth edges. */
void tu_draw_pixel(const tu_canvas *canvas, int64_t x, int64_t y, tu_colour colour, double opacity);
void tu_draw_fill(const tu_canvas *canvas, tu_rect area, tu_colour colour);
void tu_draw_frame(const tu_canvas *canvas, tu_rect outer, int64_t thickness, tu_colour colour);
void tu_draw_line(const tu_canvas *canvas, tu_canvas_point from, tu_canvas_point to,
                  double thickness, tu_colour colour);
void tu_draw_disc(const tu_canvas *canvas, tu_canvas_point centre, double diameter,
                  tu_colour colour);

#endif
