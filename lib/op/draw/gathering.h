/* The values of a whole stream, for the charts that sum it up: histograms, points, and bars. */
#ifndef TU_OP_DRAW_GATHERING_H
#define TU_OP_DRAW_GATHERING_H

#include "op/draw/naming.h"

/* A counted object. */
typedef struct tu_gathering tu_gathering;

/* The options must outlive it. */
tu_gathering *tu_gathering_new(const tu_gallery_options *options);

/* Takes these numeric fields. For a histogram each stands alone, in any shape. Else they are the
 * columns of a table, which gains their rows; one matrix brings all the columns. */
bool tu_gathering_add(tu_gathering *gathering, const tu_record *record, const tu_words *fields);

/* A histogram for each field, or one chart; none if nothing has been added. */
int64_t tu_gathering_panel_count(const tu_gathering *gathering);

/* The scope owns its tensors. */
bool tu_gathering_panel(const tu_gathering *gathering, int64_t index, const tu_look *look,
                        tu_panel *panel);

#endif
