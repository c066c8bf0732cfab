/* Cuts a large bare tensor into the slabs that a stage asks for, however it arrives: whole, or in
 * slabs of any other size. So the cuts, and with them the result's bytes, are the same from a file,
 * from a pipe and inside tpipe. */
#ifndef TU_RUN_SLABS_H
#define TU_RUN_SLABS_H

#include "call/tool.h"

/* Takes one slab, with the call's `slab` set, or the whole tensor, without. */
typedef bool tu_slab_taker(void *context, const tu_call *call, tu_record *record);

/* Zeroed, it is ready. */
typedef struct {
    tu_slab_plan plan;
    tu_slab slab;        /* The next one. */
    int64_t room;        /* The elements of a usual slab's input. */
    tu_tensor *previous; /* It starts with the last slab's input, if the next overlaps that, */
    tu_range kept;       /* which is these of the large tensor's elements. */
    tu_tensor *filling;  /* It starts with the next one's, if that spans several arrivals. */
    int64_t filled_end;
} tu_slab_cutter;

/* Whether the record must go through a cutter. */
bool tu_is_large(const tu_record *record);

/* Takes a large record or its next slab, and passes on each slab that is then complete. With
 * `hooks` NULL, or without a plan from them, it joins what arrives. */
bool tu_slab_cutter_feed(tu_slab_cutter *cutter, const tu_hooks *hooks, const tu_call *call,
                         tu_record *arrival, tu_slab_taker *take, void *context);

void tu_slab_cutter_clear(tu_slab_cutter *cutter);

#endif
