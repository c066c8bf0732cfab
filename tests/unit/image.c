/* image FILE CHANNELS INDICES: writes the picture as decoded with those options, having checked
 * that probing it agrees with decoding it.
 * image FILE EXTENSION: writes, as a vector of bytes, the picture file for a .npy file. */
#include "format/image/image.h"
#include "check.h"
#include "format/reader.h"
#include "io/bytes.h"
#include "sink/sink.h"

static int encode(const char *path, const char *extension)
{
    tu_image_kind kind = TU_IMAGE_BMP;
    while (kind > TU_IMAGE_PNG && strcmp(tu_image_extension(kind), extension) != 0)
        kind--;
    const tu_record *record = tu_read_record(path);
    tu_bytes file;
    CHECK(record && tu_image_encode(tu_record_result(record), kind, TU_JPEG_QUALITY, &file));
    CHECK(tu_image_kind_of(file) == kind && tu_image_is_lossy(file) == (kind == TU_IMAGE_JPEG));
    CHECK(tu_write_record(&(tu_sink_options){0}, tu_record_bare(tu_copy_bytes(file))));
    return 0;
}

int main(int argc, char **argv)
{
    TU_SCOPE;
    if (argc == 3)
        return encode(argv[1], argv[2]);
    CHECK(argc == 4);
    const tu_tensor *file = tu_read_file(argv[1]);
    CHECK(file);
    tu_image_info info;
    CHECK(tu_image_probe(tu_tensor_bytes(file), &info));
    const tu_tensor *plain = tu_picture_decode(tu_tensor_bytes(file), NULL);
    CHECK(plain && plain->shape.dim[0] == info.height && plain->shape.dim[1] == info.width);
    CHECK(plain->count == info.height * info.width * info.channels);
    const tu_image_options options = {.channels = argv[2][0] - '0', .indices = argv[3][0] == '1'};
    tu_tensor *image = tu_picture_decode(tu_tensor_bytes(file), &options);
    CHECK(tu_write_record(&(tu_sink_options){0}, tu_record_bare(image)));
    return 0;
}
