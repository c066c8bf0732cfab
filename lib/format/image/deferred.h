/* Pictures that are decoded by the stage that uses them: on its threads, and only where it reads.
 * Until then the tensor is empty. */
#ifndef TU_FORMAT_IMAGE_DEFERRED_H
#define TU_FORMAT_IMAGE_DEFERRED_H

#include "core/deferred.h"
#include "format/image/image.h"

extern const tu_deferral tu_undecoded_picture;

typedef tu_tensor *tu_picture_decoder(tu_bytes file, const tu_image_options *options);

/* `name`, which may be NULL, comes before the message if the file turns out to be damaged. */
tu_tensor *tu_defer_picture(const tu_tensor *file, tu_picture_decoder *decoder, int channels,
                            const char *name);

/* The bytes of an undecoded picture; none for any other tensor, or for NULL. */
tu_bytes tu_deferred_file(const tu_tensor *tensor);

/* All of its pixels, as a region. */
bool tu_deferred_extent(const tu_tensor *picture, tu_region *extent);

/* As tu_settled, but pixels outside the region may be left unset. */
tu_tensor *tu_settled_region(const tu_tensor *picture, const tu_region *region);

#endif
