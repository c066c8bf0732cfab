/* The targets for Zarr, whose stores are made in the scratch folder. */
#include "core/remove_tree.h"
#include "core/stored.h"
#include "io/atomic_file.h"

/* Only a corner is read, as an array of any size may have no chunks. */
static bool use_corner(const tu_tensor *tensor)
{
    tu_section corner = tu_section_all(&tensor->shape);
    for (int axis = 0; axis < corner.rank; axis++)
        corner.along[axis].end = tu_min(corner.along[axis].end, axis + 3 < corner.rank ? 1 : 4);
    return use_tensor(tu_read_section(tensor, &corner));
}

static bool parse_store(const fuzz_target *target, const tu_tensor *input)
{
    tu_words files;
    tu_bytes rest = tu_tensor_bytes(input);
    require(tu_split(target->files, ',', &files) && tu_remove_tree("store"),
            "a store can be begun");
    for (size_t i = 0; i < files.count && (i == 0 || rest.size > 0); i++) {
        require(tu_make_parent_folders(files.items[i]), "a store can be made");
        write_file(files.items[i], next_part(&rest));
    }
    tu_reader *reader = tu_reader_open("store", NULL);
    tu_record *record = NULL;
    if (reader)
        reader->gives_stored = true;
    bool ok = reader && tu_reader_next(reader, &record);
    for (size_t i = 0; ok && i < record->fields.count; i++)
        ok = use_corner(record->fields.items[i].tensor);
    return ok;
}

/* The input is one shard. Its first byte chooses where the index is, and whether it has a CRC. */
static bool parse_shard(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    const tu_bytes bytes = tu_tensor_bytes(input);
    if (bytes.size == 0)
        return tu_fail("it has no options");
    tu_text *store = tu_text_new();
    require(store, "a store can be begun");
    tu_text_printf(
        store,
        "{\"zarr_format\":3,\"node_type\":\"array\",\"shape\":[3,4],\"data_type\":\"uint8\","
        "\"chunk_grid\":{\"name\":\"regular\",\"configuration\":{\"chunk_shape\":[4,4]}},"
        "\"chunk_key_encoding\":\"default\",\"codecs\":[{\"name\":\"sharding_indexed\","
        "\"configuration\":{\"chunk_shape\":[2,2],\"codecs\":[\"bytes\"],"
        "\"index_location\":\"%s\",\"index_codecs\":[\"bytes\"%s]}}]}\n~~~\n",
        bytes.data[0] & 1 ? "start" : "end", bytes.data[0] & 2 ? ",\"crc32c\"" : "");
    tu_text_add(store, bytes.data + 1, bytes.size - 1);
    const tu_tensor *files = tu_copy_bytes((tu_bytes){(const void *)store->data, store->length});
    return files && parse_store(&(fuzz_target){.files = "store/zarr.json,store/c/0/0"}, files);
}
