/* Joining tiles whose own fields may say anything. */
#include "op/tile/join.h"

/* The input is a file of records, which are all taken for tiles of the first one's picture. */
static bool parse_tiles(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    static const tu_join_options options = {TU_TILES_SCALED, 0, 0.5};
    tu_reader *reader = tu_reader_over(tu_input_from_bytes(input), "input");
    tu_joiner *joiner = NULL;
    uint64_t picture = 0;
    for (tu_record *tile = NULL; reader && tu_reader_next(reader, &tile);) {
        tu_tile_place place;
        if (tile && !tu_read_tile_place(tile, &place))
            return false;
        if (!tile || (joiner && tu_picture_of_tile(tile) != picture)) {
            const tu_record *whole = joiner ? tu_joined_picture(joiner) : NULL;
            if (whole)
                use_record(whole);
            return whole || !joiner;
        }
        picture = tu_picture_of_tile(tile);
        joiner = joiner ? joiner : tu_joiner_new(tile, &place, &options);
        if (!joiner || !tu_join_tile(joiner, tile, &place))
            return false;
    }
    return false;
}
