#include "dataset/coco/members.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/hash.h"
#include "dataset/loose_coordinates.h"

enum { LONGEST_KEYPOINT_NAME = 100 };

int64_t tu_coco_id(const tu_tree *node, bool *is_hash)
{
    int64_t id = 0;
    *is_hash = !tu_tree_int(node, "id", &id);
    return *is_hash ? (int64_t)(tu_hash_string(0, node->text) >> 1) : id;
}

const char *tu_coco_spell_id(const tu_tree *attributes, int64_t id)
{
    const tu_tree *given = tu_tree_get(attributes, "id");
    bool is_hash = false;
    if (!given || !*given->text || tu_coco_id(given, &is_hash) != id)
        return tu_sprintf("%" PRId64, id);
    return tu_tree_json_of(given);
}

const char *tu_coco_twin_name(const char *name, int64_t id)
{
    return tu_sprintf("%s#%" PRId64, name, id);
}

void tu_coco_print_carried(tu_text *json, const tu_tree *annotation, const char *rotation,
                           bool has_moved)
{
    TU_EACH_CHILD(member, annotation)
    {
        if (tu_choice_index(TU_COCO_ANNOTATION_MEMBERS "|" TU_NOTED_BOX, member->name) >= 0 ||
            (rotation && strcmp(member->name, "attributes") == 0) ||
            (has_moved && tu_may_be_coordinates(member->name, member)))
            continue;
        tu_tree_print_name(json, member->name);
        tu_tree_print_json(json, member);
    }
    if (!rotation)
        return;
    tu_tree_print_name(json, "attributes");
    tu_text_add(json, "{", 1);
    tu_tree_print_members(json, tu_tree_get(annotation, "attributes"), "rotation");
    tu_tree_print_name(json, "rotation");
    tu_text_printf(json, "%s}", rotation);
}

/* Copies as much as fits. */
static void to_lower(const char *name, char lower[LONGEST_KEYPOINT_NAME + 1])
{
    size_t length = 0;
    for (; name[length] && length < LONGEST_KEYPOINT_NAME; length++)
        lower[length] = (char)tolower((unsigned char)name[length]);
    lower[length] = '\0';
}

/* Whether a letter may stand for a side: at either end of a word, or as a capital. */
static bool stands_out(const char *name, size_t at)
{
    return at == 0 || !isalpha((unsigned char)name[at - 1]) ||
           !isalpha((unsigned char)name[at + 1]) || isupper((unsigned char)name[at]);
}

static const int64_t *find_replaced(const tu_dict *names, const char *lower, size_t at,
                                    const char *left, const char *right)
{
    char other[2 * LONGEST_KEYPOINT_NAME];
    if (strncmp(lower + at, left, strlen(left)) != 0)
        return NULL;
    memcpy(other, lower, at);
    stpcpy(stpcpy(other + at, right), lower + at + strlen(left));
    return tu_dict_find(names, other, strlen(other));
}

/* The keypoint whose name differs by "right" for "left", or else by "r" for "l". */
static const int64_t *find_right(const tu_dict *names, const char *name)
{
    char lower[LONGEST_KEYPOINT_NAME + 1];
    to_lower(name, lower);
    const int64_t *found = NULL;
    for (size_t at = 0; !found && lower[at]; at++)
        found = find_replaced(names, lower, at, "left", "right");
    for (size_t at = 0; !found && lower[at]; at++)
        found = stands_out(name, at) ? find_replaced(names, lower, at, "l", "r") : NULL;
    return found;
}

static bool pair_names(const tu_tree *list, tu_coco_sides *sides)
{
    int64_t *partners = tu_alloc(list->count, sizeof *partners);
    TU_SCOPE;
    tu_dict *names = partners ? tu_dict_new() : NULL;
    if (!names)
        return false;
    int64_t at = 0;
    TU_EACH_CHILD(name, list)
    {
        char lower[LONGEST_KEYPOINT_NAME + 1];
        to_lower(name->text, lower);
        partners[at] = at;
        if (!tu_dict_put(names, lower, strlen(lower), at++))
            return false;
    }
    at = 0;
    TU_EACH_CHILD(name, list)
    {
        const int64_t left = at++;
        const int64_t *right = find_right(names, name->text);
        if (!right || partners[left] != left || partners[*right] != *right)
            continue;
        partners[left] = *right;
        partners[*right] = left;
        *sides = (tu_coco_sides){partners, (int64_t)list->count};
    }
    return true;
}

static bool read_partners(const tu_tree *list, tu_coco_sides *sides)
{
    int64_t *partners = tu_alloc(list->count, sizeof *partners);
    bool *is_taken = partners ? tu_alloc(list->count, sizeof *is_taken) : NULL;
    if (!is_taken)
        return false;
    *sides = (tu_coco_sides){partners, (int64_t)list->count};
    TU_EACH_CHILD(node, list)
    {
        if (!tu_tree_int(node, "flip_idx", partners) || *partners < 0 ||
            *partners >= sides->count || is_taken[*partners])
            return tu_fail("flip_idx must have each keypoint's number, from 0, once");
        is_taken[*partners++] = true;
    }
    return true;
}

bool tu_coco_sides_of(const tu_tree *category, tu_coco_sides *sides)
{
    const tu_tree *partners = tu_tree_get(category, "flip_idx");
    const tu_tree *names = tu_tree_get(category, "keypoints");
    *sides = (tu_coco_sides){0};
    if (partners && partners->count > 0)
        return read_partners(partners, sides);
    return !names || pair_names(names, sides);
}

void tu_coco_fill_sides(const tu_coco_sides *sides, int64_t *row, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        row[i] = i < sides->count && sides->partners[i] < count ? sides->partners[i] : i;
}
