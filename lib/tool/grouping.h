/* The last steps of tbatch: they stack, join or fold records, and leave out the first results. */
#ifndef TU_TOOL_GROUPING_H
#define TU_TOOL_GROUPING_H

#include "call/stage.h"
#include "core/hash.h"
#include "op/batch_fold.h"
#include "tool/pile.h"

typedef struct {
    /* The options. */
    int64_t window;
    int64_t size;
    tu_concat concat; /* Its fields are NULL without the option. */
    tu_words reduce;
    bool drop_last;
    bool pad;
    int64_t skip;

    int64_t group; /* How many records make one; 0 if each stays by itself. */
    tu_pile batch; /* Those that wait, or under --reduce, only their count. */
    tu_record_fold *fold;
    tu_trail trail;
    tu_dict *ragged;
} tu_grouping;

bool tu_grouping_setup(tu_grouping *self, tu_stage *stage);

/* How many records it holds as they came, which must then be made to last (tool/held.h). */
int64_t tu_grouping_holds(const tu_grouping *self);

/* Uses up the record, and emits what is then complete. */
bool tu_grouping_add(tu_grouping *self, const tu_call *call, tu_record *record);
bool tu_grouping_finish(tu_grouping *self, const tu_call *call);

/* Fails, or under --skip-bad reports the record and goes on. It may be one of several that a single
 * input record gave. */
bool tu_reject_record(const tu_call *call, const tu_record *record);

#endif
