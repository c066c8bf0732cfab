/* Choosing and mixing colours. */
#ifndef TU_OP_DRAW_COLOUR_H
#define TU_OP_DRAW_COLOUR_H

#include "op/draw/canvas.h"

/* For NaN. It is in no scale. */
enum { TU_MISSING_COLOUR = 0xFF00FF };

static inline tu_colour tu_rgb(uint8_t red, uint8_t green, uint8_t blue)
{
    return (tu_colour)red << 16 | (tu_colour)green << 8 | blue;
}

static inline uint8_t tu_channel_of(tu_colour colour, int channel)
{
    return (uint8_t)(colour >> (16 - 8 * channel));
}

/* `share`, from 0 to 1, is b's. */
tu_colour tu_mix_colours(tu_colour a, tu_colour b, double share);

/* A vivid colour for a class or a series. Numbers that are near get colours that are not. */
tu_colour tu_distinct_colour(int64_t number);

/* The light of one of so many channels, at most 8. A lone one is white. */
tu_colour tu_channel_colour(int64_t channel, int64_t count);

/* From dark violet at 0 to pale yellow at 1, ever lighter. It clamps, and NaN is missing. */
tu_colour tu_heat_colour(double level);

/* Black or white, whichever reads better on this. */
tu_colour tu_contrasting_colour(tu_colour background);

#endif
