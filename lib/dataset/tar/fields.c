/* Decodes the members of a sample from a tar shard, each by its extension. */
#include "core/sound.h"
#include "core/space.h"
#include "dataset/read/loading.h"
#include "dataset/tar/tar.h"
#include "format/reader.h"
#include "format/text/json_text.h"
#include "io/bounds.h"
#include "io/bytes.h"
#include "io/text_file.h"
#include "io/unicode.h"

char *tu_tar_unescape(const char *text, size_t length)
{
    char *plain = tu_copy_string(text, length);
    char *end = plain;
    for (const char *at = plain; at && *at;) {
        const char escaped = tu_tar_escape_at(at);
        *end++ = (char)(escaped ? escaped : *at);
        at += escaped ? 3 : 1;
    }
    if (end)
        *end = '\0';
    return plain;
}

static tu_tensor *text_or_bytes(tu_tensor *bytes)
{
    if (!tu_is_plain_text(tu_tensor_bytes(bytes)))
        return tu_tensor_copy(bytes);
    const char *text = tu_copy_string(bytes->data, tu_tensor_size(bytes));
    return text ? tu_tensor_string(text) : NULL;
}

static bool load_number(tu_record *record, const char *name, const tu_tensor *bytes)
{
    char *text = tu_plain_text(tu_tensor_bytes(bytes));
    int64_t number = 0;
    return text && tu_field_int(tu_trim(text), "it", &number) && tu_set_int(record, name, number);
}

/* The members of a record become fields: their own, or below the member's name if it has one. */
static bool load_record(tu_record *record, const char *name, const tu_record *contents)
{
    if (contents && *name && tu_is_bare_but_for_space(contents))
        contents = tu_record_without_space(contents);
    if (contents && !contents->is_bare && !tu_check_outer_name(name))
        return false;
    for (size_t i = 0; contents && i < contents->fields.count; i++) {
        const tu_field *field = &contents->fields.items[i];
        const char *title = !*name              ? field->name
                            : contents->is_bare ? name
                                                : tu_sprintf("%s/%s", name, field->name);
        if (!title || (strcmp(title, "key") != 0 && !tu_record_add(record, title, field->tensor)))
            return false;
    }
    return contents;
}

/* JSON that is not all tensors stays text. */
static bool load_json(tu_record *record, const char *name, tu_tensor *bytes)
{
    const tu_record *contents = tu_json_parse(tu_tensor_bytes(bytes));
    bool fits = contents && (*name || !contents->is_bare);
    for (size_t i = 0; fits && !*name && i < contents->fields.count; i++) {
        const char *title = contents->fields.items[i].name;
        fits = strcmp(title, "key") == 0 || !tu_record_get(record, title);
    }
    if (fits)
        return load_record(record, name, contents);
    return tu_record_add(record, *name ? name : "json", text_or_bytes(bytes));
}

static bool load_picture(tu_loading *loading, const char *name, const tu_tensor *bytes)
{
    if (!*name && loading->height == 0)
        return tu_load_picture(loading, bytes);
    if (strcmp(name, "mask") == 0)
        return tu_record_add(loading->record, name, tu_decode_mask(bytes));
    const tu_record *picture = tu_decode_record(bytes);
    return picture && load_record(loading->record, name, tu_record_without_space(picture));
}

/* Without --encoding, a member that is not UTF-8 is kept as bytes. */
static tu_tensor *decoded(tu_tensor *bytes)
{
    tu_bytes text;
    if (!tu_names_other_encoding())
        return bytes;
    return tu_decode_text(tu_tensor_bytes(bytes), &text) ? tu_copy_bytes(text) : NULL;
}

static bool load_member(tu_loading *loading, const char *extension, tu_tensor *bytes)
{
    const char *type = strrchr(extension, '.') + 1;
    const char *name = tu_tar_unescape(extension + 1, (size_t)tu_max(0, type - extension - 2));
    tu_record *record = loading->record;
    bytes = tu_is_any_of(type, "json|txt") ? decoded(bytes) : bytes;
    loading->member = tu_sprintf("member %s", extension);
    if (!name || !bytes || !loading->member)
        return false;
    if (tu_is_any_of(type, TU_READABLE_PICTURE_EXTENSIONS))
        return load_picture(loading, !*name && loading->height ? type : name, bytes);
    if (tu_is_any_of(type, "cls"))
        return load_number(record, *name ? name : "label", bytes);
    if (tu_is_any_of(type, "json"))
        return load_json(record, name, bytes);
    if (tu_is_any_of(type, "npy|npz|safetensors|" TU_SOUND_EXTENSIONS))
        return load_record(record, name, tu_decode_record(bytes));
    return tu_record_add(record, *name && tu_is_any_of(type, "txt") ? name : extension + 1,
                         text_or_bytes(bytes));
}

/* JSON comes last, as it may repeat what other members say. */
bool tu_tar_load(tu_loading *loading)
{
    const tu_record *packed = loading->packed;
    const tu_tensor *fault = tu_record_get(packed, TU_TAR_FAULT);
    if (fault)
        return tu_fail("%.*s", (int)tu_tensor_size(fault), (const char *)fault->data);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 1; i < packed->fields.count; i++) {
            const tu_field *member = &packed->fields.items[i];
            const bool is_member = member->name[0] == '.';
            if (is_member && tu_is_any_of(member->name, ".json") == (pass == 1) &&
                !load_member(loading, member->name, member->tensor))
                return tu_fail_in("member %s", member->name);
            if (!is_member && pass == 1 &&
                !tu_record_set(loading->record, member->name, member->tensor))
                return false;
        }
    }
    return tu_settle_box_types(loading->record);
}
