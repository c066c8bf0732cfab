#include "dataset/coco/coco.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "dataset/coco/parse.h"
#include "dataset/names.h"
#include "io/paths.h"

uint32_t tu_coco_keep(tu_coco *coco, const char *text)
{
    if (!text || (coco->strings.count == UINT32_MAX && !tu_fail("it has too many items")) ||
        !tu_array_push(&coco->strings, strdup(text)))
        return 0;
    if (coco->strings.items[coco->strings.count - 1])
        return (uint32_t)coco->strings.count - 1;
    tu_out_of_memory(strlen(text));
    return 0;
}

static const char *copy_of(tu_coco *coco, const char *text)
{
    const uint32_t place = tu_coco_keep(coco, text);
    return coco->strings.items[place];
}

uint32_t tu_coco_keep_error(const tu_coco_parser *self)
{
    if (!self->keeps_all || tu_last_error()->kind != TU_ERROR_DATA)
        return 0;
    tu_error_prefix("%s", self->path);
    return tu_coco_keep(self->coco, tu_last_error()->message);
}

void tu_coco_start_attributes(const tu_coco_parser *self, const tu_tree *id)
{
    self->attributes->length = 0;
    tu_text_add(self->attributes, "{", 1);
    bool is_hash = false;
    if (id && id->kind == TU_TREE_NUMBER)
        tu_coco_id(id, &is_hash);
    if (is_hash || (id && id->kind == TU_TREE_STRING)) {
        tu_tree_print_name(self->attributes, "id");
        tu_tree_print_json(self->attributes, id);
    }
}

bool tu_coco_keep_attributes(const tu_coco_parser *self, uint32_t *place)
{
    tu_coco *coco = self->coco;
    const char *text = tu_text_string(self->attributes);
    *place = 0;
    if (!text || !text[1])
        return text;
    /* An exporter gives most annotations the same. */
    const char *last = coco->strings.items[coco->strings.count - 1];
    *place = last && strcmp(last, text + 1) == 0 ? (uint32_t)coco->strings.count - 1
                                                 : tu_coco_keep(coco, text + 1);
    return *place;
}

static bool carry_members(const tu_coco_parser *self, const tu_tree *item, const char *except,
                          const char **attributes)
{
    uint32_t place = 0;
    if (!self->keeps_all)
        return true;
    tu_coco_start_attributes(self, tu_tree_get(item, "id"));
    tu_tree_print_members(self->attributes, item, except);
    const bool ok = tu_coco_keep_attributes(self, &place);
    *attributes = self->coco->strings.items[place];
    return ok;
}

bool tu_coco_read_id(const tu_tree *item, const char *name, int64_t *id, bool *is_hash)
{
    const tu_tree *node = tu_tree_get(item, name);
    if (!node || !*node->text)
        return tu_fail("%s is missing", name);
    *id = tu_coco_id(node, is_hash);
    return true;
}

static bool read_extent(const tu_tree *item, const char *name, int64_t *extent)
{
    const tu_tree *node = tu_tree_get(item, name);
    if (node && !tu_tree_int(node, name, extent))
        return false;
    return *extent >= 0 || tu_fail("%s is %" PRId64, name, *extent);
}

/* LVIS gives only an address. */
static const char *file_name_of(const tu_tree *item)
{
    const char *name = tu_tree_text(item, "file_name");
    const char *address = tu_tree_text(item, "coco_url");
    if (!name && address && strrchr(address, '/'))
        name = strrchr(address, '/') + 1;
    return name ? name : "";
}

static bool add_image(const tu_coco_parser *self, const tu_tree *item)
{
    tu_coco *coco = self->coco;
    tu_coco_image image = {.file_name = copy_of(coco, file_name_of(item))};
    bool is_text = false;
    if (!image.file_name || !tu_coco_read_id(item, "id", &image.id, &is_text))
        return tu_fail_in("image number %zu", coco->images.count + 1);
    if (!read_extent(item, "height", &image.height) || !read_extent(item, "width", &image.width)) {
        tu_error_prefix("image number %zu", coco->images.count + 1);
        const uint32_t place = tu_coco_keep_error(self);
        if (!place)
            return false;
        image.error = coco->strings.items[place];
    }
    image.id_text = is_text ? copy_of(coco, tu_tree_text(item, "id")) : NULL;
    if ((is_text && !image.id_text) ||
        !carry_members(self, item, TU_COCO_IMAGE_MEMBERS, &image.attributes))
        return false;
    coco->has.image_attributes |= image.attributes != NULL;
    return tu_array_push(&coco->images, image);
}

static bool add_category(const tu_coco_parser *self, const tu_tree *item)
{
    tu_coco *coco = self->coco;
    tu_coco_category category = {0};
    bool is_text = false;
    if (!tu_coco_read_id(item, "id", &category.id, &is_text))
        return tu_fail_in("category number %zu", coco->categories.count + 1);
    category.name = copy_of(coco, tu_tree_text(item, tu_tree_get(item, "name") ? "name" : "id"));
    const tu_tree *above = tu_tree_get(item, "supercategory");
    const bool is_blank = above && above->kind == TU_TREE_STRING && !*above->text;
    return category.name &&
           carry_members(self, item,
                         is_blank ? TU_COCO_CATEGORY_MEMBERS "|supercategory"
                                  : TU_COCO_CATEGORY_MEMBERS,
                         &category.attributes) &&
           tu_array_push(&coco->categories, category);
}

