/* libhdf5, loaded on first use. One thread at a time calls it, as not every build is safe for more.
 * Its macros for types and classes name its globals, so those go through tu_h5 too. */
#ifndef TU_FORMAT_VOLUME_HDF5_LIBRARY_H
#define TU_FORMAT_VOLUME_HDF5_LIBRARY_H

#include "core/error.h"

#ifdef TU_SONAME_HDF5
#include <hdf5.h>

#include "core/library.h"

#if H5_VERSION_GE(1, 12, 0)
#define TU_H5_OBJECT_INFO H5Oget_info3
#else
#define TU_H5_OBJECT_INFO H5Oget_info2
#endif

#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
#define TU_H5_HAS_LOCKING 1
#define TU_H5_LOCKING(X) X(H5Pset_file_locking)
#else
#define TU_H5_LOCKING(X)
#endif

/* clang-format off */
#define TU_H5_SYMBOLS(X)                                                                           \
    X(H5open) X(H5dont_atexit) X(H5allocate_memory) X(H5free_memory) X(H5Eset_auto2) X(H5Ewalk2)   \
    X(H5Iinc_ref) X(H5Idec_ref) X(H5Iget_type) X(H5Oopen) X(TU_H5_OBJECT_INFO) X(H5Literate)       \
    X(H5Fopen) X(H5Fcreate) X(H5Fclose) X(H5Fget_file_image) X(H5Gcreate2) X(H5Gget_create_plist)  \
    X(H5Aexists) X(H5Aopen) X(H5Aget_type) X(H5Aget_space) X(H5Aread) X(H5Acreate2) X(H5Awrite)    \
    X(H5Aiterate2) X(H5Zfilter_avail) X(H5Zregister)                                               \
    X(H5Dget_type) X(H5Dget_space) X(H5Dget_create_plist) X(H5Dget_offset) X(H5Dget_storage_size)  \
    X(H5Dget_chunk_storage_size) X(H5Dread) X(H5Dread_chunk) X(H5Dcreate2) X(H5Dwrite)             \
    X(H5Dwrite_chunk) X(H5Dclose)                                                                  \
    X(H5Screate_simple) X(H5Sselect_hyperslab) X(H5Sget_simple_extent_type)                        \
    X(H5Sget_simple_extent_dims)                                                                   \
    X(H5Pcreate) X(H5Pset_fapl_core) X(H5Pset_fapl_stdio) X(H5Pset_file_image) TU_H5_LOCKING(X)    \
    X(H5Pset_file_image_callbacks) X(H5Pset_elink_cb) X(H5Tregister)                               \
    X(H5Pget_link_creation_order) X(H5Pset_link_creation_order) X(H5Pset_obj_track_times)          \
    X(H5Pset_char_encoding) X(H5Pget_layout) X(H5Pget_external_count) X(H5Pget_chunk)              \
    X(H5Pget_chunk_opts) X(H5Pget_nfilters) X(H5Pget_filter2) X(H5Pset_chunk) X(H5Pset_shuffle)    \
    X(H5Pset_deflate)                                                                              \
    X(H5Tcopy) X(H5Tcreate) X(H5Tequal) X(H5Tinsert) X(H5Tenum_create) X(H5Tenum_insert)           \
    X(H5Tenum_valueof) X(H5Tarray_create2) X(H5Tget_array_ndims) X(H5Tget_array_dims2)             \
    X(H5Tget_class) X(H5Tget_size) X(H5Tget_sign) X(H5Tget_precision) X(H5Tget_offset)             \
    X(H5Tget_super) X(H5Tget_nmembers) X(H5Tget_member_name) X(H5Tget_member_type)                 \
    X(H5Tget_member_offset) X(H5Tis_variable_str) X(H5Tset_size) X(H5Tset_order) X(H5Tset_fields)  \
    X(H5Tset_ebias) X(H5Tset_strpad) X(H5Tset_cset) X(H5Tget_cset)                                 \
    X(H5T_STD_U8LE_g) X(H5T_STD_U16LE_g) X(H5T_STD_U32LE_g) X(H5T_STD_U64LE_g) X(H5T_STD_I8LE_g)   \
    X(H5T_STD_I16LE_g) X(H5T_STD_I32LE_g) X(H5T_STD_I64LE_g) X(H5T_IEEE_F32LE_g)                   \
    X(H5T_IEEE_F64LE_g) X(H5T_C_S1_g)                                                              \
    X(H5P_CLS_FILE_ACCESS_ID_g) X(H5P_CLS_FILE_CREATE_ID_g) X(H5P_CLS_GROUP_CREATE_ID_g)           \
    X(H5P_CLS_LINK_ACCESS_ID_g) X(H5P_CLS_LINK_CREATE_ID_g) X(H5P_CLS_DATASET_CREATE_ID_g)         \
    X(H5P_CLS_DATASET_XFER_ID_g)
/* clang-format on */

typedef struct {
    TU_H5_SYMBOLS(TU_LIBRARY_POINTER)
} tu_hdf5_symbols;

extern tu_hdf5_symbols tu_h5;

/* Lets this thread use the library until the scope ends; it may have done so already. No stored
 * tensor may be read meanwhile, as other threads would wait for ever to decode it. */
bool tu_hdf5_enter(void);

/* Has the scope close what a call has just opened. If that failed, it gives a negative number and
 * the library's error. */
hid_t tu_hdf5_own(hid_t id);

/* A list of properties that the scope owns: TU_HDF5_LIST(FILE_ACCESS). */
#define TU_HDF5_LIST(class) tu_hdf5_own(tu_h5.H5Pcreate(*tu_h5.H5P_CLS_##class##_ID_g))

/* For counted objects, which may be destroyed on any thread. Closing accepts 0. */
hid_t tu_hdf5_retain(hid_t id);
void tu_hdf5_close(hid_t id);

/* Whether a call that has just returned succeeded. If not, its cause becomes the error. */
bool tu_hdf5_ok(int64_t status);

#else
/* Names the option that this build lacks. */
bool tu_hdf5_enter(void);
#endif

#endif
