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

struct tu_dict {
    tu_object object;
    slot *slots;
    size_t slot_count; /* 0 or a power of two. */
    size_t used;
    TU_ARRAY(char) keys;
};

static void destroy(void *object)
{
    tu_dict *dict = object;
    free(dict->slots);
    free(dict->keys.items);
}

tu_dict *tu_dict_new(void)
{
    return tu_object_new(sizeof(tu_dict), destroy);
}

static uint64_t hash_key(const void *key, size_t size)
{
    return tu_hash_bytes(0, key, size) | (uint64_t)1 << 63;
}

/* The slot that holds the key, or the free one where it belongs. */
static slot *probe(const tu_dict *dict, uint64_t hash, const void *key, size_t size)
{
    for (size_t index = hash;; index++) {
        slot *candidate = &dict->slots[index & (dict->slot_count - 1)];
        if (!candidate->hash)
            return candidate;
        if (candidate->hash == hash && candidate->key_size == size &&
            memcmp(dict->keys.items + candidate->key_offset, key, size) == 0)
            return candidate;
    }
}

static bool grow(tu_dict *dict)
{
    slot *old = dict->slots;
    const size_t old_count = dict->slot_count;
    const size_t count = old_count ? 2 * old_count : 16;
    slot *slots = calloc(count, sizeof *slots);
    if (!slots)
        return tu_out_of_memory(count * sizeof *slots);
    dict->slots = slots;
    dict->slot_count = count;
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].hash)
            *probe(dict, old[i].hash, dict->keys.items + old[i].key_offset, old[i].key_size) =
                old[i];
    }
    free(old);
    return true;
}

bool tu_dict_put(tu_dict *dict, const void *key, size_t size, int64_t value)
{
    if (4 * dict->used >= 3 * dict->slot_count && !grow(dict))
        return false;
    const uint64_t hash = hash_key(key, size);
    slot *found = probe(dict, hash, key, size);
    if (!found->hash) {
        if (!tu_array_reserve(&dict->keys, dict->keys.count + size + 1))
            return false;
        memcpy(dict->keys.items + dict->keys.count, key, size);
        *found = (slot){hash, dict->keys.count, size, 0};
        dict->keys.count += size;
        dict->used++;
    }
    found->value = value;
    return true;
}

int64_t *tu_dict_find(const tu_dict *dict, const void *key, size_t size)
{
    if (dict->used == 0)
        return NULL;
    slot *found = probe(dict, hash_key(key, size), key, size);
    return found->hash ? &found->value : NULL;
}
