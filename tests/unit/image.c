/* image FILE CHANNELS INDICES: writes the picture as decoded with those options, having checked
 * that probing it agrees with decoding it. */
#include "format/image.h"
#include "check.h"
#include "format/sink.h"

int main(int argc, char **argv)
{
    TU_SCOPE;
    CHECK(argc == 4);
    const tu_tensor *file = tu_read_file(argv[1]);
    CHECK(file);
    tu_image_info info;
    CHECK(tu_image_probe(tu_tensor_bytes(file), &info));
    const tu_tensor *plain = tu_image_decode(tu_tensor_bytes(file), NULL);
    CHECK(plain && plain->shape.dim[0] == info.height && plain->shape.dim[1] == info.width);
    CHECK(plain->count == info.height * info.width * info.channels);
    const tu_image_options options = {argv[2][0] - '0', argv[3][0] == '1'};
    tu_tensor *image = tu_image_decode(tu_tensor_bytes(file), &options);
    CHECK(tu_write_record(&(tu_sink_options){0}, tu_record_bare(image)));
    return 0;
}
