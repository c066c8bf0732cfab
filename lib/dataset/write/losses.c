#include "dataset/write/losses.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/shortage.h"
#include "dataset/classes.h"
#include "dataset/files.h"

enum { MOST_NAMES = 20 };

typedef struct {
    const tu_loss *loss;
    int64_t count;
    tu_classes *names;
    tu_classes *homes;
} tally;

struct tu_losses {
    tu_object object;
    TU_ARRAY(tally) tallies;
    tu_classes *replaced;
};

static void destroy(void *object)
{
    tu_losses *self = object;
    for (size_t i = 0; i < self->tallies.count; i++) {
        tu_release(self->tallies.items[i].names);
        tu_release(self->tallies.items[i].homes);
    }
    free(self->tallies.items);
    tu_release(self->replaced);
}

tu_losses *tu_losses_new(void)
{
    tu_losses *self = tu_object_new(sizeof *self, destroy);
    if (self)
        self->replaced = tu_retain(tu_classes_new());
    return self && self->replaced ? self : NULL;
}

static tally *tally_of(tu_losses *self, const tu_loss *loss)
{
    for (size_t i = 0; i < self->tallies.count; i++) {
        if (self->tallies.items[i].loss == loss)
            return &self->tallies.items[i];
    }
    const tally first = {loss, 0, tu_classes_new(), tu_classes_new()};
    if (!first.names || !first.homes || !tu_array_push(&self->tallies, first))
        return NULL;
    tu_retain(first.names);
    tu_retain(first.homes);
    return &self->tallies.items[self->tallies.count - 1];
}

void tu_lose(tu_losses *self, const tu_loss *loss, const char *home, const char *name)
{
    tally *own = tally_of(self, loss);
    if (!own)
        return;
    own->count++;
    if (name && own->names->list.count <= MOST_NAMES)
        tu_classes_intern(own->names, name);
    if (home)
        tu_classes_intern(own->homes, home);
}

void tu_note_replaced(tu_losses *self, const char *home)
{
    if (home)
        tu_classes_intern(self->replaced, home);
}

static const char *message_of(const tally *own)
{
    const size_t names = own->names->list.count;
    tu_text *text = tu_text_new();
    if (!text)
        return NULL;
    tu_text_printf(text, "%s", own->loss->before);
    if (names == 0)
        tu_text_printf(text, "%" PRId64, own->count);
    for (size_t i = 0; i < names; i++)
        tu_text_printf(text, "%s%.100s", i ? ", " : "",
                       i < MOST_NAMES ? own->names->list.items[i].name : "...");
    tu_text_printf(text, "%s", own->loss->after);
    return tu_text_string(text);
}

static bool check_homes(const tally *own, const tu_file_set *replaced)
{
    const char *cure = own->loss->cure;
    for (size_t i = 0; i < own->homes->list.count; i++) {
        const char *home = own->homes->list.items[i].name;
        char target[PATH_MAX];
        if (!tu_file_set_has(replaced, home) && !tu_file_set_has(replaced, realpath(home, target)))
            continue;
        const char *message = message_of(own);
        return message &&
               tu_fail_fatal("%s has the only copy, so it is not replaced: %s; write to another "
                             "folder%s%s",
                             home, message, cure ? ", or " : "", cure ? cure : "");
    }
    return true;
}

bool tu_report_losses(const tu_losses *self)
{
    TU_SCOPE;
    tu_file_set *replaced = tu_shortage_check() ? tu_file_set_new() : NULL;
    for (size_t i = 0; replaced && i < self->replaced->list.count; i++) {
        if (!tu_file_set_add(replaced, self->replaced->list.items[i].name))
            return false;
    }
    for (size_t i = 0; replaced && i < self->tallies.count; i++) {
        if (!check_homes(&self->tallies.items[i], replaced))
            return false;
    }
    for (size_t i = 0; replaced && i < self->tallies.count; i++) {
        const char *message = message_of(&self->tallies.items[i]);
        if (!message)
            return false;
        tu_warn("%s", message);
    }
    return replaced;
}
