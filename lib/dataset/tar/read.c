/* Gathers the members of tar shards into samples. */
#include <string.h>

#include "core/carried.h"
#include "core/encoding.h"
#include "dataset/read/loading.h"
#include "dataset/read/parts.h"
#include "dataset/tar/archive.h"
#include "dataset/tar/tar.h"
#include "format/reader.h"

enum { MAGIC_AT = 257 };

typedef struct {
    tu_object object;
    const char *path; /* NULL for a pipe. */
    tu_tar_archive *archive;
    tu_tar_links *links; /* NULL until the first is met. */
    tu_record *classes;
} cursor;

bool tu_is_tar_name(const char *name)
{
    const char *packed = strstr(name, ".tar.");
    return tu_has_extension(name, TU_TAR_EXTENSIONS) ||
           (packed && tu_is_any_of(packed + 5, "bz2|xz|zst"));
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    if (dataset->entries)
        return tu_dataset_has_shards(dataset, tu_is_tar_name);
    return tu_is_tar_name(dataset->source) ||
           (head.size > MAGIC_AT + 5 && memcmp(head.data + MAGIC_AT, "ustar", 5) == 0);
}

static void destroy(void *object)
{
    cursor *self = object;
    tu_release(self->archive);
    tu_release(self->links);
    tu_release(self->classes);
}

static void *enter(const tu_dataset *dataset, const tu_sample *file, tu_input *input)
{
    cursor *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->path = !dataset->pipe && tu_is_file(file->path) ? file->path : NULL;
    self->archive = tu_retain(tu_tar_open(input));
    return self->archive ? self : NULL;
}

static tu_record *take_classes(tu_tar_archive *archive)
{
    TU_ENCODING(NULL); /* It is twrite that wrote them. */
    const tu_tensor *bytes = tu_tar_take(archive);
    tu_record *classes = bytes ? tu_decode_record(bytes) : NULL;
    return classes ? classes : tu_fail_in_null(TU_TAR_CLASSES);
}

static bool read_classes(cursor *self)
{
    tu_release(self->classes);
    self->classes = tu_retain(take_classes(self->archive));
    return self->classes;
}

/* The dot that ends the key; NULL for a member that is part of no sample. */
static const char *find_dot(const tu_tar_member *member)
{
    const char *base = tu_base_name(member->name);
    if (tu_tar_is_meta(member->name) || *base == '.' || member->type == TU_TAR_FOLDER)
        return NULL;
    return strchr(base, '.');
}

/* A link that leads nowhere spoils the whole sample, which then fails when it is loaded. */
static bool add_link(cursor *self, const tu_tar_member *link, const char *extension,
                     tu_record *packed)
{
    tu_tar_pass(self->archive);
    const bool can_follow = link->type == TU_TAR_HARD_LINK && self->path;
    if (can_follow && !self->links)
        self->links = tu_retain(tu_tar_follow_links(self->path));
    if (can_follow && !self->links)
        return false;
    tu_tensor *bytes = can_follow ? tu_tar_linked_bytes(self->links, link->number) : NULL;
    if (bytes)
        return tu_record_add(packed, extension, bytes);
    const char *fault = link->type != TU_TAR_HARD_LINK
                            ? "a symbolic link or a device; tar -h stores the files themselves"
                        : can_follow ? "a hard link to a file that the archive lacks"
                                     : "a hard link, which cannot be followed in a pipe";
    const char *message = tu_sprintf("member %s is %s", extension, fault);
    return message && tu_record_set(packed, TU_TAR_FAULT, tu_tensor_string(message));
}

/* A packed sample has its members' bytes, in fields named by their extensions with the dot. */
static bool add_member(cursor *self, const tu_tar_member *member, tu_record **packed,
                       bool *is_whole)
{
    const bool is_classes = strcmp(member->name, TU_TAR_CLASSES) == 0;
    const char *dot = find_dot(member);
    const char *key = dot ? tu_tar_unescape(member->name, (size_t)(dot - member->name)) : "";
    const char *current = *packed ? tu_record_key(*packed) : key;
    if (!key || !current)
        return false;
    *is_whole = *packed && (is_classes || (dot && strcmp(key, current) != 0));
    if (*is_whole || is_classes)
        return *is_whole || read_classes(self);
    if (!dot) {
        tu_tar_pass(self->archive);
        return true;
    }
    if (!*packed) {
        *packed = tu_record_new();
        if (!*packed || !tu_record_set(*packed, "key", tu_tensor_string(key)) ||
            (self->classes && !tu_add_fields(*packed, self->classes)))
            return false;
    }
    const char *extension = tu_copy_string(dot, strlen(dot));
    return (extension && (member->type == TU_TAR_FILE
                              ? tu_record_add(*packed, extension, tu_tar_take(self->archive))
                              : add_link(self, member, extension, *packed))) ||
           tu_fail_in("%s", key);
}

static bool read_sample(cursor *self, tu_record **packed)
{
    for (bool is_whole = false; !is_whole;) {
        tu_tar_member member;
        if (!tu_tar_peek(self->archive, &member))
            return false;
        if (!member.name)
            return *packed || tu_tar_check_end(self->archive);
        if (!add_member(self, &member, packed, &is_whole))
            return false;
    }
    return true;
}

static bool note_part(tu_record *packed)
{
    const tu_tensor *member = tu_record_get(packed, "." TU_SPLIT ".txt");
    if (!member || !tu_is_plain_text(tu_tensor_bytes(member)))
        return true;
    const char *name = tu_copy_string(member->data, tu_tensor_size(member));
    return name && tu_record_remove(packed, "." TU_SPLIT ".txt") &&
           tu_record_set(packed, TU_SPLIT, tu_tensor_string(name));
}

static bool unpack(void *state, tu_record **packed)
{
    cursor *self = state;
    return tu_tar_settle(self->archive, read_sample(self, packed)) &&
           (!*packed || note_part(*packed));
}

/* Adds the classes that a shard starts with. */
static bool note_classes(tu_classes *classes, const char *path)
{
    TU_SCOPE;
    tu_tar_archive *archive = tu_tar_open(tu_input_open(path, NULL));
    tu_tar_member first;
    if (!archive || !tu_tar_peek(archive, &first))
        return false;
    if (!first.name || strcmp(first.name, TU_TAR_CLASSES) != 0)
        return true;
    const tu_record *fields = take_classes(archive);
    if (!fields || !tu_record_get(fields, "classes"))
        return fields;
    const tu_classes *own = tu_classes_as_listed(fields);
    return own && tu_classes_merge(classes, own, NULL);
}

/* A shard that is bad fails in its turn. */
static bool open_tar(tu_dataset *dataset)
{
    tu_classes *classes = tu_classes_new();
    if (!classes || !tu_dataset_list_shards(dataset, tu_is_tar_name))
        return false;
    if (dataset->pipe || dataset->options->classes)
        return true;
    for (size_t i = 0; i < dataset->samples->count; i++) {
        const char *path = dataset->samples->items[i].path;
        if (tu_is_file(path) && !note_classes(classes, path) &&
            tu_last_error()->kind != TU_ERROR_DATA)
            return tu_fail_in("%s", path);
    }
    dataset->classes = classes->list.count > 0 ? classes : NULL;
    return true;
}

const tu_dataset_kind tu_tar_kind = {.matches = matches,
                                     .open = open_tar,
                                     .enter = enter,
                                     .unpack = unpack,
                                     .load = tu_tar_load,
                                     .has_splits = true,
                                     .has_masks = true};
