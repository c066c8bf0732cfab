/* tar(1) stores a file once, and its other names as links to the latest member of that name. */
#include <stdlib.h>
#include <string.h>

#include "core/array.h"
#include "core/hash.h"
#include "dataset/tar/archive.h"

struct tu_tar_links {
    tu_object object;
    tu_dict *places; /* In `files`, by the numbers of links and of the members that they lead to. */
    TU_ARRAY(tu_tensor *) files;
};

static void destroy(void *object)
{
    tu_tar_links *self = object;
    for (size_t i = 0; i < self->files.count; i++)
        tu_release(self->files.items[i]);
    free(self->files.items);
    tu_release(self->places);
}

static const int64_t *place_of(const tu_tar_links *self, int64_t number)
{
    return tu_dict_find(self->places, &number, sizeof number);
}

static bool note_link(tu_tar_links *self, int64_t link, int64_t target)
{
    const int64_t *known = place_of(self, target);
    const int64_t place = known ? *known : (int64_t)self->files.count;
    return (known || tu_array_push(&self->files, NULL)) &&
           tu_dict_put(self->places, &target, sizeof target, place) &&
           tu_dict_put(self->places, &link, sizeof link, place);
}

/* Damage ends a pass, and is told when the reading of samples gets there. */
static bool is_only_damage(void)
{
    return tu_last_error()->kind == TU_ERROR_DATA;
}

static bool find_links(tu_tar_links *self, const char *path)
{
    TU_SCOPE;
    tu_dict *numbers = tu_dict_new();
    tu_tar_archive *archive = numbers ? tu_tar_open(tu_input_open(path, NULL)) : NULL;
    for (tu_tar_member member; archive && tu_tar_peek(archive, &member); tu_tar_pass(archive)) {
        if (!member.name)
            return true;
        const int64_t *target =
            member.target ? tu_dict_find(numbers, member.target, strlen(member.target)) : NULL;
        if ((target && !note_link(self, member.number, *target)) ||
            !tu_dict_put(numbers, member.name, strlen(member.name), member.number))
            return false;
    }
    return is_only_damage();
}

static bool read_targets(tu_tar_links *self, const char *path)
{
    TU_SCOPE;
    tu_tar_archive *archive = tu_tar_open(tu_input_open(path, NULL));
    for (tu_tar_member member; archive && tu_tar_peek(archive, &member); tu_tar_pass(archive)) {
        TU_SCOPE;
        if (!member.name)
            return true;
        const int64_t *place = member.type == TU_TAR_FILE ? place_of(self, member.number) : NULL;
        if (!place)
            continue;
        self->files.items[*place] = tu_retain(tu_tar_take(archive));
        if (!self->files.items[*place])
            break;
    }
    return is_only_damage();
}

tu_tar_links *tu_tar_follow_links(const char *path)
{
    tu_tar_links *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->places = tu_retain(tu_dict_new());
    return self->places && find_links(self, path) && read_targets(self, path) ? self : NULL;
}

tu_tensor *tu_tar_linked_bytes(const tu_tar_links *links, int64_t number)
{
    const int64_t *place = place_of(links, number);
    return place ? links->files.items[*place] : NULL;
}
