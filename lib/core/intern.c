#include "core/intern.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "core/scope.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *texts;

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

const char *tu_intern(const char *text)
{
    if (!text)
        return NULL;
    char *copy = strdup(text);
    pthread_mutex_lock(&lock);
    char *const *node = copy ? tsearch(copy, &texts, compare) : NULL;
    const char *kept = node ? *node : NULL;
    pthread_mutex_unlock(&lock);
    if (kept != copy)
        free(copy);
    return kept ? kept : tu_out_of_memory(strlen(text));
}
