/* Thinning out detections that overlap. The list ends up best first. */
#ifndef TU_OP_BOX_NMS_H
#define TU_OP_BOX_NMS_H

#include "op/box/list.h"

typedef enum {
    TU_THIN_BY_DECAYING_LINEARLY, /* Soft-NMS (Bodla et al. 2017), both. */
    TU_THIN_BY_DECAYING_GAUSSIAN,
    TU_THIN_BY_SUPPRESSING,
    TU_THIN_BY_FUSING, /* Weighted box fusion (Solovyev et al. 2021). */
} tu_thinning;

typedef struct {
    tu_thinning method;
    double iou; /* From 0 to 1: boxes interact above it. The Gaussian decay has `sigma` instead. */
    double sigma;
    double least_score; /* A box that decays to this is dropped. */
    int64_t models;     /* A fused score is lowered if fewer boxes than this went into it. */
    int64_t most;       /* How many to keep. */
    bool ignores_labels;

    /* These three are not for fusing. */
    int uses_probiou;
    bool is_fast;               /* Suppressed boxes suppress too (Bolya et al. 2019). */
    const double (*corners)[8]; /* By row, if the boxes are oriented; else NULL. */
} tu_thinning_options;

/* A fused box takes the row of its best member. */
bool tu_box_list_thin(tu_box_list *list, const tu_thinning_options *options);

#endif
