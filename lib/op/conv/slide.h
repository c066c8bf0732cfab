/* Sums within each channel, by the kernel that slides along one axis. */
#ifndef TU_OP_CONV_SLIDE_H
#define TU_OP_CONV_SLIDE_H

#include "op/conv/method.h"

/* The cycles for each tap and vector. */
double tu_slide_cost(const tu_conv_run *run, const tu_conv_axis *axis);

/* Sets the runs of the problem's taps along an axis. The scope owns them. */
bool tu_slide_plan(tu_conv_slide *slide, const tu_conv_problem *problem, int axis);

/* Runs a slide that lacks only its rows at each place of a box. */
void tu_slide_over(const tu_conv_run *run, const tu_conv_slide *slide, int axis,
                   const tu_conv_view *from, const tu_conv_view *to,
                   const int64_t count[TU_CONV_AXES]);

#endif
