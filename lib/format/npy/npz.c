/* Reads .npz, a zip of .npy files. */
#include "format/npy/npz.h"

#include "format/image/codec.h"
#include "format/metadata.h"
#include "format/npy/header.h"
#include "format/reader.h"
#include "format/registry.h"
#include "io/bounds.h"
#include "io/bytes.h"
#include "syntax/zip.h"

static bool add_member(tu_record *record, const char *file, const tu_tensor *bytes)
{
    if (!bytes)
        return false;
    const char *dot = strrchr(file, '.');
    if (!tu_starts_with(tu_tensor_bytes(bytes), TU_NPY_MAGIC, TU_NPY_MAGIC_SIZE))
        return dot && strcmp(dot, ".pkl") == 0
                   ? tu_fail("a pickle, which is never read; save as .safetensors or .npz")
                   : tu_fail("not a .npy file, so this zip is no .npz");
    const tu_record *member = tu_decode_record(bytes);
    if (member && !member->is_bare && !tu_check_outer_name(file))
        return false;
    const int stem = (int)(dot && strcmp(dot, ".npy") == 0 ? (size_t)(dot - file) : strlen(file));
    for (size_t i = 0; member && i < member->fields.count; i++) {
        const tu_field *field = &member->fields.items[i];
        const char *name = member->is_bare ? tu_sprintf("%.*s", stem, file)
                                           : tu_sprintf("%.*s/%s", stem, file, field->name);
        if (!name || !tu_record_add(record, name, field->tensor))
            return false;
    }
    return member;
}

/* Folders, and what macOS adds when it zips one, hold no arrays. */
static bool is_clutter(const char *name)
{
    const char *slash = strrchr(name, '/');
    const char *base = slash ? slash + 1 : name;
    return (slash && !*base) || strcmp(base, ".DS_Store") == 0 ||
           strncmp(name, "__MACOSX/", 9) == 0;
}

static bool read_comment(tu_record *record, tu_bytes comment)
{
    const size_t lead = strlen(TU_NPZ_METADATA);
    return tu_starts_with(comment, TU_NPZ_METADATA, lead)
               ? tu_metadata_parse(record, tu_bytes_from(comment, lead))
               : tu_image_refuse_another(comment, TU_IMAGE_OTHER, ".npz");
}

static tu_record *decode(const tu_tensor *bytes)
{
    tu_bytes directory;
    tu_record *record =
        tu_zip_directory(tu_tensor_bytes(bytes), &directory) ? tu_record_new() : NULL;
    if (record && !read_comment(record, tu_zip_comment(tu_tensor_bytes(bytes))))
        return NULL;
    while (record && directory.size > 0) {
        TU_SCOPE;
        tu_zip_member member;
        if (!tu_zip_next(&directory, &member))
            return NULL;
        if (!is_clutter(member.name) &&
            !add_member(record, member.name, tu_zip_contents(bytes, &member)))
            return tu_fail_in_null("%.200s", member.name);
    }
    return record;
}

static bool matches(tu_bytes head)
{
    return tu_starts_with(head, "PK\3\4", 4) || tu_starts_with(head, "PK\5\6", 4);
}

const tu_format tu_npz_format = {
    .names = "npz",
    .matches = matches,
    .decode = decode,
    .write = tu_npz_write,
    .holds_all_fields = true,
    .takes_stored = true,
};
