/* Reads .npz, a zip of .npy files. */
#include "format/npy/npz.h"

#include "format/foreign.h"
#include "format/image/codec.h"
#include "format/member.h"
#include "format/metadata.h"
#include "format/npy/header.h"
#include "format/reader.h"
#include "format/registry.h"
#include "io/bounds.h"
#include "io/bytes.h"
#include "io/paths.h"
#include "syntax/zip.h"

static const char *stem_of(const char *file)
{
    const char *dot = strrchr(file, '.');
    return dot && strcmp(dot, ".npy") == 0 ? tu_copy_string(file, (size_t)(dot - file)) : file;
}

static bool add_member(tu_record *record, const char *file, const char *stem,
                       const tu_tensor *bytes)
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
    for (size_t i = 0; member && i < member->fields.count; i++) {
        const tu_field *field = &member->fields.items[i];
        const char *name = member->is_bare ? stem : tu_sprintf("%s/%s", stem, field->name);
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

static tu_record *decode(const tu_tensor *bytes, const char *wanted)
{
    tu_bytes directory;
    tu_text *passed = bytes ? tu_text_new() : NULL;
    tu_record *record =
        passed && tu_zip_directory(tu_tensor_bytes(bytes), &directory) ? tu_record_new() : NULL;
    if (!record || !read_comment(record, tu_zip_comment(tu_tensor_bytes(bytes))))
        return NULL;
    while (directory.size > 0) {
        TU_SCOPE;
        tu_zip_member member;
        const char *stem = tu_zip_next(&directory, &member) ? stem_of(member.name) : NULL;
        if (!stem)
            return NULL;
        if (is_clutter(member.name))
            continue;
        if (!tu_leads_to_member(stem, wanted))
            tu_pass_member(passed, stem);
        else if (!add_member(record, member.name, stem, tu_zip_contents(bytes, &member)))
            return tu_fail_in_null("%.200s", member.name);
    }
    return tu_keep_member(record, wanted, passed) ? record : NULL;
}

static bool read_record(tu_reader *reader, tu_record **record)
{
    return reader->records > 0 ||
           (*record = decode(tu_input_take_rest(reader->input), reader->member));
}

/* An Office document is a zip too, which format/foreign.c names. */
static bool is_document(tu_bytes head)
{
    return head.size > TU_ZIP_LOCAL_HEADER_SIZE &&
           tu_starts_with(tu_bytes_from(head, TU_ZIP_LOCAL_HEADER_SIZE), TU_OFFICE_MEMBER,
                          strlen(TU_OFFICE_MEMBER));
}

static bool matches(tu_bytes head)
{
    return tu_starts_with(head, "PK\3\4", 4) ? !is_document(head)
                                             : tu_starts_with(head, "PK\5\6", 4);
}

const tu_format tu_npz_format = {
    .names = "npz",
    .matches = matches,
    .read = read_record,
    .finds_members = true,
    .write = tu_npz_write,
    .holds_all_fields = true,
    .takes_stored = true,
};
