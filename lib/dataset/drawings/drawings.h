/* What people drew on pictures in a labelling tool, as the tool's own export has it. The readers of
 * such files fill these in when they open them, and share the rest. */
#ifndef TU_DATASET_DRAWINGS_DRAWINGS_H
#define TU_DATASET_DRAWINGS_DRAWINGS_H

#include "dataset/dataset.h"
#include "op/mask/outlines.h"

typedef struct {
    const char *class; /* NULL if it has none. */
    double box[4];
    tu_polygon polygon; /* Of no corners for a plain box. */
    const char *runs;   /* NULL, or a mask over the box: lengths of runs along its rows. */
    tu_text *members;   /* NULL, or those of its JSON attributes so far. */
} tu_figure;

typedef struct {
    int64_t height; /* Of the picture as it was drawn on; 0 if unknown. */
    int64_t width;
    tu_range figures;
    tu_range tags;     /* The classes of the whole picture. */
    tu_text *members;  /* NULL, or those of its JSON attributes so far. */
    const char *error; /* Why it is a bad sample; else NULL. */
} tu_drawing;

/* A dataset's state. */
typedef struct {
    const char *path;
    TU_ARRAY(tu_drawing) drawings; /* By the samples' numbers. */
    TU_ARRAY(tu_figure) figures;
    TU_ARRAY(const char *) tags;
    tu_classes *listed; /* The classes that the file lists. */
    bool has_polygons;
    bool has_runs;
    bool has_attributes;
} tu_drawings;

tu_drawings *tu_drawings_open(tu_dataset *dataset, const char *path);

/* Adds a sample. The figures and tags that follow are its own. */
tu_drawing *tu_add_drawing(tu_dataset *dataset, tu_sample sample);
bool tu_add_figure(tu_drawings *self, const tu_figure *figure);
bool tu_add_tag(tu_drawings *self, const char *name);

/* Makes the last error that of the latest sample. False if it is worse than bad data. */
bool tu_spoil_drawing(tu_drawings *self, const char *place);

/* Turns a box clockwise about a point, which makes it a polygon. */
bool tu_turn_figure(tu_figure *figure, double degrees, double x, double y);

/* Starts a member of such attributes, and returns the text for its value to be appended to. */
tu_text *tu_start_member(tu_text **members, const char *name);

/* Settles the classes and chooses the part, once all is added. */
bool tu_drawings_finish(tu_dataset *dataset);

bool tu_drawings_load(tu_loading *loading);

#endif
