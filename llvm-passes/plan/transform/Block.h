// Reorders a Grid. Each function leaves the analyses stale.

#ifndef CORTUNE_PLAN_TRANSFORM_BLOCK_H
#define CORTUNE_PLAN_TRANSFORM_BLOCK_H

#include "plan/transform/Grid.h"

namespace cortune::plan {

/// Drops the branches before inner loops, and what was promised of single
/// iterations.
void straighten(const Grid &G, const PassContext &Context);

/// If the innermost loop updates a row again and again, it changes places with
/// the loop around it, and then updates one element.
void sinkUpdates(const Grid &G, const PassContext &Context);

/// Such an element stays in a register. Its address is computed once, at the
/// top of the loop around the innermost.
void keepElement(const Grid &G, const PassContext &Context);

/// True if floats are summed in order along rows that all rows of \p G share,
/// so that lanes must gather them.
bool gathersColumns(const Grid &G);
/// The innermost loop then takes two at a time, and leaves one or two to a
/// copy. It must run three times at least.
void pairColumns(const Grid &G, const PassContext &Context);

/// Makes an iteration do the work of \p Count rows. The loop must have as many,
/// and no longer runs those that are left over.
void jamGrid(const Grid &G, unsigned Count, const PassContext &Context);

} // namespace cortune::plan

#endif
