#include "dataset/read/class_masks.h"

#include <string.h>

#include "dataset/attributes.h"
#include "io/paths.h"
#include "io/unicode.h"
#include "op/cast.h"
#include "syntax/json_string.h"

static bool starts_with_background(const tu_classes *classes)
{
    return classes->list.count > 0 &&
           tu_is_any_of(classes->list.items->name,
                        "background|_background_|__background__|bg|unlabeled|unlabelled");
}

static int64_t new_value(const tu_class_plan *plan, int64_t dropped, int64_t value)
{
    if (value < 0 || value >= (int64_t)plan->before->list.count)
        return value;
    return plan->classes[value].place < 0 ? dropped : plan->classes[value].place;
}

static tu_tensor *renumbered(const tu_class_plan *plan, tu_tensor *mask)
{
    const bool has_background = starts_with_background(plan->before) && plan->classes->place == 0;
    const int64_t ignored = plan->after->list.count > UINT8_MAX ? UINT16_MAX : UINT8_MAX;
    const int64_t dropped = has_background ? 0 : ignored;
    const bool is_small = mask->dtype == TU_U8 && ignored == UINT8_MAX;
    const tu_tensor *old = is_small ? mask : tu_convert_exactly(mask, TU_I64);
    tu_tensor *new = old ? tu_tensor_new(old->dtype, &old->shape) : NULL;
    if (!new)
        return NULL;
    uint8_t table[UINT8_MAX + 1];
    for (int value = 0; value <= UINT8_MAX; value++)
        table[value] = (uint8_t)new_value(plan, dropped, value);
    for (int64_t i = 0; is_small && i < old->count; i++)
        ((uint8_t *)new->data)[i] = table[((const uint8_t *)old->data)[i]];
    for (int64_t i = 0; !is_small && i < old->count; i++)
        ((int64_t *)new->data)[i] = new_value(plan, dropped, ((const int64_t *)old->data)[i]);
    return tu_convert_exactly(new, mask->dtype);
}

static bool renumber(const tu_class_plan *plan, tu_record *record)
{
    tu_tensor *mask = tu_record_get(record, "mask");
    if (!plan->renumbers)
        return true;
    if (mask->shape.rank == 3 && mask->shape.dim[2] == (int64_t)plan->before->list.count)
        return tu_fail_usage("its mask, %s, may have a channel for each class, so it cannot be "
                             "renumbered; do that by tmath",
                             TU_SHAPE_TEXT(&mask->shape));
    return tu_record_set(record, "mask", renumbered(plan, mask)) || tu_fail_in("mask");
}

static bool edit_by_colours(const tu_class_edits *edits, const tu_colour_map *colours,
                            tu_record *record)
{
    const tu_class_plan *plan = tu_plan_classes(edits, tu_colour_map_classes(colours));
    tu_text *lines = plan ? tu_text_new() : NULL;
    tu_text *json = lines ? tu_text_new() : NULL;
    for (int64_t i = 0; json && i < colours->names->count; i++) {
        const uint8_t *rgb = colours->colours + 3 * i;
        if (plan->classes[i].leader != i)
            continue;
        const char *name = plan->after->list.items[plan->classes[i].place].name;
        if (strpbrk(name, "\r\n") || strchr("#\"", *name))
            return tu_fail_usage("a colour map cannot hold the class '%s'", name);
        tu_text_printf(lines, "%s:%d,%d,%d::\n", name, rgb[0], rgb[1], rgb[2]);
    }
    const char *text = json ? tu_text_string(lines) : NULL;
    if (!text)
        return false;
    tu_json_add_string(json, tu_string_bytes(text));
    return renumber(plan, record) &&
           tu_set_attribute(record, TU_DATASET_ATTRIBUTES, TU_COLOUR_MAP, tu_text_string(json));
}

/* Beside objects, a mask often has a background of its own at 0, as in VOC. */
static bool surely_indexes_classes(const tu_mask_editing *self)
{
    const tu_tensor *labels = tu_record_get(self->original, "labels");
    return starts_with_background(self->plan->before) ||
           !(tu_record_get(self->original, "label") || (labels && labels->count > 0));
}

bool tu_edit_mask(const tu_mask_editing *self, tu_record *record)
{
    const tu_tree *attributes = NULL;
    if (!tu_record_get(record, "mask"))
        return true;
    if (self->colours && self->colours->names)
        return edit_by_colours(self->edits, self->colours, record);
    if (!tu_attributes_at(record, TU_DATASET_ATTRIBUTES, 0, &attributes))
        return false;
    const char *carried = tu_tree_text(attributes, TU_COLOUR_MAP);
    tu_colour_map colours = {0};
    if (carried && !tu_colour_map_parse(tu_sprintf("%s", carried), TU_COLOUR_MAP, &colours))
        return false;
    if (colours.names)
        return edit_by_colours(self->edits, &colours, record);
    if (self->plan->renumbers && !surely_indexes_classes(self))
        return tu_fail_usage("its mask may count the classes from 0 or from 1; name its values by "
                             "a labelmap.txt in --mask-dir, or by --classes with background first");
    return renumber(self->plan, record);
}