static bool add_own_name(const tu_coco_parser *self, tu_coco_names *names, const tu_tree *item,
                         const char *name)
{
    const tu_tree *id = tu_tree_get(item, "id");
    if (!id || !name || !*name)
        return true;
    const tu_coco_name own = {tu_coco_id(id, &(bool){0}), copy_of(self->coco, name)};
    return own.name && tu_array_push(names, own);
}

static bool add_other_member(const tu_coco_parser *self, const tu_tree *member)
{
    const bool is_empty = member->count == 0 && !*member->text;
    if (tu_choice_index(TU_COCO_LISTS, member->name) >= 0)
        return is_empty || tu_fail("%s is not a list", member->name);
    if (!is_empty || tu_choice_index("info|licenses", member->name) < 0) {
        tu_tree_print_name(self->others, member->name);
        tu_tree_print_json(self->others, member);
    }
    return true;
}

static bool visit(void *context, const char *list, const tu_tree *item)
{
    enum { IMAGES, CATEGORIES, ANNOTATIONS, BARE };
    tu_coco_parser *self = context;
    if (!list)
        return add_other_member(self, item);
    const int which = *list ? tu_choice_index(TU_COCO_LISTS, list) : BARE;
    self->items += which >= 0;
    if (which == BARE && !self->is_results)
        return tu_fail("this is a list, as COCO's results are, and no annotation file; tread takes "
                       "those by --detections");
    if (which >= ANNOTATIONS)
        return tu_coco_add_annotation(self, item);
    if (self->is_results && which == IMAGES)
        return add_own_name(self, &self->own_images, item, file_name_of(item));
    if (self->is_results && which == CATEGORIES)
        return add_own_name(self, &self->own_categories, item, tu_tree_text(item, "name"));
    return which < 0 || (which == IMAGES ? add_image : add_category)(self, item);
}

static void free_strings(void *data)
{
    const tu_coco *coco = data;
    for (size_t i = 0; i < coco->strings.count; i++)
        free(coco->strings.items[i]);
    free(coco->strings.items);
}

static tu_coco *new_coco(const tu_coco *truth)
{
    tu_coco *coco = tu_alloc(1, sizeof *coco);
    if (!coco || !tu_array_scoped(&coco->images) || !tu_array_scoped(&coco->categories) ||
        !tu_array_scoped(&coco->annotations) || !tu_array_scoped(&coco->words) ||
        !tu_defer(free_strings, coco) || !tu_array_push(&coco->words, 0) ||
        !tu_array_push(&coco->strings, NULL))
        return NULL;
    for (size_t i = 0; truth && i < truth->images.count; i++) {
        if (!tu_array_push(&coco->images, truth->images.items[i]))
            return NULL;
    }
    for (size_t i = 0; truth && i < truth->categories.count; i++) {
        if (!tu_array_push(&coco->categories, truth->categories.items[i]))
            return NULL;
    }
    coco->has_scores = truth;
    coco->has.image_attributes = truth && truth->has.image_attributes;
    coco->attributes = truth ? truth->attributes : NULL;
    return coco;
}

static bool stream(tu_coco_parser *self, tu_input *input)
{
    if (!self->keeps_all || self->is_results)
        return tu_tree_stream_json(input, visit, self);
    tu_text_add(self->others, "{", 1);
    if (!tu_tree_stream_members(input, TU_COCO_LISTS, visit, self) || !tu_text_string(self->others))
        return false;
    self->coco->attributes = self->others->length > 1 ? self->others->data + 1 : NULL;
    return true;
}

static const tu_coco *parse(tu_coco_parser *self, tu_input *input, const tu_coco *truth)
{
    self->coco = input ? new_coco(truth) : NULL;
    self->is_results = truth;
    self->attributes = tu_text_new();
    self->others = tu_text_new();
    self->spellings = tu_dict_new();
    const bool ok = self->coco && self->attributes && self->others && self->spellings &&
                    stream(self, input) && tu_coco_renumber(self) && tu_coco_arrange(self);
    free(self->own_images.items);
    free(self->own_categories.items);
    if (!ok)
        return tu_fail_in_null("%s", self->path);
    if (!truth && !self->keeps_all && self->items == 0)
        tu_warn("%s: it lists no images, categories or annotations", self->path);
    return self->coco;
}

const tu_coco *tu_coco_read(tu_input *input, const char *path, const tu_coco *truth,
                            bool with_masks)
{
    return parse(&(tu_coco_parser){.path = path, .with_masks = with_masks}, input, truth);
}

const tu_coco *tu_coco_read_all(tu_input *input, const char *path, const tu_coco *truth)
{
    return parse(&(tu_coco_parser){.path = path, .with_masks = true, .keeps_all = true}, input,
                 truth);
}

const char *tu_coco_key(const tu_coco_image *image)
{
    if (*image->file_name)
        return tu_key_of_picture(image->file_name);
    return image->id_text ? image->id_text : tu_sprintf("%" PRId64, image->id);
}
