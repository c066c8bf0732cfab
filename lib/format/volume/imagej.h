/* ImageJ's hyperstacks: TIFF files whose description has lines of KEY=VALUE. */
#ifndef TU_FORMAT_VOLUME_IMAGEJ_H
#define TU_FORMAT_VOLUME_IMAGEJ_H

#include "format/image/tiff_series.h"
#include "format/image/tiff_write.h"

/* How many images a description tells of; 0 if it is not ImageJ's, or does not tell. */
int64_t tu_imagej_count(const char *description);

/* Describes the series of all pages. It stays without a shape if the description tells nothing, or
 * is not true of them. */
void tu_imagej_describe(tu_tiff_series *series, const tu_tiff_pages *pages);

/* What the file has that we cannot write and the pixels cannot bring back; NULL if nothing. */
const char *tu_imagej_irreplaceable(const tu_tiff_pages *pages);

/* False, and no error, if ImageJ cannot hold the type, the axes or the spacing. */
bool tu_imagej_plan(const tu_tensor *tensor, const tu_space *space, tu_tiff_plan *plan);

#endif
