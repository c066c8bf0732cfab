/* Which field, parameter or operand tnet gives to each input and weight of its model. */
#ifndef TU_TOOL_FEED_H
#define TU_TOOL_FEED_H

#include "call/operand.h"
#include "call/stage.h"
#include "graph/network.h"

/* Belongs to the scope of the stage's setup. */
typedef struct tu_feed tu_feed;

/* `inputs` holds the values of --input. It loads the weights for which there is no parameter. */
const tu_feed *tu_feed_new(tu_stage *stage, const tu_graph *graph, const tu_words *inputs);

/* Fails if the stage has a parameter that is neither a source of the graph nor an operand. */
bool tu_check_params_fit(const tu_stage *stage, const tu_graph *graph, const tu_words *inputs);

/* The sources for this record, as tu_network_run takes them. The scope owns the list. */
tu_tensor **tu_feed_record(const tu_feed *feed, const tu_call *call, const tu_record *record);

#endif
