#include "dataset/picture_source.h"

bool tu_note_picture_source(tu_tensor *image, const tu_tensor *bytes, const char *path)
{
    (void)bytes;
    (void)path;
    return image;
}
