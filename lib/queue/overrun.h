/* What it costs to see that no message has arrived, with CPMQ_TRAIT_OVERRUNS_RANGES. */
#ifndef CPMQ_QUEUE_OVERRUN_H
#define CPMQ_QUEUE_OVERRUN_H

#include "../db/handle.h"

/*
 * How much longer a search of the queues takes from their top than from `places`,
 * which has one element for each. It is 0 unless the difference is large, and
 * shows every time. `known`: one was found lately, so less proof will do.
 */
cpmq_status cpmq_overrun_measure(cpmq *q, const cpmq_queue_names *queues,
                                 const cpmq_position *places, bool known, int64_t *overrun_us);

#endif
