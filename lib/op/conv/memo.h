/* Keeps what was derived from a filter (its packed forms and spectra) for later records. */
#ifndef TU_OP_CONV_MEMO_H
#define TU_OP_CONV_MEMO_H

#include "op/conv/conv.h"

/* Together with the source tensor, it must determine what is derived. */
typedef struct {
    const char *what; /* Compared by address. */
    int64_t numbers[16];
} tu_memo_key;

typedef tu_tensor *tu_memo_maker(const void *context);

/* Starts a call. The first keeps nothing, unless `is_slab`: it may be the only one, and what a
 * layer lets go of serves the next in place of fresh pages. */
void tu_memo_start_call(tu_conv_memo *memo, bool is_slab);

/* Whether what is derived from the source would be kept. */
bool tu_memo_keeps(const tu_conv_memo *memo, const tu_tensor *source);

/* What make(context) gives, made now or remembered. Several threads may ask at once. Without a
 * memo, or for a tracked source, it is always made. */
tu_tensor *tu_memo_get(tu_conv_memo *memo, tu_tensor *source, const tu_memo_key *key,
                       tu_memo_maker *make, const void *context);

/* Whether tu_memo_get would find it made. */
bool tu_memo_has(tu_conv_memo *memo, const tu_tensor *source, const tu_memo_key *key);

/* Whether this choice differs from the one noted last, so that -v tells each only once. */
bool tu_memo_note_choice(tu_conv_memo *memo, const char *choice);

#endif
