#include "op/conv/memo.h"

#include <pthread.h>
#include <string.h>

#include "core/tape.h"

/* What one call needs stays, whatever its size. A note, as each slab makes of its method, pushes
 * nothing large out. */
enum { MOST_ENTRIES = 64, KEPT_ENTRIES = 4, MOST_BYTES = 64 << 20, FEW_BYTES = 1 << 10 };

/* Holding the source keeps its address from being used again, and it from being overwritten. */
typedef struct {
    tu_tensor *source;
    tu_memo_key key;
    tu_tensor *derived;
} entry;

struct tu_conv_memo {
    tu_object object;
    pthread_mutex_t lock;
    entry entries[MOST_ENTRIES]; /* The most recently used last. */
    size_t count;
    size_t bytes;
    atomic_llong calls;
    _Atomic(const char *) choice;
};

static entry take_out(tu_conv_memo *memo, size_t index)
{
    const entry taken = memo->entries[index];
    memo->count--;
    memmove(&memo->entries[index], &memo->entries[index + 1], (memo->count - index) * sizeof taken);
    return taken;
}

static void forget(entry old)
{
    tu_release(old.source);
    tu_release(old.derived);
}

static void destroy(void *object)
{
    tu_conv_memo *memo = object;
    while (memo->count > 0)
        forget(take_out(memo, 0));
    pthread_mutex_destroy(&memo->lock);
}

tu_conv_memo *tu_conv_memo_new(void)
{
    tu_conv_memo *memo = tu_object_new(sizeof *memo, destroy);
    if (memo)
        pthread_mutex_init(&memo->lock, NULL);
    return memo;
}

void tu_memo_start_call(tu_conv_memo *memo, bool is_slab)
{
    if (memo)
        memo->calls += is_slab ? 2 : 1;
}

/* Another view of the same elements will do. */
static bool is_same(const tu_tensor *a, const tu_tensor *b)
{
    return a->buffer == b->buffer && a->data == b->data && a->dtype == b->dtype &&
           tu_shape_equal(&a->shape, &b->shape);
}

/* Returns a reference of the caller's, or NULL. */
static tu_tensor *recall(tu_conv_memo *memo, const tu_tensor *source, const tu_memo_key *key)
{
    tu_tensor *derived = NULL;
    pthread_mutex_lock(&memo->lock);
    for (size_t i = memo->count; !derived && i-- > 0;) {
        if (!is_same(memo->entries[i].source, source) || memo->entries[i].key.what != key->what ||
            memcmp(memo->entries[i].key.numbers, key->numbers, sizeof key->numbers) != 0)
            continue;
        const entry found = take_out(memo, i);
        memo->entries[memo->count++] = found;
        derived = tu_retain(found.derived);
    }
    pthread_mutex_unlock(&memo->lock);
    return derived;
}

/* Freeing a tensor on a GPU takes that one's lock, whose holder may be waiting for ours. */
static void remember(tu_conv_memo *memo, entry fresh)
{
    const bool needs_room = tu_tensor_size(fresh.derived) > FEW_BYTES;
    pthread_mutex_lock(&memo->lock);
    while (memo->count == MOST_ENTRIES ||
           (needs_room && memo->count > KEPT_ENTRIES && memo->bytes > MOST_BYTES)) {
        const entry old = take_out(memo, 0);
        memo->bytes -= tu_tensor_size(old.derived);
        pthread_mutex_unlock(&memo->lock);
        forget(old);
        pthread_mutex_lock(&memo->lock);
    }
    memo->entries[memo->count++] = fresh;
    memo->bytes += tu_tensor_size(fresh.derived);
    pthread_mutex_unlock(&memo->lock);
}

bool tu_memo_keeps(const tu_conv_memo *memo, const tu_tensor *source)
{
    return memo && memo->calls >= 2 && !tu_is_tracked(source);
}

tu_tensor *tu_memo_get(tu_conv_memo *memo, tu_tensor *source, const tu_memo_key *key,
                       tu_memo_maker *make, const void *context)
{
    TU_SCOPE;
    if (!tu_memo_keeps(memo, source))
        return tu_escape(make(context));
    tu_tensor *derived = recall(memo, source, key);
    if (derived)
        return tu_escape(tu_adopt(derived));
    derived = make(context);
    if (!derived)
        return NULL;
    remember(memo, (entry){tu_retain(source), *key, tu_retain(derived)});
    /* A whole new form takes the place of a mapped filter in memory. */
    if (derived->buffer != source->buffer && derived->count >= source->count)
        tu_buffer_evict(source->buffer, source->data, tu_tensor_size(source));
    return tu_escape(derived);
}

bool tu_memo_has(tu_conv_memo *memo, const tu_tensor *source, const tu_memo_key *key)
{
    tu_tensor *derived = memo ? recall(memo, source, key) : NULL;
    const bool is_there = derived;
    tu_release(derived);
    return is_there;
}

bool tu_memo_note_choice(tu_conv_memo *memo, const char *choice)
{
    return memo && atomic_exchange(&memo->choice, choice) != choice;
}
