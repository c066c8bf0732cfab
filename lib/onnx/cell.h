/* One step of an RNN, a GRU or an LSTM, recorded on the tape. */
#ifndef TU_ONNX_CELL_H
#define TU_ONNX_CELL_H

#include "graph/operator.h"

/* The operators' variants. */
enum { TU_RNN, TU_GRU, TU_LSTM };

enum { TU_FORWARD, TU_REVERSE, TU_BOTH };

/* The formula is of the argument a, alpha as b, and beta as c. */
typedef struct {
    const char *name;
    const char *formula;
    double alpha;
    double beta;
} tu_activation;

typedef struct {
    int direction;
    int directions;
    bool is_batch_first;
    double clip;
    bool is_variant; /* GRU's linear_before_reset, or LSTM's input_forget. */
    tu_activation functions[2][3];
} tu_cell_settings;

/* One direction of a layer. */
typedef struct {
    const tu_cell_settings *settings;
    const tu_activation *functions;
    int64_t hidden;
    tu_tensor *weights;      /* For the state; in a GRU that resets first, for its two gates, */
    tu_tensor *late_weights; /* and these for the rest. */
    tu_tensor *bias;         /* For the state, in a GRU that resets last. */
    tu_tensor *peepholes[3];
    tu_tensor *state[2]; /* h, and LSTM's c. They are retained. */
} tu_cell;

typedef struct {
    /* Makes the next state from the input's share of the gates. */
    void (*step)(const tu_cell *c, tu_tensor *x, tu_term **next);
    int gates;
    int states;
    size_t function_count;
    const char *functions[3];
} tu_cell_kind;

extern const tu_cell_kind tu_cell_kinds[];

/* Makes the node's state a tu_cell_settings. */
bool tu_prepare_cell(tu_node_call *call);

/* Some of the equal parts of the last axis. Gives NULL for NULL. */
tu_tensor *tu_gate_columns(tu_tensor *x, int64_t width, int first, int count);

#endif
