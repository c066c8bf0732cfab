/* The one option parser. */
#ifndef TU_CALL_OPTIONS_H
#define TU_CALL_OPTIONS_H

#include "call/stage.h"

/* Those of every tool; their offsets are in tu_common. */
extern const tu_option tu_common_options[];

/* Fills in the stage's state, common options, `given` and files. It opens no file. */
bool tu_parse_call(tu_stage *stage, const tu_words *words);

/* "--name", "-l", or an argument's name, for messages. */
const char *tu_option_title(const tu_option *option);

/* Parses a value of the option's kind into the member at its offset from `base`. */
bool tu_option_store(const tu_option *option, const char *value, void *base);

/* Lists with commas, which the scope owns. Anything else is a usage error. */
bool tu_parse_ints(const char *text, tu_ints *ints);
bool tu_parse_reals(const char *text, tu_reals *reals);

/* Gives each of `axes` a value of at least `least`, from a list of one value or that many. */
bool tu_ints_per_axis(const tu_ints *ints, const char *option, int axes, int64_t least,
                      int64_t *values);

/* K/N or FIRST-LAST/N: which of every N records to take, counted from 0. */
typedef struct {
    int64_t first;
    int64_t last;
    int64_t count;
} tu_shard;

bool tu_parse_shard(const char *text, tu_shard *shard);

static inline bool tu_shard_is_all(const tu_shard *shard)
{
    return shard->last - shard->first + 1 == shard->count;
}

static inline bool tu_shard_has(const tu_shard *shard, int64_t position)
{
    return position % shard->count >= shard->first && position % shard->count <= shard->last;
}

#endif
