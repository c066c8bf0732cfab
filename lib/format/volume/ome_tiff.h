/* OME-TIFF: TIFF files whose description is OME's XML. */
#ifndef TU_FORMAT_VOLUME_OME_TIFF_H
#define TU_FORMAT_VOLUME_OME_TIFF_H

#include "format/image/tiff_series.h"
#include "format/image/tiff_write.h"

/* Adds the series that are wanted, and sets `is_ome`; but does neither if the description is not
 * OME's, or is stale. Other files of a set are sought beside the path. */
bool tu_ome_find_series(tu_tiff_contents *contents, const tu_tiff_pages *pages, const char *path,
                        const char *member);

/* Fails if OME cannot hold the type, the axes or the unit. `old` is NULL, or is the description of
 * one series, of which all is kept that still holds. */
bool tu_ome_plan(const tu_tensor *tensor, const tu_space *space, const char *old,
                 tu_tiff_plan *plan);

#endif
