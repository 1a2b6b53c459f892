// Orders one run through a body so that it stalls little.

#ifndef CORTUNE_TARGET_LISTSCHEDULE_H
#define CORTUNE_TARGET_LISTSCHEDULE_H

#include "target/Timeline.h"

namespace cortune {

/// Takes, again and again, the ready operation that would wait least, and of
/// those the one with the longest path to the end. A branch stays last, and in
/// Thumb code conditional neighbours stay together. No operation is taken more
/// than \p Reach places ahead of the first one left, which bounds the growth in
/// live values.
Schedule listSchedule(const TimedCode &Code, unsigned Reach);

} // namespace cortune

#endif
