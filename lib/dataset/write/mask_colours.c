#include "dataset/write/mask_colours.h"

#include <string.h>

#include "dataset/attributes.h"
#include "dataset/read/colour_map.h"

bool tu_note_colour_map(tu_writer *writer, const tu_item *item)
{
    const tu_tree *attributes = NULL;
    if (!item->mask || !writer->kind->mask_folder || writer->masks++ > 0)
        return true;
    if (!tu_attributes_at(item->record, TU_DATASET_ATTRIBUTES, 0, &attributes))
        return false;
    const char *text = tu_tree_text(attributes, TU_COLOUR_MAP);
    if (text)
        tu_text_add(writer->colour_map, text, strlen(text));
    return true;
}

static bool has_same_names(const tu_colour_map *a, const tu_colour_map *b)
{
    return a->names && b->names && a->names->count == b->names->count &&
           a->names->item_size == b->names->item_size &&
           memcmp(a->names->data, b->names->data, tu_tensor_size(a->names)) == 0;
}

static bool check_old_masks(const tu_writer *writer, const char *folder, const char *map)
{
    const tu_samples *masks = tu_samples_if_any(folder, "png");
    for (size_t i = 0; masks && !writer->options->replaces && i < masks->count; i++) {
        const char *key = masks->items[i].key;
        if (!tu_dict_find(writer->stems, key, strlen(key)) &&
            !tu_transaction_removes(writer->transaction, masks->items[i].path))
            return tu_fail("%s would stay, though %s changes; edit all of the dataset, or write "
                           "to another folder",
                           masks->items[i].path, map);
    }
    return masks;
}

bool tu_write_colour_map(const tu_writer *writer)
{
    if (writer->colour_map->length == 0)
        return tu_text_string(writer->colour_map);
    const char *folder = tu_join_path(writer->options->path, writer->kind->mask_folder);
    const char *inner = tu_join_path(folder, "labelmap.txt");
    const char *path =
        tu_is_file(inner) ? inner : tu_join_path(writer->options->path, "labelmap.txt");
    tu_colour_map old;
    tu_colour_map new;
    if (!inner || !tu_colour_map_find(folder, &old) ||
        !tu_colour_map_parse(tu_sprintf("%s", writer->colour_map->data), TU_COLOUR_MAP, &new))
        return false;
    return (!old.names || has_same_names(&old, &new) || check_old_masks(writer, folder, path)) &&
           tu_write_text(writer, path, writer->colour_map);
}
