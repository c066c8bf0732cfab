/* ImageJ's hyperstacks: TIFF files whose description has lines of KEY=VALUE. */
#ifndef TU_FORMAT_VOLUME_IMAGEJ_H
#define TU_FORMAT_VOLUME_IMAGEJ_H

#include "format/image/tiff_series.h"
#include "format/image/tiff_write.h"

/* How many images a description tells of; 0 if it is not ImageJ's, or does not tell. */
int64_t tu_imagej_count(const char *description);

/* Describes the series of all pages. It stays without a shape if the description tells nothing, or
 * is not true of its one page. With several, that fails. */
bool tu_imagej_describe(tu_tiff_series *series, const tu_tiff_pages *pages);

/* What the file has that we cannot write and the pixels cannot bring back; NULL if nothing. */
const char *tu_imagej_irreplaceable(const tu_tiff_pages *pages);

/* The kinds of notes that stay true whatever becomes of the pixels: the info and the properties. */
#define TU_IMAGEJ_TEXTS "info|prop"

/* Whether the file has notes of any of these kinds. */
bool tu_imagej_has_notes(const tu_tiff_pages *pages, const char *names);

/* Copies those that are true of the tensor that replaces the series into empty notes. Colour tables
 * need as many channels as before, and labels the same pages. */
bool tu_imagej_keep_notes(const tu_tiff_pages *pages, const tu_tiff_series *series,
                          const tu_shape *shape, const tu_space *space, const tu_tiff_notes *to);

/* False, and no error, if ImageJ cannot hold the type, the axes or the spacing. */
bool tu_imagej_plan(const tu_tensor *tensor, const tu_space *space, tu_tiff_plan *plan);

#endif
