#include "core/hash.h"

#include <stdlib.h>
#include <string.h>

#include "core/array.h"

uint64_t tu_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    hash = tu_hash_number(hash, size);
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        hash = tu_hash_number(hash, word);
    }
    return hash;
}

uint64_t tu_hash_string(uint64_t hash, const char *string)
{
    return tu_hash_bytes(hash, string, strlen(string));
}

typedef struct {
    uint64_t hash; /* Never 0, which marks a free slot. */
    size_t key_offset;
    size_t key_size;
    int64_t value;
} slot;

struct tu_table {
    tu_object object;
    slot *slots;
    size_t slot_count; /* 0 or a power of two. */
    size_t used;
    TU_ARRAY(char) keys;
};

static void destroy(void *object)
{
    tu_table *table = object;
    free(table->slots);
    free(table->keys.items);
}

tu_table *tu_table_new(void)
{
    return tu_object_new(sizeof(tu_table), destroy);
}

static uint64_t hash_key(const void *key, size_t size)
{
    return tu_hash_bytes(0, key, size) | (uint64_t)1 << 63;
}

/* The slot that holds the key, or the free one where it belongs. */
static slot *probe(const tu_table *table, uint64_t hash, const void *key, size_t size)
{
    for (size_t index = hash;; index++) {
        slot *candidate = &table->slots[index & (table->slot_count - 1)];
        if (!candidate->hash)
            return candidate;
        if (candidate->hash == hash && candidate->key_size == size &&
            memcmp(table->keys.items + candidate->key_offset, key, size) == 0)
            return candidate;
    }
}

static bool grow(tu_table *table)
{
    slot *old = table->slots;
    const size_t old_count = table->slot_count;
    const size_t count = old_count ? 2 * old_count : 16;
    slot *slots = calloc(count, sizeof *slots);
    if (!slots)
        return tu_out_of_memory(count * sizeof *slots);
    table->slots = slots;
    table->slot_count = count;
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].hash)
            *probe(table, old[i].hash, table->keys.items + old[i].key_offset, old[i].key_size) =
                old[i];
    }
    free(old);
    return true;
}

bool tu_table_put(tu_table *table, const void *key, size_t size, int64_t value)
{
    if (4 * table->used >= 3 * table->slot_count && !grow(table))
        return false;
    const uint64_t hash = hash_key(key, size);
    slot *found = probe(table, hash, key, size);
    if (!found->hash) {
        if (!tu_array_reserve(&table->keys, table->keys.count + size + 1))
            return false;
        memcpy(table->keys.items + table->keys.count, key, size);
        *found = (slot){hash, table->keys.count, size, 0};
        table->keys.count += size;
        table->used++;
    }
    found->value = value;
    return true;
}

int64_t *tu_table_find(const tu_table *table, const void *key, size_t size)
{
    if (table->used == 0)
        return NULL;
    slot *found = probe(table, hash_key(key, size), key, size);
    return found->hash ? &found->value : NULL;
}
