/* What people are told of a network. The scope owns the texts. */
#ifndef TU_GRAPH_REPORT_H
#define TU_GRAPH_REPORT_H

#include "graph/network.h"

/* Its inputs, outputs, metadata, operators, weights and constants, a line each. `are_constant`
 * tells the last two apart, for each of the file's `weights`. */
tu_text *tu_network_summary(const tu_network *network, const bool *are_constant, bool lists_nodes);

/* Logs the time that its operators and its slowest nodes have taken. */
bool tu_log_profile(const tu_network *network, bool lists_all);

#endif
