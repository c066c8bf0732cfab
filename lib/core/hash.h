/* Hashing, and a dictionary from byte strings to numbers. */
#ifndef TU_CORE_HASH_H
#define TU_CORE_HASH_H

#include <stdint.h>

#include "core/scope.h"

/* Folds a value or bytes into a hash. Random draws rest on these, so they must never change. The
 * mixing steps are SplitMix64's. */
static inline uint64_t tu_hash_number(uint64_t hash, uint64_t value)
{
    uint64_t mixed = (hash << 27 | hash >> 37) * 5 + value + 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBU;
    return mixed ^ mixed >> 31;
}

uint64_t tu_hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t tu_hash_string(uint64_t hash, const char *string);

/* A counted object. It copies its keys. */
typedef struct tu_dict tu_dict;

tu_dict *tu_dict_new(void);

/* Adds the key, or replaces its value. */
bool tu_dict_put(tu_dict *dict, const void *key, size_t size, int64_t value);

/* The key's value, valid until the next put; NULL if absent. */
int64_t *tu_dict_find(const tu_dict *dict, const void *key, size_t size);

#endif
