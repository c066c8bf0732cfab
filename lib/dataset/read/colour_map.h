/* CVAT's labelmap.txt, which gives each class the colour that it has in masks. The scope owns what
 * is made. */
#ifndef TU_DATASET_READ_COLOUR_MAP_H
#define TU_DATASET_READ_COLOUR_MAP_H

#include "dataset/classes.h"

/* The member of dataset_attributes that has such a file's text, once its classes were edited. */
#define TU_COLOUR_MAP "labelmap"

typedef struct {
    const char *path;
    tu_tensor *names; /* NULL if there is no map. */
    tu_dict *by_colour;
    const uint8_t *colours; /* R, G, B of each. */
} tu_colour_map;

/* From lines of NAME:R,G,B:PARTS:ACTIONS. Other programs keep a plain list under the same name, so
 * a text without any colour gives no map, and no error. It changes the text. */
bool tu_colour_map_parse(char *text, const char *path, tu_colour_map *map);

/* The map in a folder of masks or in the one above, if there is one. */
bool tu_colour_map_find(const char *folder, tu_colour_map *map);

tu_classes *tu_colour_map_classes(const tu_colour_map *map);

/* Whether a palette has the colour of some class at another index than the class's own, as after
 * optimising a PNG. `picture` has the colours of those indices. */
bool tu_colour_map_reorders(const tu_colour_map *map, const tu_tensor *picture,
                            const tu_tensor *indices);

/* The class of each pixel of a u8 H,W,3 or H,W,4, as u8 or u16. */
tu_tensor *tu_colour_map_apply(const tu_colour_map *map, const tu_tensor *picture);

#endif
